import os
import shutil
from pathlib import Path

import pytest

from ..random_checkpoints import write_checkpoints
from .browser import PAGES, open_studio, start_chromium
from .server import ESCAPED_PACK_FOLDER, Comfy, start_comfy


@pytest.fixture(scope="session")
def comfy(comfyui_host, tmp_path_factory):
    """One server for all tests. COMFYUI_URL and COMFYUI_BASE_DIRECTORY name a running one to use instead."""
    if url := os.environ.get("COMFYUI_URL"):
        yield Comfy(url, Path(os.environ["COMFYUI_BASE_DIRECTORY"]))
        return
    base_directory = tmp_path_factory.mktemp("comfyui")
    (base_directory / "custom_nodes").mkdir()
    for name in ("probe_nodes.py", "small_stock_models.py"):
        shutil.copy(Path(__file__).with_name(name), base_directory / "custom_nodes")
    with start_comfy(comfyui_host, base_directory) as server:
        yield server


@pytest.fixture(scope="session")
def ace_step_files(comfy):
    """Small random ACE-Step checkpoints in the server's model folders."""
    for variant in ("turbo", "sft"):
        write_checkpoints(comfy.base_directory / "models", "split", variant=variant)


@pytest.fixture(scope="session")
def newer_comfy(comfyui_host, tmp_path_factory):
    """A second server, with the newer frontend, and a name for the pack's folder that a URL has to escape."""
    flags = ("--front-end-root", comfyui_host.newer_frontend)
    folder = tmp_path_factory.mktemp("newer_comfyui")
    with start_comfy(comfyui_host, folder, *flags, pack_folder=ESCAPED_PACK_FOLDER) as server:
        yield server


@pytest.fixture(scope="module")
def chromium():
    with start_chromium() as browser:
        yield browser


@pytest.fixture(scope="module", params=PAGES)
def open_page(request, chromium):
    server = request.getfixturevalue("newer_comfy" if request.param.startswith("newer") else "comfy")
    with open_studio(chromium, server, vue_nodes=request.param.endswith("nodes2")) as opened:
        yield opened


@pytest.fixture
def studio(open_page):
    """ComfyUI's page, once for each frontend and kind of node. A module's tests share it; each builds a graph."""
    open_page.errors.clear()
    yield open_page
    assert not open_page.errors
