"""Against ComfyUI's native ACE-Step modules, which run the published weights. One process answers everything."""

import sysconfig
from pathlib import Path

import pytest
import torch
from safetensors.torch import save_file

import musiclayout
from musiclayout.models.acestep import Lora, load_ace_step, prompts
from musiclayout.models.acestep.architecture import STAGES, published_architecture, stored_name, stored_shapes
from musiclayout.models.interface import Text

from ..random_checkpoints import comfyui_vae, prefixed, random_tensors, small_architecture, write_file
from ..users_files import fp8_files, random_loras
from .references import assert_agrees

TEXT = Text("Dreamy synth-pop: 80's pads, café «mood» 🎹", "[Verse]\n夜空の星\nIt's late\n\n[Chorus]\nOh!", "ja")
METADATA = prompts.Metadata(bpm=118, duration=95, keyscale="F# minor", timesignature=3)
SIZES = {"hidden_size": 32, "intermediate_size": 48, "num_heads": 4}
SIZES |= {f"encoder_{name}": size for name, size in SIZES.items()}
SIZES |= {"num_kv_heads": 2, "head_dim": 16, "text_hidden_dim": 8, "fsq_dim": 32}
SIZES |= {"num_dit_layers": 3, "num_lyric_layers": 2, "num_timbre_layers": 2}
DIT_FILE = {name: each.float() for name, each in random_tensors(small_architecture(), "DiT").items()}
LORAS, FP8_FILES, STRENGTH = random_loras(DIT_FILE), fp8_files(DIT_FILE), 0.7


def true_shapes(kind, **choice):
    return stored_shapes(published_architecture(**choice).empty_networks(), kind)


@pytest.fixture(scope="module")
def questions(models, tmp_path_factory):
    parent = tmp_path_factory.mktemp("packages")  # the checkout may have any name
    (parent / "musiclayout").symlink_to(Path(musiclayout.__file__).parent)
    packages = [str(parent), sysconfig.get_path("purelib")]
    small, generator = small_architecture(), torch.Generator().manual_seed(0)
    # ComfyUI's lyric and timbre encoders lack upstream's sliding window, so these inputs are shorter than it.
    inputs = {"noisy": (1701, 64), "context": (1701, 128), "text": (20, 8), "lyrics": (100, 8), "timbre": (100, 64)}
    return {
        "true_size_shapes": {"questions": {"2b": true_shapes("DiT"), "xl": true_shapes("DiT", xl=True)}},
        "run_dit_file": {
            "sizes": SIZES,
            "tensors": random_tensors(small, "DiT"),
            "t": torch.tensor([0.75]),
            **{name: torch.randn(1, *shape, generator=generator) for name, shape in inputs.items()},
        },
        "run_vae": {
            "width": small.vae_width,
            "tensors": comfyui_vae(random_tensors(small, "VAE")),
            "latents": torch.randn(1, 64, 20, generator=generator),
        },
        "prompt_ids": {**vars(TEXT), **vars(METADATA), "timesignature": "3"},
        "silence": {"n_frames": 750},
        "merge_loras": {"sizes": SIZES, "tensors": DIT_FILE, "loras": LORAS, "strength": STRENGTH},
        "read_fp8": {"sizes": SIZES, "files": FP8_FILES},
        "capacity_beside_a_forgotten_model": {"packages": packages},
        # Last, since the pretend device cannot be taken away again.
        "render_on_pretend_device": {
            "packages": packages,
            "checkpoint": str(models["2b"].stages.parts["DiT"].files.path),
        },
    }


@pytest.fixture(scope="module")
def answers(ask_comfyui, questions):
    return ask_comfyui(questions)


def test_every_name_and_shape_at_true_size(answers):
    vae = {name: torch.empty(shape, device="meta") for name, shape in true_shapes("VAE").items()}
    assert answers["true_size_shapes"] == {
        "2b": true_shapes("DiT"),
        "xl": true_shapes("DiT", xl=True),
        "text encoder": prefixed("model.", true_shapes("text encoder")),
        "1.7b": prefixed("model.", true_shapes("LM")),
        "4b": prefixed("model.", true_shapes("LM", lm="4b")),
        "VAE": {name: tuple(tensor.shape) for name, tensor in comfyui_vae(vae, parametrized=True).items()},
    }


def test_condition_encoder_and_dit(models, questions, answers):
    given, theirs, stages = questions["run_dit_file"], answers["run_dit_file"], models["2b"].stages
    (states,) = stages.network("conditions")([given["text"][0]], given["lyrics"][0], given["timbre"][0])
    assert_agrees(states[None], theirs["states"])
    dit, x = stages.network("dit"), torch.cat([given["context"], given["noisy"]], -1)
    assert_agrees(dit(x, given["t"], dit.condition(states[None])), theirs["velocity"])


