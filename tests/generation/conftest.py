import pytest

from musiclayout.generation import compose, load_model, render

from ..random_checkpoints import write_checkpoints
from ..songs import SONG


@pytest.fixture(scope="session")
def take(mini):
    return render(mini, *compose(mini, "upbeat pop", SONG, seed=1))


@pytest.fixture(scope="session")
def ace_step(tmp_path_factory):
    """Small, with random weights: it makes noise of the right shape."""
    return load_model(write_checkpoints(tmp_path_factory.mktemp("ace")), download=False)
