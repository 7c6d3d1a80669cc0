"""Only a file that was named as the output is replaced, and never an input of another kind."""

import shutil
from pathlib import Path

import pytest

from musiclayout.cli import main
from musiclayout.cli.outputs import Output
from musiclayout.layout import write_layout

from ..songs import GROOVE, section, song

SAVED = Path(__file__).parents[1] / "released" / "0.1"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_layout(song(section("s0", 0, 1, "verse", GROOVE), section("s1", 1, 2, "verse", GROOVE)), "short.json")
    Path("midi").mkdir()
    for name in ("midi/own.mid", "midi/new.mid"):
        shutil.copy(SAVED / "take.mid", name)
    for name in ("ref.wav", "cue.wav"):
        shutil.copy(SAVED / "take.wav", name)
    for name in ("midi/own.json", "midi/dataset.json", "midi/results.json", "midi/edits.json"):
        shutil.copy("short.json", name)
    Path("song.txt").write_text("[Verse]\nHold on\n")
    Path("link.txt").symlink_to("song.txt")


def run(command):
    return main(command.split())


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_takes_are_numbered_after_those_that_exist(capsys):
    assert run("generate pop --layout short.json --takes 2 -o cue.wav") == 0
    before = contents()
    assert run("redo cue-02.wav --sections s1 --takes 2 -o cue.wav") == 0
    after = contents()
    assert before.items() < after.items() and after.keys() - before.keys() == {Path("cue-03.wav"), Path("cue-04.wav")}
    assert "cue-04.wav: seed" in capsys.readouterr().out


def test_a_number_that_another_run_took_meanwhile_is_passed_over():
    assert [Output(Path("cue.wav"), 1).write(data).name for data in (b"a", b"b")] == ["cue-01.wav", "cue-02.wav"]
    assert Path("cue-01.wav").read_bytes() == b"a"


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("plan pop --lyrics song.txt -o song.txt", "lyrics file"),
        ("plan pop --lyrics link.txt -o midi/../song.txt", "lyrics file"),
        ("generate pop --reference ref.wav -o ref.wav", "reference file"),
        ("redo cue.wav --layout ref.wav --sections s0 -o ref.wav", "layout file"),
        ("extract midi/own.mid -o midi", "own.json exists"),
        ("dataset midi --model mini -o midi", "dataset.json would be replaced"),
        ("evaluate --count 2 --duration 2 -o midi", "results.json would be replaced"),
        ("experiment edits --count 2 -o midi", "edits.json would be replaced"),
        ("train mini --scale 0.0001 --no-synonyms -o midi", "other files"),
    ],
)
def test_what_would_destroy_a_file_is_refused(capsys, command, cause):
    before = contents()
    assert run(command) == 1
    assert cause in capsys.readouterr().err and contents() == before


def test_extracting_a_folder_keeps_the_users_layouts_and_can_be_repeated(caplog):
    before = contents()
    assert run("extract midi -o midi") == 1
    assert "own.json exists" in caplog.text and Path("midi/new.json").is_file() and before.items() < contents().items()
    Path("midi/own.json").unlink()
    assert run("extract midi -o midi") == 0


def test_the_named_file_is_replaced_by_one_of_its_kind():
    assert run("convert short.json -o short.json") == 0
    assert run("redo cue.wav --sections s1 -o cue.wav") == 0
    assert Path("cue.wav").read_bytes() != Path("ref.wav").read_bytes()


@pytest.mark.skipif(not Path("/proc/self").is_dir(), reason="needs a folder that not even root can write to")
@pytest.mark.parametrize("command", ["generate pop", "generate pop --takes 2", "redo cue.wav --sections s1 --takes 2"])
def test_an_unwritable_folder_is_found_before_a_model_is_looked_for(capsys, command):
    assert main([*command.split(), "--model", "absent", "-o", "/proc/self/song.wav"]) == 1
    assert "Cannot write /proc/self/song" in capsys.readouterr().err
