"""ACE-Step checkpoints with random weights, in every published file layout. They make noise, not music.

    python tests/random_checkpoints.py FOLDER --layout split --true-size

Afterwards `load_ace_step(path)` and `load_ace_step(name, search_folders=[FOLDER])` both work with no network.
For the layouts `split` and `all_in_one`, FOLDER is a ComfyUI `models` folder.
"""

import argparse
import json
import math
import re
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import torch
from safetensors.torch import save_file
from tokenizers.pre_tokenizers import ByteLevel

from musiclayout.models.acestep.architecture import Architecture, dit_config, published_architecture, stored_shapes
from musiclayout.models.acestep.encoders import EncoderConfig
from musiclayout.models.nn.blocks import BlockConfig
from musiclayout.models.nn.lm import LMConfig

LAYOUTS = ("original", "sharded", "hub_cache", "split", "all_in_one")
LAYOUT_TAGS = [
    f"<{end}{tag}>" for tag in ("layout", "families", "fam", "segments", "seg", "roles") for end in ("", "/")
]


def small_architecture(xl=False):
    """The true vocabularies, rates and channel counts. As in XL, heads times head_dim is not the hidden size."""
    encoder = BlockConfig(32, 48, 4, 2, 16)
    return Architecture(
        dit=dit_config(BlockConfig(40, 56, 8, 2, 16) if xl else encoder, 3, encoder.hidden_size),
        encoders=EncoderConfig(encoder, 8, 2, 2, 2, prepends_timbre_token=xl),
        lm=LMConfig(BlockConfig(16, 24, 4, 2, 8), 4, 217204),
        text_encoder=LMConfig(BlockConfig(8, 24, 4, 2, 8), 2, 151669),
        vae_width=2,
    )


def random_tensors(architecture, kind, seed=0):
    """One checkpoint's bf16 tensors under upstream's names, scaled to keep activations near 1. None is 0 or 1."""
    tensors = {}
    for name, shape in stored_shapes(architecture.empty_networks(), kind).items():
        generator = torch.Generator().manual_seed(zlib.crc32(f"{seed} {kind} {name}".encode()))
        values = torch.randn(shape, generator=generator)
        if name.endswith("weight_g"):
            values = 0.6 + 0.05 * values
        elif name.endswith(".weight"):
            values = 1 + 0.2 * values if len(shape) == 1 else values.div_(math.sqrt(math.prod(shape[1:])))
        else:
            values *= 0.2
        tensors[name] = values.bfloat16()
    return tensors


def comfyui_vae(tensors, parametrized=False):
    """The same tensors as ComfyUI's VAE file has them."""
    renamed = {}
    for name, tensor in tensors.items():
        half, *path, leaf = re.sub(r"block\.(\d)", r"block\1", name).split(".")
        units = ["res_unit1", "res_unit2", "res_unit3"]
        orders = (
            ["conv1", "block0", "block1", "block2", "block3", "block4", "snake1", "conv2"],
            [*units, "snake1", "conv1"] if half == "encoder" else ["snake1", "conv_t1", *units],
            ["snake1", "conv1", "snake2", "conv2"],
        )
        numbered = [f"layers.{order.index(layer)}" for layer, order in zip(path, orders, strict=False)]
        if parametrized and leaf.startswith("weight_"):
            leaf = f"parametrizations.weight.original{'gv'.index(leaf[-1])}"
        renamed[".".join([half, *numbered, leaf])] = tensor.flatten() if leaf in ("alpha", "beta") else tensor
    return renamed


def prefixed(prefix, tensors):
    return {prefix + name: tensor for name, tensor in tensors.items()}


def write_tokenizer(folder, source=None):
    """A copy of the Qwen tokenizer in `source`, or else one that has a token for each byte and no more."""
    folder.mkdir(parents=True, exist_ok=True)
    if source is not None:
        for name in ("vocab.json", "merges.txt"):
            shutil.copy(Path(source, name), folder)
        return
    (folder / "vocab.json").write_text(json.dumps({byte: i for i, byte in enumerate(sorted(ByteLevel.alphabet()))}))
    (folder / "merges.txt").write_text("#version: 0.2\n")


def write_file(file, tensors):
    file.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, file)
    return file


