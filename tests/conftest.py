import pytest

from .comfyui_host import find_comfyui_host


@pytest.fixture(scope="session")
def comfyui_host():
    """A real ComfyUI: `.folder`, `.python` and `.newer_frontend`."""
    return find_comfyui_host()


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")
