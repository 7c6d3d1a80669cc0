"""Answers test_comfyui.py with ComfyUI's native ACE-Step. Run by ComfyUI's Python with FOLDER EXCHANGE_FILE."""

import gc
import re
import sys
from statistics import fmean
from unittest.mock import patch

import torch

UNSIZED = re.compile(r"tokenizer\..*layers\.")  # ComfyUI builds these with their true numbers of heads


def shapes(network):
    return {name: tuple(tensor.shape) for name, tensor in network.state_dict().items()}


def meta(shapes):
    return {name: torch.empty(shape, device="meta") for name, shape in shapes.items()}


def true_size_shapes(questions):
    """Of the networks that ComfyUI builds when it is shown files with our shapes."""
    from comfy import model_detection, ops
    from comfy.ldm.ace.ace_step15 import AceStepConditionGenerationModel
    from comfy.ldm.audio.autoencoder import AudioOobleckVAE
    from comfy.text_encoders import llama

    # Its quantiser cannot be built on the meta device. These weights are never written, so they take no memory.
    options = {"device": "cpu", "dtype": torch.bfloat16, "operations": ops.manual_cast}
    answers = {
        size: shapes(AceStepConditionGenerationModel(**model_detection.detect_unet_config(meta(ours), ""), **options))
        for size, ours in questions.items()
    }
    qwens = {"text encoder": llama.Qwen3_06B_ACE15, "1.7b": llama.Qwen3_2B_ACE15_lm, "4b": llama.Qwen3_4B_ACE15_lm}
    answers |= {name: shapes(build({}, **options)) for name, build in qwens.items()}
    with torch.device("meta"):
        answers["VAE"] = shapes(AudioOobleckVAE(strides=[2, 4, 4, 6, 10]))
    return answers


def run_dit_file(sizes, tensors, noisy, context, t, text, lyrics, timbre):
    from comfy import ops
    from comfy.ldm.ace.ace_step15 import AceStepConditionGenerationModel

    model = AceStepConditionGenerationModel(**sizes, operations=ops.manual_cast, dtype=torch.float32)
    for name in ("encoder", "decoder"):
        own = {key.removeprefix(f"{name}."): value for key, value in tensors.items() if key.startswith(f"{name}.")}
        model.get_submodule(name).load_state_dict(own)
    states, _ = model.encoder(text, None, lyrics, None, timbre, torch.tensor([0]))
    velocity = model.decoder(
        hidden_states=noisy,
        timestep=t,
        timestep_r=t,
        attention_mask=None,
        encoder_hidden_states=states,
        encoder_attention_mask=None,
        context_latents=context,
    )
    return {"states": states, "velocity": velocity}


def run_vae(width, tensors, latents):
    from comfy.ldm.audio.autoencoder import AudioOobleckVAE

    vae = AudioOobleckVAE(channels=width, strides=[2, 4, 4, 6, 10])
    vae.load_state_dict(tensors)
    waveform = vae.decode(latents)
    return {"waveform": waveform, "posterior": vae.encoder(waveform)}


def prompt_ids(caption, **options):
    from comfy.text_encoders.ace15 import ACE15Tokenizer

    tokens = ACE15Tokenizer().tokenize_with_weights(caption, **options)
    return {name: [token[0] for token in tokens[name][0]] for name in ("qwen3_06b", "lyrics", "lm_prompt")}


def silence(n_frames):
    from comfy.ldm.ace.ace_step15 import get_silence_latent

    return get_silence_latent(n_frames, "cpu")[0].T


def load_dit_file(sizes, tensors, metadata=None):
    """By ComfyUI's own loader, which is only told the sizes that it assumes and does not detect."""
    from comfy import model_detection, sd

    tensors = {name: each for name, each in tensors.items() if not UNSIZED.search(name)}
    detect = model_detection.detect_unet_config
    with patch.object(model_detection, "detect_unet_config", lambda *given, **more: detect(*given, **more) | sizes):
        return sd.load_diffusion_model_state_dict(tensors, {"dtype": torch.float32}, metadata)


def weights_of(patcher):
    weights = patcher.model.diffusion_model.named_parameters()
    return {name: weight.dequantize().float().clone() for name, weight in weights if not UNSIZED.search(name)}


def merge_loras(sizes, tensors, loras, strength):
    """The DiT file's weights under each LoRA."""
    from comfy import sd

    answers = {}
    for name, lora in loras.items():
        patcher, _ = sd.load_lora_for_models(load_dit_file(sizes, tensors), None, lora, strength, 0)
        patcher.patch_model(force_patch_weights=True)
        answers[name] = weights_of(patcher)
    return answers


def read_fp8(sizes, files):
    return {name: weights_of(load_dit_file(sizes, *file)) for name, file in files.items()}


def capacity_beside_a_forgotten_model(packages):
    """Another pack has dropped its patcher and kept its network, so ComfyUI lists None among the loaded models."""
    from comfy import model_management
    from comfy.model_patcher import ModelPatcher

    sys.path += packages
    from musiclayout.nodes.host import ComfyPlacement

    network, cpu = torch.nn.Linear(2, 2), torch.device("cpu")
    model_management.load_models_gpu([ModelPatcher(network, cpu, cpu)])
    gc.collect()
    return {"loaded": model_management.loaded_models(), "capacity": ComfyPlacement().capacity_bytes()}


def render_on_pretend_device(packages, checkpoint):
    """ComfyUI's own memory manager decides what is on the device, with plenty of room and with next to none."""
    from comfy import model_management as memory

    sys.path += packages
    from musiclayout.generation import RenderSettings, compose, load_model, render
    from musiclayout.models.placement import GIB
    from musiclayout.nodes.host import ComfyPlacement
    from musiclayout.tests.pretend_device import DEVICE
    from musiclayout.tests.songs import SHORT

    def waveform(model):
        return render(model, codes, RenderSettings(steps=2)).waveform

    on_cpu = load_model(checkpoint, download=False, placement=ComfyPlacement())
    (codes,) = compose(on_cpu, "pop", SHORT)
    answers = {"cpu": waveform(on_cpu)}
    memory.vram_state, memory.get_torch_device = memory.VRAMState.NORMAL_VRAM, lambda: DEVICE
    memory.should_use_bf16 = lambda device: False
    for name, n_free in (("resident", 8 * GIB), ("streamed", 2**20)):
        memory.get_free_memory = lambda device=None, torch_free_too=False, n=n_free: (n, 0) if torch_free_too else n
        model = load_model(checkpoint, download=False, placement=ComfyPlacement())
        with torch.inference_mode():
            compose(model, "pop", SHORT)
            answers[name] = {"waveform": waveform(model)}
        dit = model.stages.network("dit")
        answers[name]["share"] = fmean(not weight.is_cpu for weight in dit.parameters())
        memory.unload_all_models()
        answers[name]["is_evicted"] = all(weight.is_cpu for weight in dit.parameters())
    return answers


if __name__ == "__main__":
    folder, file = sys.argv[1:]
    sys.path.insert(0, folder)
    from comfy.cli_args import args

    args.cpu = True
    with torch.no_grad():
        questions = torch.load(file, weights_only=True)
        torch.save({name: globals()[name](**arguments) for name, arguments in questions.items()}, file)
