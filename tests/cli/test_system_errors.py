"""What the system refuses gives a message, never a traceback."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from musiclayout.cli import main
from musiclayout.generation import load_take
from musiclayout.layout import write_layout

from ..midi.files import midi, scale
from ..songs import SHORT

TAKE = str(Path(__file__).parents[1] / "released" / "0.1" / "take.flac")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_layout(SHORT, "song.json")
    Path("song.mid").write_bytes(midi(scale()))


@pytest.mark.parametrize(
    "command",
    [
        "generate pop -o LONG.wav",
        "generate pop --layout LONG.json -o a.wav",
        "generate pop --model LONG -o a.wav",
        "generate pop --duration 2 --soundfont LONG.sf2 -o a.wav",
        "plan pop -o LONG/a.json",
        "plan pop --lyrics LONG.txt -o a.json",
        "check LONG.wav",
        "convert song.json -o LONG.png",
        "redo TAKE --sections s0 -o LONG.flac",
        "extract LONG.mid -o a.json",
        "extract song.mid -o LONG.json",
        "extract . -o LONG",
        "dataset LONG -o a --model mini",
        "dataset . -o LONG --model mini",
        "train mini -o LONG",
        "evaluate -o LONG",
        "evaluate --generated LONG -o a",
        "experiment parts -o LONG",
    ],
)
def test_a_name_that_is_too_long_is_a_message(capsys, command):
    assert main([TAKE if word == "TAKE" else word.replace("LONG", "a" * 300) for word in command.split()]) == 1
    message = capsys.readouterr().err
    assert "error: " in message and "a" * 40 in message


def run(command, unbuffered="", **streams):
    arguments, environment = [sys.executable, "-m", "musiclayout", *command.split()], {"PYTHONUNBUFFERED": unbuffered}
    return subprocess.run(arguments, env=os.environ | environment, **{"stderr": subprocess.PIPE} | streams)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_reader_that_has_left_is_no_error(closed_pipe, unbuffered):
    finished = run("check song.json", unbuffered, stdout=closed_pipe)
    assert (finished.returncode, finished.stderr) == (0, b"")


def test_the_song_is_saved_although_nobody_reads_the_messages(closed_pipe):
    assert run("generate pop --layout song.json -o a.wav", "1", stdout=closed_pipe, stderr=closed_pipe).returncode == 0
    assert load_take("a.wav").layout == SHORT


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize(("command", "unbuffered"), [("check song.json", ""), ("check song.json", "1"), ("--help", "")])
def test_a_full_standard_output_is_named(command, unbuffered):
    with Path("/dev/full").open("wb") as full:
        finished = run(command, unbuffered, stdout=full)
    assert finished.stderr == b"error: Cannot write to standard output: No space left on device.\n"
    assert finished.returncode == 1
