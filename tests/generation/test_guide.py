import pytest

from musiclayout.errors import MusicLayoutError
from musiclayout.generation import ComposeSettings, Steering, compose, load_model, load_take, redo, render, save_take
from musiclayout.midi.synthesis import default_soundfont

from ..random_checkpoints import write_checkpoints
from ..songs import GROOVE, section, song


def test_a_guided_take_is_not_redone_through_another_soundfont(ace_step, tmp_path):
    layout = song(section("a", 0, 2, "verse", GROOVE), section("b", 2, 4, "verse", GROOVE))
    (codes,) = compose(ace_step, "pop", layout, settings=ComposeSettings(steering=Steering(guide=True)))
    save_take(render(ace_step, codes), tmp_path / "song.wav")
    (tmp_path / "other.sf2").write_bytes(default_soundfont().read_bytes() + bytes(2))
    other = load_model(write_checkpoints(tmp_path), download=False, soundfont=tmp_path / "other.sf2")
    with pytest.raises(MusicLayoutError, match=r"guide was played .* same SoundFont"):
        redo(other, load_take(tmp_path / "song.wav"), sections="b")
