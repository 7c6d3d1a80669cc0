"""The loaders list what they can load, and nothing else that lies in ComfyUI's folders."""

import shutil

import pytest
import torch

from musiclayout.midi.synthesis import default_soundfont
from musiclayout.models.mini.storage import BUILT_IN_FOLDER

from ..random_checkpoints import prefixed, random_tensors, small_architecture, write_file, write_folder, write_layout_lm
from ..users_files import fp8_files, random_loras
from .graphs import node, previewed, song_graph

DIT, LM = (random_tensors(small_architecture(), kind) for kind in ("DiT", "LM"))
GATE = "decoder.layers.0.mlp.gate_proj.weight"


@pytest.fixture
def models(comfy, ace_step_files):
    """What is named "listed" or "refused" in it is removed afterwards."""
    yield comfy.base_directory / "models"
    for path in [*comfy.base_directory.glob("models/*/listed*"), *comfy.base_directory.glob("models/*/refused*")]:
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def listed(comfy, node_name, name):
    inputs = comfy.json(f"/object_info/MusicLayout{node_name}")[f"MusicLayout{node_name}"]["input"]
    options = (inputs["required"] | inputs["optional"])[name][1]["options"]
    return {each.partition("/")[2] for each in options if "listed" in each or "refused" in each or "0.6b_" in each}


def test_only_files_that_load_are_listed_and_they_make_a_song(comfy, models):
    fp8, lokr = "listed_ace_step_turbo_fp8.safetensors", "listed_lokr.safetensors"
    write_file(models / "diffusion_models" / fp8, fp8_files(DIT)["scaled, older"][0])
    write_file(models / "text_encoders/listed_ace15.safetensors", prefixed("model.", fp8_files(LM)["scaled, older"][0]))
    write_file(models / "loras" / lokr, random_loras(DIT)["lokr with dora by rows"])
    write_folder(models / "musiclayout/listed-dit", DIT, {"is_turbo": True})
    write_layout_lm(models / "musiclayout/listed-lm")
    shutil.copytree(BUILT_IN_FOLDER, models / "musiclayout/listed-mini")
    shutil.copy(default_soundfont(), models / "musiclayout/listed.sf2")

    other_model = {
        "lora_unet_down_blocks_0_attentions_0_proj_in.lora_" + side: torch.ones(4, 4)
        for side in ("up.weight", "down.weight")
    }
    write_file(models / "loras/refused_sdxl.safetensors", other_model)
    (models / "loras/refused_empty.safetensors").touch()
    write_file(models / "checkpoints/refused_ace_step_v1_3.5b.safetensors", {"model.genre_embedder": torch.ones(1)})
    write_file(models / "diffusion_models/refused_ace_step_int8.safetensors", DIT | {GATE: DIT[GATE].to(torch.int8)})
    write_file(models / "diffusion_models/refused_ace_step_part.safetensors", {k: DIT[k] for k in DIT if k != GATE})
    shutil.copytree(BUILT_IN_FOLDER, models / "musiclayout/refused-mini", ignore=shutil.ignore_patterns("renderer*"))
    (models / "musiclayout/refused.sf2").write_bytes(default_soundfont().read_bytes()[:1000])
    copying = models / "diffusion_models/listed_ace_step_later.safetensors"
    copying.write_bytes((models / "diffusion_models" / fp8).read_bytes()[:-1])

    assert listed(comfy, "LoadModel", "model") == {fp8, "listed-dit", "listed-mini"}
    assert listed(comfy, "LoadModel", "lm") == {"listed_ace15.safetensors", "listed-lm"}
    assert listed(comfy, "LoadModel", "soundfont") == {"listed.sf2"}
    assert listed(comfy, "Lora", "lora") == {lokr}
    shutil.copy(models / "diffusion_models" / fp8, copying)
    assert copying.name in listed(comfy, "LoadModel", "model")

    graph = song_graph(f"diffusion_models/{fp8}", "pop, 4 seconds", render={"steps": 2})
    graph["lora"] = node("Lora", lora=f"loras/{lokr}", strength=1)
    graph["model"]["inputs"] |= {"lm": "text_encoders/listed_ace15.safetensors", "loras": ["lora", 0]}
    assert len(previewed(comfy.run(graph))) == 1