def write_folder(folder, tensors, config, n_shards=1, stem="model"):
    """A Hugging Face folder."""
    if n_shards == 1:
        write_file(folder / f"{stem}.safetensors", tensors)
    else:
        shard_of = {
            name: f"{stem}-{i % n_shards + 1:05}-of-{n_shards:05}.safetensors" for i, name in enumerate(tensors)
        }
        for shard in set(shard_of.values()):
            write_file(folder / shard, {name: tensors[name] for name in tensors if shard_of[name] == shard})
        (folder / f"{stem}.safetensors.index.json").write_text(json.dumps({"weight_map": shard_of}))
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def write_layout_lm(folder, seed=0):
    """A small LM that has the paper's layout tokens and a head of its own."""
    small = small_architecture()
    n_stock = small.lm.vocab_size
    tuned = replace(small, lm=replace(small.lm, vocab_size=n_stock + len(LAYOUT_TAGS)), lm_has_head=True)
    tensors = random_tensors(tuned, "LM", seed)
    head = {"lm_head.weight": tensors.pop("lm_head.weight")}
    write_folder(folder, head | prefixed("model.", tensors), {})
    (folder / "added_tokens.json").write_text(json.dumps({tag: n_stock + i for i, tag in enumerate(LAYOUT_TAGS)}))
    return folder


def write_checkpoints(folder, layout="original", *, variant="turbo", true_size=False, seed=0, tokenizer=None):
    """Write the DiT of `variant` (such as "sft" or "xl-turbo") with the default LM and the rest. Returns its path."""
    folder, xl = Path(folder), variant.startswith("xl-")
    architecture = published_architecture(xl) if true_size else small_architecture(xl)

    def tensors(kind, prefix=""):
        return prefixed(prefix, random_tensors(architecture, kind, seed))

    if layout in ("split", "all_in_one"):
        write_tokenizer(folder / "text_encoders" / "qwen25_tokenizer", tokenizer)
    if layout == "all_in_one":
        everything = tensors("DiT", "model.diffusion_model.") | prefixed("vae.", comfyui_vae(tensors("VAE"), True))
        for name, kind in (("qwen3_06b", "text encoder"), ("qwen3_2b", "LM")):
            everything |= tensors(kind, f"text_encoders.{name}.transformer.model.")
            everything[f"text_encoders.{name}.logit_scale"] = torch.tensor(4.6)
        return write_file(folder / "checkpoints" / f"ace_step_1.5_{variant}_aio.safetensors", everything)
    if layout == "split":
        write_file(folder / "text_encoders" / "qwen_0.6b_ace15.safetensors", tensors("text encoder", "model."))
        write_file(folder / "text_encoders" / "qwen_1.7b_ace15.safetensors", tensors("LM", "model."))
        write_file(folder / "vae" / "ace_1.5_vae.safetensors", comfyui_vae(tensors("VAE")))
        name = f"acestep_v1.5_{variant.replace('-', '_')}{'_bf16' if xl else ''}.safetensors"
        return write_file(folder / "diffusion_models" / name, tensors("DiT"))

    def repository(name):
        return (
            folder / f"models--ACE-Step--{name}" / "snapshots" / ("0" * 40) if layout == "hub_cache" else folder / name
        )

    main, n_shards = repository("Ace-Step1.5"), {"original": 1, "hub_cache": 1, "sharded": 3}[layout]
    write_tokenizer(write_folder(main / "Qwen3-Embedding-0.6B", tensors("text encoder"), {}, n_shards), tokenizer)
    write_folder(main / "acestep-5Hz-lm-1.7B", tensors("LM"), {}, n_shards)
    vae_config = {"downsampling_ratios": [2, 4, 4, 6, 10]}
    write_folder(main / "vae", tensors("VAE"), vae_config, n_shards, "diffusion_pytorch_model")
    dit = main / "acestep-v15-turbo" if variant == "turbo" else repository(f"acestep-v15-{variant}")
    write_folder(dit, tensors("DiT"), {"is_turbo": "turbo" in variant}, n_shards)
    torch.save(torch.randn(1, 64, 15000, generator=torch.Generator().manual_seed(seed)), dit / "silence_latent.pt")
    return dit


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layout", choices=LAYOUTS, default="original")
    parser.add_argument("--variant", default="turbo")
    parser.add_argument("--true-size", action="store_true", help="about 10 GB on disk, and as much memory")
    parser.add_argument("--tokenizer", type=Path, help="a folder with Qwen's vocab.json and merges.txt")
    print(write_checkpoints(**vars(parser.parse_args())))
