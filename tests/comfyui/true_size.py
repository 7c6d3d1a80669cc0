"""Makes ten seconds in a real ComfyUI from a true-size random ACE-Step checkpoint, in each file layout.

    python -m tests.comfyui.true_size [LAYOUT ...] [--native]

It needs 10 GB of disk at a time and minutes for each layout on a CPU, so it is not among the tests. Random weights
make noise: this shows that the files load and the shapes fit, and nothing about the sound. With --native, the codes
of the split layout also go through ComfyUI's own KSampler and VAE, which needs about 20 GB of memory.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

from ..comfyui_host import find_comfyui_host
from ..random_checkpoints import write_checkpoints
from .graphs import audio_of, node, previewed, song_graph
from .server import start_comfy

FOLDERS = {"original": "musiclayout", "sharded": "musiclayout", "split": "", "all_in_one": ""}


def native_branch():
    def stock(class_type, **inputs):
        return {"class_type": class_type, "inputs": inputs}

    encoders = {"clip_name1": "qwen_0.6b_ace15.safetensors", "clip_name2": "qwen_1.7b_ace15.safetensors"}
    sampling = {"seed": 0, "steps": 2, "cfg": 1, "sampler_name": "euler", "scheduler": "simple", "denoise": 1}
    wiring = {"model": ["unet", 0], "positive": ["native", 0], "negative": ["native", 0], "latent_image": ["native", 1]}
    return {
        "clip": stock("DualCLIPLoader", type="ace", **encoders),
        "unet": stock("UNETLoader", unet_name="acestep_v1.5_turbo.safetensors", weight_dtype="default"),
        "vae": stock("VAELoader", vae_name="ace_1.5_vae.safetensors"),
        "native": node("NativeConditioning", clip=["clip", 0], codes=["codes", 0]),
        "sampler": stock("KSampler", **sampling, **wiring),
        "decode": stock("VAEDecodeAudio", samples=["sampler", 0], vae=["vae", 0]),
        "listen": stock("PreviewAudio", audio=["decode", 0]),
    }


def require_ten_seconds(name, comfy, record):
    samples, rate = audio_of(comfy, record)
    assert samples.shape == (10 * rate, 2) and np.isfinite(samples).all() and samples.any()
    print(f"{name}: {len(samples)} samples at {rate} Hz, peak {np.abs(samples).max():.3f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("layouts", nargs="*", default=list(FOLDERS))
    parser.add_argument("--native", action="store_true")
    arguments = parser.parse_args()
    host = find_comfyui_host()
    tokenizer = host.folder / "comfy" / "text_encoders" / "qwen25_tokenizer"
    for layout in arguments.layouts:
        with tempfile.TemporaryDirectory() as base:
            write_checkpoints(Path(base, "models", FOLDERS[layout]), layout, true_size=True, tokenizer=tokenizer)
            with start_comfy(host, Path(base), "--bf16-unet", "--bf16-text-enc") as comfy:
                graph = song_graph("ace-step-1.5-turbo", "warm piano", plan={"duration": 10})
                require_ten_seconds(layout, comfy, previewed(comfy.run(graph))[0])
                if arguments.native and layout == "split":
                    result = comfy.run(graph | native_branch())
                    assert result.error is None, result.error
                    require_ten_seconds("stock KSampler", comfy, result.outputs["listen"]["audio"][0])


if __name__ == "__main__":
    main()
