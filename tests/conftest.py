import pytest

from musiclayout.models import load_model

from .comfyui_host import find_comfyui_host


@pytest.fixture(scope="session")
def comfyui_host():
    """A real ComfyUI: `.folder`, `.python` and `.newer_frontend`."""
    return find_comfyui_host()


@pytest.fixture(scope="session")
def mini():
    """The trained model that comes with the project."""
    return load_model("mini")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
