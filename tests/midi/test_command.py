import os
from pathlib import Path

import pytest

from musiclayout.cli import main
from musiclayout.layout import read_layout

from .files import band, marker, midi, note


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, data):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(data)


def durations(folder):
    return {path.name: read_layout(path).duration_s for path in Path(folder).iterdir()}


def test_one_file_with_and_without_its_markers(capsys):
    write("my 歌.mid", midi([marker(0, "Solo"), marker(40, "Hook")], band("iA")))
    assert main(["extract", "my 歌.mid", "-o", "marked.txt"]) == 0
    assert "2 sections, 32 s, 120 bpm" in capsys.readouterr().out
    assert main(["extract", "my 歌.mid", "--no-markers", "-o", "."]) == 0
    assert [read_layout(name).sections[1].start_s for name in ("marked.txt", "my 歌.json")] == [20, 16]


def test_files_of_one_name_each_get_a_layout():
    for beats, name in enumerate(["a/song.mid", "b/Song.MID", "a/song.kar", "a-song.mid.mid", "v1.2.midi"], 1):
        write(f"in/{name}", midi(note(0, 2 * beats, 60)))
    write("in/._song.mid", b"a resource fork")
    write("in/notes.txt", b"not music")
    assert main(["extract", "in", "-o", "out/layouts"]) == 0
    assert durations("out/layouts") == {
        "a-song.mid-2.json": 1,
        "b-Song.MID.json": 2,
        "a-song.kar.json": 3,
        "a-song.mid.json": 4,
        "v1.2.json": 5,
    }


@pytest.mark.parametrize("n_cores", [1, 2])
def test_bad_files_are_reported_and_the_rest_go_on(n_cores, monkeypatch, caplog, capsys):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(n_cores), raising=False)
    for seconds in range(1, 17):
        write(f"in/{seconds}.mid", midi(note(0, 2 * seconds, 60)))
    write("in/0 broken.mid", b"<html>")
    write("in/5 empty.mid", midi([]))
    assert main(["extract", "in", "-o", "out"]) == 1
    assert durations("out") == {f"{seconds}.json": seconds for seconds in range(1, 17)}
    assert "0 broken.mid: it is not a MIDI file" in caplog.text
    assert "5 empty.mid. The MIDI file has no notes" in caplog.text
    assert "2 of 18 files" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("source", "output", "message"),
    [
        ("missing.mid", "out.json", "Cannot read missing.mid"),
        ("in/song.mid", "out.wav", "Accepted: .json"),
        ("in", "out.json", "must be a folder too"),
        ("in", "in/song.mid", "Cannot write to the folder"),
        ("empty", "out", "There is no MIDI file"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(source, output, message, capsys):
    write("in/song.mid", midi(note(0, 4, 60)))
    Path("empty").mkdir()
    assert main(["extract", source, "-o", output]) == 1
    assert message in capsys.readouterr().err
    assert not list(Path().glob("out*"))
