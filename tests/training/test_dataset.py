import json
import shutil

import numpy as np
import pytest
import soundfile

from musiclayout.errors import MusicLayoutError
from musiclayout.layout import write_layout
from musiclayout.midi.playing import play_song
from musiclayout.midi.reading import read_midi
from musiclayout.midi.synthesis import SAMPLE_RATE, default_soundfont
from musiclayout.models.acestep.silence import SILENCE_CODE
from musiclayout.models.mini.grid import BeatGrid
from musiclayout.models.mini.playback import perform
from musiclayout.models.mini.score import CHORDS
from musiclayout.models.mini.transcription import transcribe
from musiclayout.planning import read_request
from musiclayout.training.acestep.sequences import Sequences
from musiclayout.training.dataset.captions import write_caption
from musiclayout.training.dataset.store import Item, read_dataset
from musiclayout.training.mini.corpus import TranscribedPiece, mixed_with

from ..full_disk import disk_with_room_for
from ..media import write_media
from ..songs import FULL, GROOVE, QUIET, SONG, section, song
from .music import run, write_midi


def index_of(folder):
    index = json.loads((folder / "dataset.json").read_bytes())
    return index, {name: Item(folder, item) for name, item in (index["training"] | index["development"]).items()}


def test_a_folder_with_bad_files_and_duplicates_is_filtered_split_and_resumed(tmp_path):
    music, output = tmp_path / "music", tmp_path / "out"
    (music / "deep").mkdir(parents=True)
    for root in range(48, 67):
        write_midi(music / f"{root}.mid", root)
    write_midi(music / "deep" / "described.MID", 70)
    (music / "deep" / "described.txt").write_text("\ufeffWarm piano\r\nby the fire\r\n", "utf-8")
    write_midi(music / "a copy.mid", 70, program=24, ticks=96, bpm=100)
    write_midi(music / "short.mid", 71, n_beats=30)
    (music / "broken.mid").write_bytes(b"MThd")
    (music / "._48.mid").write_bytes(b"a resource fork")
    soundfile.write(music / "alone.wav", np.zeros(100), 8000)

    command = ["dataset", music, "-o", output, "--model", "mini"]
    assert run(*command) == 0
    index, items = index_of(output)
    assert (len(index["training"]), len(index["development"])) == (18, 2)
    causes = dict(line.split(": ", 1) for line in index["left_out"])
    assert causes.keys() == {"a copy.mid", "short.mid", "broken.mid", "alone.wav"}
    assert "duplicate of deep/described.MID" in causes["a copy.mid"]
    assert "15.0 s" in causes["short.mid"] and "lasts 0.0125 s" in causes["alone.wav"]
    assert items["deep/described.MID"].prompt == "Warm piano by the fire"
    assert "piano" in items["48.mid"].prompt and items["48.mid"].tensor("codes").shape == (32, 7)

    items.pop("48.mid").path.write_bytes(b"damaged")
    (music / "49.txt").write_text("a new caption")
    written = {item.path: item.path.stat().st_mtime_ns for item in items.values()}
    assert run(*command) == 0
    again, items = index_of(output)
    assert {path: path.stat().st_mtime_ns for path in written} == written
    assert items["48.mid"].is_whole() and items["49.mid"].prompt == "a new caption"
    assert again["development"].keys() == index["development"].keys()
    assert run(*command, "--seed", 1) == 0
    assert index_of(output)[0]["development"].keys() != index["development"].keys()


def test_audio_with_or_without_a_layout_gets_ace_steps_codes(tmp_path, base, music, dataset_folder):
    shutil.copytree(dataset_folder, tmp_path / "out")
    folder = shutil.copytree(music, tmp_path / "music")
    soundfile.write(folder / "live.flac", 0.1 * np.random.default_rng(0).standard_normal(8000 * 16), 8000)
    layout = song(section("a", 0, 8, "verse", QUIET, family="x"), section("b", 9, 16, "verse", QUIET, family="x"))
    write_layout(layout, folder / "live.json")
    write_media(
        folder / "bare.m4a", play_song(read_midi(next(folder.glob("*.mid"))), default_soundfont()), SAMPLE_RATE, "aac"
    )
    assert run("dataset", folder, "-o", tmp_path / "out", "--model", base, "--device", "cpu") == 0
    item = index_of(tmp_path / "out")[1]["live.flac"]
    assert item.tensor("latents").shape == (400, 64) and item.tensor("codes").shape == (80, 1)
    assert (item.tensor("codes")[40:45] == SILENCE_CODE).all()
    assert [(each.id, each.family) for each in item.layout.sections] == [("s0", "fam_0"), ("s1", "fam_0")]
    heard = index_of(tmp_path / "out")[1]["bare.m4a"]
    assert heard.layout.key and len(heard.tensor("codes")) == pytest.approx(5 * heard.layout.duration_s, abs=1)


