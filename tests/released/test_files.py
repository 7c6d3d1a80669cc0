"""What release 0.1 saved opens whole. Its own commands wrote the files in 0.1/, so never write them again.

The take is `generate "folk jig" --seed 7 --guidance 1,2,1 --steps 6` and the loop `generate "playful game music"
--loop --seed 3`, each on a short layout. The results are from `evaluate --count 2 --duration 40`.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

from musiclayout.cli import main
from musiclayout.generation import load_take, midi_of, redo, save_take
from musiclayout.layout import parse_layout, read_layout
from musiclayout.midi.reading import parse_midi, read_midi
from musiclayout.training.dataset.store import read_dataset
from musiclayout.training.mini.corpus import TranscribedPiece

SAVED = Path(__file__).parent / "0.1"


@pytest.mark.parametrize("name", ["take.wav", "take.flac"])
def test_a_take_opens_whole(name):
    take = load_take(SAVED / name)
    layout, (verse, chorus) = take.layout, take.layout.sections
    assert (take.codes.prompt, take.codes.seed, take.model_name) == ("folk jig", 7, "mini")
    assert (take.settings.guidance, take.settings.steps, take.codes.settings.loop) == ((1, 2, 1), 6, False)
    assert (layout.bpm, layout.key, layout.time_signature) == (180, "Eb major", "6/8")
    assert (verse.lyrics, chorus.prompt, chorus.start_s, len(chorus.roles)) == ("Café lights", "bright", 1, 3)
    assert take.codes.indices.shape == (9, 7) and len(take.latents) == 9
    assert np.array_equal(take.waveform.T, soundfile.read(SAVED / name)[0]) and take.waveform.shape == (2, 144_000)


def test_a_loop_opens_as_a_loop():
    loop = load_take(SAVED / "loop.flac")
    assert loop.codes.settings.loop and loop.layout.time_signature == "7/8" and loop.waveform.shape == (2, 96_000)


@pytest.mark.parametrize("name", ["take.wav", "take.flac", "loop.flac"])
def test_a_take_gives_the_notes_of_the_midi_file_saved_with_it(mini, name):
    now, then = parse_midi(midi_of(mini, load_take(SAVED / name))), read_midi((SAVED / name).with_suffix(".mid"))
    assert len(then.notes) > 10
    assert now.notes[["pitch", "program", "is_drum"]].tolist() == then.notes[["pitch", "program", "is_drum"]].tolist()
    for field, tolerance in (("start_s", 1e-3), ("end_s", 1e-3), ("velocity", 1)):
        assert now.notes[field] == pytest.approx(then.notes[field], abs=tolerance)


@pytest.mark.parametrize("name", ["take.wav", "take.flac"])
def test_a_take_is_redone_and_keeps_its_other_section(mini, tmp_path, name):
    take = load_take(SAVED / name)
    save_take(redo(mini, take, sections=["s1"])[0], tmp_path / name)
    redone = load_take(tmp_path / name)
    assert redone.waveform[:, :40_000].equal(take.waveform[:, :40_000]) and redone.layout == take.layout
    assert not redone.latents[3:].equal(take.latents[3:]) and redone.waveform[:, 48_000:].abs().max() > 0.05


def test_a_loop_is_redone_as_a_loop(mini):
    loop = load_take(SAVED / "loop.flac")
    (redone,) = redo(mini, loop, sections=["s0"])
    assert redone.codes.settings.loop and redone.waveform.shape == loop.waveform.shape
    assert not redone.waveform.equal(loop.waveform)


@pytest.mark.parametrize("name", ["layout.json", "layout.txt"])
def test_a_layout_opens_whole(name):
    layout = read_layout(SAVED / name)
    intro, chorus, _, repeat = layout.sections
    assert (layout.bpm, layout.key, layout.time_signature) == (120, "A minor", "4/4")
    assert [(each.start_s, each.end_s, each.label) for each in layout.sections] == [
        (0, 8, "intro"),
        (8, 24, "chorus"),
        (24, 40, "verse"),
        (42, 58, "chorus"),
    ]
    assert (chorus.prompt, chorus.lyrics) == ("half-time feel", "Café lights are low\nand the night is long")
    assert [str(role) for role in chorus.roles] == ["drums:low:dense:high", "bass:low:med:high"]
    assert (layout.prototype_of(repeat), layout.variation_of(repeat)) == (chorus, "light_var")
    assert intro.roles[0].instrument == "strings"


def test_a_dataset_opens_whole():
    dataset = read_dataset(SAVED / "dataset", "mini")
    ((_,), (described,)) = dataset.training, dataset.development
    assert described.prompt == "warm piano"
    for item in (*dataset.training, described):
        piece = TranscribedPiece.of(item)
        assert item.layout.duration_s == 16 and item.tensor("codes").shape == (32, 7)
        assert piece.grid.n_beats == len(piece.score.notes) == len(item.tensor("latents")) and piece.score.notes.any()


def test_a_script_that_reads_the_old_results_reads_new_ones(tmp_path):
    """The project never reads results back, so what must last is their keys and the layouts inside them."""
    then = json.loads((SAVED / "results.json").read_bytes())
    assert [parse_layout(json.dumps(piece["layout"])).duration_s for piece in then["pieces"]] == [40, 40]
    assert main(["evaluate", "--count", "2", "--duration", "8", "-o", str(tmp_path)]) == 0
    now = json.loads((tmp_path / "results.json").read_bytes())
    assert now["version"] == then["version"] and now.keys() >= then.keys()
    for part in ("settings", "adherence", "metrics"):
        assert now[part].keys() >= then[part].keys()
    assert now["pieces"][0].keys() >= then["pieces"][0].keys()
    assert now["adherence"]["score"].keys() >= then["adherence"]["score"].keys()