def test_vae(models, questions, answers):
    theirs, stages = answers["run_vae"], models["xl"].stages
    assert_agrees(stages.network("vae_decoder")(questions["run_vae"]["latents"]), theirs["waveform"])
    assert_agrees(stages.network("vae_encoder")(theirs["waveform"]), theirs["posterior"])


def test_the_dits_prompts_have_the_same_tokens(models, answers):
    encode = models["2b"].vocabulary.encode
    assert encode(prompts.dit_caption(TEXT.caption, METADATA)) == answers["prompt_ids"]["qwen3_06b"]
    assert encode(prompts.dit_lyrics(TEXT)) == answers["prompt_ids"]["lyrics"]


def test_the_lms_prompt_differs_only_by_upstreams_later_changes(models, answers):
    """ComfyUI has the form from before April 2026, which closes the turn, and leaves out caption and language."""
    encode = models["2b"].vocabulary.encode
    theirs = answers["prompt_ids"]["lm_prompt"]
    ours = encode([*prompts.before_metadata(TEXT), prompts.as_yaml(**vars(METADATA)), *prompts.AFTER_METADATA])
    assert theirs == ours + encode([151645, "\n"])


def test_silence_without_its_file(models, answers):
    torch.testing.assert_close(models["xl"].silence.frames(750), answers["silence"], atol=6e-4, rtol=0)


@pytest.fixture
def dit_weights(models, tmp_path):
    def load(tensors, metadata=None, loras=()):
        save_file(tensors, tmp_path / "turbo.safetensors", metadata)
        folder = models["2b"].stages.parts["VAE"].files.path.parent
        options = {"search_folders": [folder], "download": False, "placement": models["2b"].stages.placement}
        stages = load_ace_step(tmp_path / "turbo.safetensors", sketcher=pytest.fail, loras=loras, **options).stages
        return {
            stored_name(stage, name): weight.float()
            for stage in STAGES
            if STAGES[stage][0] == "DiT"
            for name, weight in stages.network(stage).named_parameters()
        }

    return load


@pytest.mark.parametrize("name", LORAS)
def test_a_lora_gives_the_weights_of_comfyuis_merge(dit_weights, answers, tmp_path, name):
    ours = dit_weights(DIT_FILE, loras=[Lora(write_file(tmp_path / "lora.safetensors", LORAS[name]), STRENGTH)])
    theirs = answers["merge_loras"][name]
    changed = [key for key in theirs if (theirs[key] - DIT_FILE[key]).abs().max() > 0.01]
    assert len(changed) >= 3
    if "rows" in name:
        # ComfyUI divides each row by its length before the change. DoRA and its trainers divide by the length after.
        for key in changed:
            full = [DIT_FILE[key].lerp(each[key], 1 / STRENGTH) for each in (ours, theirs)]
            magnitude = LORAS[name][f"diffusion_model.{key.removesuffix('.weight')}.dora_scale"]
            torch.testing.assert_close(full[0], magnitude * torch.nn.functional.normalize(full[1]))
    else:
        torch.testing.assert_close(ours, DIT_FILE | theirs, rtol=0, atol=1e-6)


@pytest.mark.parametrize("name", FP8_FILES)
def test_an_fp8_file_gives_the_weights_that_comfyui_reads(dit_weights, answers, name):
    ours, theirs = dit_weights(*FP8_FILES[name]), answers["read_fp8"][name]
    torch.testing.assert_close(
        ours, {key: theirs.get(key, ours[key]) for key in ours}, rtol=2**-8, atol=0
    )  # ours are rounded to bf16
    torch.testing.assert_close(ours, DIT_FILE, rtol=0.13, atol=2e-3)


def test_another_packs_forgotten_model_is_no_obstacle(answers):
    answer = answers["capacity_beside_a_forgotten_model"]
    assert answer["loaded"] == [None] and answer["capacity"] > 0


@pytest.mark.parametrize("room", ["resident", "streamed"])
def test_comfyui_loads_streams_and_evicts_the_model_on_a_pretend_device(answers, room):
    answer, on_cpu = (answers["render_on_pretend_device"][name] for name in (room, "cpu"))
    assert (answer["share"] == 1) == (room == "resident") and answer["is_evicted"]
    assert (answer["waveform"] - on_cpu).norm() < 0.05 * on_cpu.norm()
