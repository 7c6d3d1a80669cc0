import os
from pathlib import Path

import pytest

from .server import Comfy, start_comfy


@pytest.fixture(scope="session")
def comfy(comfyui_host, tmp_path_factory):
    """One server for all tests. COMFYUI_URL and COMFYUI_BASE_DIRECTORY name a running one to use instead."""
    if url := os.environ.get("COMFYUI_URL"):
        yield Comfy(url, Path(os.environ["COMFYUI_BASE_DIRECTORY"]))
        return
    with start_comfy(comfyui_host, tmp_path_factory.mktemp("comfyui")) as server:
        yield server
