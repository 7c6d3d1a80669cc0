"""Random LoRAs and fp8 checkpoints, named and shaped as the tools that users have write them."""

import json

import torch

LAYERS = ("layers.0.self_attn.q_proj", "layers.1.cross_attn.o_proj", "layers.2.mlp.up_proj")
RANK = 4


def random_loras(dit_file):
    """By kind, for the DiT file with these tensors."""
    generator = torch.Generator().manual_seed(0)

    def lora(name_of, shapes_of, layers=tuple(f"decoder.{layer}" for layer in LAYERS), alpha=2.0):
        tensors = {}
        for layer in layers:
            for role, shape in shapes_of(*dit_file[f"{layer}.weight"].shape).items():
                values = 0.3 * torch.randn(shape, generator=generator)
                tensors[f"{name_of(layer)}.{role}"] = values.abs() + 0.5 if role == "dora_scale" else values
            if alpha:
                tensors[f"{name_of(layer)}.alpha"] = torch.tensor(alpha)
        return tensors

    def peft(layer):
        return layer.replace("decoder", "base_model.model")

    def kohya(layer):
        return f"lora_unet_{layer.replace('.', '_')}"

    def lycoris(layer):
        return layer.replace("decoder", "lycoris").replace(".", "_")

    def comfyui(layer):
        return f"diffusion_model.{layer}"

    def low_rank(down="lora_down.weight", up="lora_up.weight"):
        return lambda n_out, n_in, *taps: {down: (RANK, n_in, *taps), up: (n_out, RANK, *(1 for _ in taps))}

    def lokr(*factored):
        def shapes_of(n_out, n_in):
            whole = {"lokr_w1": (4, 2), "lokr_w2": (n_out // 4, n_in // 2)}
            for rank, name in enumerate(factored, 2):
                n_rows, n_columns = whole.pop(name)
                whole |= {f"{name}_a": (n_rows, rank), f"{name}_b": (rank, n_columns)}
            return whole

        return shapes_of

    def loha(n_out, n_in):
        return {f"hada_w{n}_{side}": shape for n in "12" for side, shape in (("a", (n_out, 3)), ("b", (3, n_in)))}

    def dora(shapes_of, by_row):
        return lambda n_out, n_in: shapes_of(n_out, n_in) | {"dora_scale": (n_out, 1) if by_row else (1, n_in)}

    others = ("encoder.text_projector", "detokenizer.proj_out", "tokenizer.quantizer.project_out")
    norms = ("decoder.norm_out", "decoder.layers.0.mlp_norm")
    return {
        "peft": lora(peft, low_rank("lora_A.weight", "lora_B.weight"), alpha=None),
        "peft with its adapter's name": lora(peft, low_rank("lora_A.default.weight", "lora_B.default.weight")),
        "kohya": lora(kohya, low_rank()),
        "older diffusers": lora(comfyui, low_rank("lora.down.weight", "lora.up.weight")),
        "encoders and convolutions": lora(kohya, low_rank(), (*others, "decoder.proj_in.1", "decoder.proj_out.1")),
        "comfyui's trainer": lora(comfyui, low_rank())
        | lora(comfyui, lambda size: {"diff": (size,)}, norms, None)
        | lora(comfyui, lambda n_out, _: {"diff_b": (n_out,)}, ["decoder.condition_embedder"], None),
        "whole lokr": lora(lycoris, lokr()),
        "lokr": lora(lycoris, lokr("lokr_w2")),
        "lokr with both factored": lora(lycoris, lokr("lokr_w1", "lokr_w2")),
        "loha": lora(lycoris, loha),
        "dora by columns": lora(kohya, dora(low_rank(), by_row=False)),
        "lokr with dora by columns": lora(lycoris, dora(lokr("lokr_w2"), by_row=False)),
        "dora by rows": lora(comfyui, dora(low_rank(), by_row=True)),
        "lokr with dora by rows": lora(comfyui, dora(lokr("lokr_w2"), by_row=True)),
    }


def fp8_files(tensors):
    """The tensors and the header's metadata of each form. In the scaled ones, only the attention is quantised."""
    layers = [name.removesuffix(".weight") for name in tensors if name.endswith("_proj.weight") and "attn" in name]

    def scaled(scale_name, more):
        file = dict(tensors)
        for layer in layers:
            scale = tensors[f"{layer}.weight"].abs().max().float() / 448
            file[f"{layer}.weight"] = (tensors[f"{layer}.weight"] / scale).to(torch.float8_e4m3fn)
            file |= {f"{layer}.{name}": each.clone() for name, each in {scale_name: scale, **more}.items()}
        return file

    kind = {"format": "float8_e4m3fn"}
    mark, input_scale = torch.tensor(list(json.dumps(kind).encode()), dtype=torch.uint8), torch.tensor(0.5)
    header = {"_quantization_metadata": json.dumps({"layers": dict.fromkeys(layers, kind)})}
    older = scaled("scale_weight", {"scale_input": input_scale}) | {
        "scaled_fp8": torch.zeros(2).to(torch.float8_e4m3fn)
    }
    return {
        "e4m3": ({name: each.to(torch.float8_e4m3fn) for name, each in tensors.items()}, None),
        "e5m2": ({name: each.to(torch.float8_e5m2) for name, each in tensors.items()}, None),
        "scaled, older": (older, None),
        "scaled, marked by layer": (scaled("weight_scale", {"comfy_quant": mark, "input_scale": input_scale}), None),
        "scaled, marked in the header": (scaled("weight_scale", {}), header),
    }