def test_a_plan_that_overflows_the_context_is_refused(ace_step):
    sequences = Sequences.with_layouts(ace_step)
    sequences.require_room("pop", SONG)
    with pytest.raises(MusicLayoutError, match="Accepted: up to 4096"):
        sequences.require_room("pop", song(*(section(f"s{n}", n, n + 1, "solo", FULL) for n in range(32))))


def test_a_full_disk_stops_the_dataset_and_leaves_no_piece_out(tmp_path, music, capsys):
    with disk_with_room_for(2000):
        assert run("dataset", music, "-o", tmp_path, "--model", "mini") == 1
    assert "error: Cannot write" in capsys.readouterr().err
    assert [path.name for path in tmp_path.rglob("*")] == ["items"]


def test_mini_resumes_only_with_the_same_dataset(tmp_path, mini_dataset, capsys, monkeypatch):
    monkeypatch.setattr("musiclayout.cli.train.train_mini", lambda *_: None)
    command, mixed = ["train", "mini", "-o", tmp_path], ["--dataset", mini_dataset]
    assert run(*command, *mixed) == run(*command, *mixed) == 0
    changes = {"dataset": [], "dataset_share": [*mixed, "--dataset-share", 0.5], "scale": [*mixed, "--scale", 2]}
    for name, options in changes.items():
        assert run(*command, *options) == 1 and f"whose {name} was" in capsys.readouterr().err


def test_a_dataset_of_another_model_or_version_is_refused(tmp_path, mini_dataset):
    with pytest.raises(MusicLayoutError, match="a dataset for mini"):
        read_dataset(mini_dataset, "ACE-Step")
    (tmp_path / "dataset.json").write_text('{"version": 2}')
    with pytest.raises(MusicLayoutError, match="format version 2"):
        read_dataset(tmp_path, "mini")


def test_a_bad_soundfont_is_one_error(tmp_path, base, music, capsys):
    (tmp_path / "font.sf2").write_bytes(b"RIFF")
    assert run("dataset", music, "-o", tmp_path / "out", "--model", base, "--soundfont", tmp_path / "font.sf2") == 1
    assert "font.sf2" in capsys.readouterr().err and not (tmp_path / "out").exists()


def test_a_written_caption_says_what_the_layout_shows_and_is_read_back_whole():
    caption = write_caption(SONG)
    assert caption.startswith("upbeat, busy, minor-key piece with piano, bass, drums,")
    assert caption.endswith("building in intensity, ending quietly") and read_request(caption).caption == caption


def test_mini_plays_back_the_notes_that_it_transcribed(tmp_path):
    played = read_midi(write_midi(tmp_path / "d.mid", root=62))
    layout, sketch, score = transcribe(played, song(section("s0", 0, 16, "intro", GROOVE[:2]), key="D major"))
    assert {CHORDS[chord] for chord in sketch.chords} == {(0, 4, 7)}
    heard = np.concatenate([part.notes for part in perform(score, BeatGrid(layout), dies_away=False).parts])
    expected = played.notes[["start_beat", "end_beat", "pitch"]].tolist()
    assert sorted(map(tuple, heard[:, :3].tolist())) == sorted(expected)


def test_a_share_of_minis_corpus_comes_from_the_training_split(mini_dataset):
    dataset = read_dataset(mini_dataset, "mini")
    own = [each for each in mixed_with(dataset, 0.25)("stage", 0, 200) if isinstance(each, TranscribedPiece)]
    assert 30 < len(own) < 70 and {each.layout for each in own} == {item.layout for item in dataset.training}
