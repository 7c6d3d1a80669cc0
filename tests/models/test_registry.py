from dataclasses import replace

import pytest

from musiclayout.cli import main
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import encode_timbre
from musiclayout.models import family_of, registry
from musiclayout.models.capabilities import FollowsGuide, GivesMidi, TakesTimbre
from musiclayout.models.mini.family import MINI


def test_a_new_family_needs_one_entry(mini, tmp_path, monkeypatch):
    new = replace(
        MINI, title="Other", names=("other",), holds=lambda path: path.suffix == ".other", load=lambda *_, **__: mini
    )
    monkeypatch.setattr(registry, "FAMILIES", [*registry.FAMILIES, new])
    (tmp_path / "weights.other").touch()
    assert family_of("other") is family_of(tmp_path / "weights.other") is new
    assert main(["generate", "pop, 2 seconds", "--model", "other", "-o", str(tmp_path / "a.mid")]) == 0
    assert main(["download", "other"]) == 0


@pytest.mark.parametrize(("name", "able"), [("mini", {GivesMidi}), ("ace-step-1.5-sft", {TakesTimbre, FollowsGuide})])
def test_what_a_model_can_do_is_known_before_it_is_loaded(name, able):
    model_type = family_of(name).model_type()
    assert {each for each in (GivesMidi, TakesTimbre, FollowsGuide) if issubclass(model_type, each)} == able


def test_what_a_model_cannot_do_is_named(mini):
    with pytest.raises(MusicLayoutError, match="mini takes no reference audio"):
        encode_timbre(mini, None, 48_000)


@pytest.mark.parametrize("name", ["", "a" * 300, "~nobody-at-all/model"], ids=["empty", "long", "homeless"])
def test_an_odd_name_is_unknown(name):
    with pytest.raises(MusicLayoutError, match="Unknown model"):
        family_of(name)
