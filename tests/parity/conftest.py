import subprocess
from pathlib import Path

import pytest
import torch

from musiclayout.models.acestep import load_ace_step
from musiclayout.models.placement import Placement

from ..random_checkpoints import write_checkpoints


@pytest.fixture(autouse=True)
def seeded_and_without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture(scope="session")
def qwen_tokenizer_folder(comfyui_host):
    return comfyui_host.folder / "comfy" / "text_encoders" / "qwen25_tokenizer"


@pytest.fixture(scope="session")
def models(tmp_path_factory, qwen_tokenizer_folder):
    """Small random models with the real tokenizer, loaded as a user's would be. XL comes from ComfyUI's layout."""

    def load(layout, variant):
        folder = tmp_path_factory.mktemp(variant)
        path = write_checkpoints(folder, layout, variant=variant, tokenizer=qwen_tokenizer_folder)
        return load_ace_step(path, sketcher=pytest.fail, download=False, placement=Placement("cpu", torch.float32))

    return {"2b": load("original", "turbo"), "xl": load("split", "xl-sft")}


@pytest.fixture(scope="session")
def ask_comfyui(comfyui_host, tmp_path_factory):
    """Runs comfyui_reference.py in ComfyUI's own Python."""

    def ask(questions):
        file = tmp_path_factory.mktemp("comfyui") / "exchange.pt"
        torch.save(questions, file)
        script = Path(__file__).with_name("comfyui_reference.py")
        subprocess.run([comfyui_host.python, script, comfyui_host.folder, file], check=True, timeout=600)
        return torch.load(file, weights_only=True)

    return ask
