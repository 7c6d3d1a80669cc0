import pytest

from musiclayout.cli import main
from musiclayout.evaluation.played_notes import notes_by_instrument
from musiclayout.generation import ComposeSettings, compose, load_take, render, save_take
from musiclayout.layout import to_json
from musiclayout.layout.edits import change_roles

from ..songs import FULL, section, song

THEME = song(section("a", 0, 4, "chorus", FULL))


@pytest.fixture(scope="module")
def theme(mini, tmp_path_factory):
    path = tmp_path_factory.mktemp("theme") / "theme.wav"
    save_take(render(mini, *compose(mini, "pop", THEME, settings=ComposeSettings(loop=True))), path)
    return path


def test_redo_rearranges_renews_a_part_and_appends(mini, theme, tmp_path):
    (tmp_path / "edited.json").write_text(to_json(change_roles(THEME, "remove", "drums")))
    edits = ["--layout", str(tmp_path / "edited.json"), "--parts", "bass", "--append", "chorus"]
    assert main(["redo", str(theme), *edits, "-o", str(tmp_path / "new.wav")]) == 0
    old, new = load_take(theme), load_take(tmp_path / "new.wav")
    before, after = (notes_by_instrument(mini, each) for each in (old, new))
    assert new.loop_s == (0, 8) and "drums" not in after
    assert before["synth_lead"] < after["synth_lead"] and not before["bass"] <= after["bass"]


def test_game_writes_a_set_and_replaces_nothing(theme, tmp_path, capsys):
    command = ["game", str(theme), "--layers", "2", "--stingers", "1", "--intro-bars", "1", "-o", str(tmp_path / "set")]
    assert main(command) == 0
    loops = {path.name: load_take(path).loop_s for path in (tmp_path / "set").iterdir()}
    assert loops == {"layer-1.wav": (2, 6), "layer-2.wav": (2, 6), "stinger-1.wav": None}
    assert "loops from 0:02 to 0:06" in capsys.readouterr().out
    assert main(command) == 1 and "layer-1.wav would be replaced" in capsys.readouterr().err
