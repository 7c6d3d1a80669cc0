import os

import pytest

from musiclayout.models import load_model

from .comfyui_host import find_comfyui_host
from .random_checkpoints import write_checkpoints


@pytest.fixture(scope="session")
def comfyui_host():
    """A real ComfyUI: `.folder`, `.python` and `.newer_frontend`."""
    return find_comfyui_host()


@pytest.fixture(scope="session")
def mini():
    """The trained model that comes with the project."""
    return load_model("mini")


@pytest.fixture(scope="session")
def ace_step(tmp_path_factory):
    """Small, with random weights: it makes noise of the right shape."""
    return load_model(write_checkpoints(tmp_path_factory.mktemp("ace")), download=False)


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        import torch

        if not torch.cuda.is_available():
            pytest.skip("needs a CUDA device")


def pytest_xdist_auto_num_workers(config):
    """The whole suite runs in two processes, which share the cores. Named tests run in this one."""
    n_cores = os.cpu_count() or 1
    if config.args_source is pytest.Config.ArgsSource.ARGS or n_cores < 2:
        return 0
    os.environ.setdefault("OMP_NUM_THREADS", str(n_cores // 2))
    return 2


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """A folder's tests stay in one process, so that its servers and checkpoints are made once."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group(item.path.relative_to(config.rootpath / "tests").parts[0]))
