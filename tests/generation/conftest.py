import pytest

from musiclayout.generation import compose, render

from ..songs import SONG


@pytest.fixture(scope="session")
def take(mini):
    return render(mini, *compose(mini, "upbeat pop", SONG, seed=1))
