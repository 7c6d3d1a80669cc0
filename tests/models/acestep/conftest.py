from functools import partial

import pytest
import torch
from huggingface_hub import constants

from musiclayout.layout import Layout, Role, Section
from musiclayout.models.acestep import load_ace_step
from musiclayout.models.placement import Placement

from ...random_checkpoints import write_checkpoints


@pytest.fixture(autouse=True)
def empty_hub_cache(monkeypatch, tmp_path):
    torch.manual_seed(0)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    return tmp_path / "hub"


@pytest.fixture(scope="session")
def load():
    """Never downloads."""
    return partial(load_ace_step, sketcher=pytest.fail, download=False, placement=Placement("cpu", torch.float32))


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """The turbo folder of an upstream download. Shared: do not change it."""
    return write_checkpoints(tmp_path_factory.mktemp("original"))


@pytest.fixture(scope="session")
def split(tmp_path_factory):
    """The turbo file in ComfyUI's model folders. Shared: do not change it."""
    return write_checkpoints(tmp_path_factory.mktemp("split"), "split")


@pytest.fixture
def model(load, original):
    return load(original)


@pytest.fixture
def layout():
    roles = (Role.parse("drums:low:dense:high"), Role.parse("bass:low:med:med"))
    return Layout((Section("s0", 0, 2.5, "intro", roles), Section("s1", 3, 6, "verse", roles)), 120, "A minor", "4/4")
