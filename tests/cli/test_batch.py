import csv
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import Mock

import pytest
import soundfile
import torch

from musiclayout.cli import generate, main
from musiclayout.cli.batch import make_batch, running
from musiclayout.cli.batch.folder import BatchFolder
from musiclayout.errors import MusicLayoutError, WriteError
from musiclayout.generation import check, load_take
from musiclayout.layout import write_layout

from ..songs import SHORT

BATCH = ["batch", "list.csv", "-o", "out", "--duration", "4"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def loads(monkeypatch, mini):
    monkeypatch.setattr(running, "load_chosen_model", loads := Mock(return_value=mini))
    return loads


def write_list(*lines):
    Path("list.csv").write_text("\n".join(lines), "utf-8")


def manifest():
    with Path("out/manifest.csv").open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def stamps():
    return {path.name: path.stat().st_mtime_ns for path in Path("out").glob("*.wav")}


def test_a_row_is_what_generate_makes_and_the_manifest_makes_it_again():
    Path("project").mkdir()
    write_layout(SHORT, "project/short.json")
    rows = [
        "name;prompt;bpm;takes;loop;render seed;layout;insist",
        "a;funk, 4 seconds;120,0;2;TRUE;3;;1",
        "b.flac;=pop;;;;;short.json",
    ]
    Path("project/list.csv").write_text("\n".join(rows))
    assert main(["batch", "project/list.csv", "-o", "out", "--seed", "5", "--steps", "2"]) == 0
    first, second, other = manifest()
    assert [(line["file"], line["status"]) for line in manifest()] == [
        (name, "done") for name in ("a-01.wav", "a-02.wav", "b.flac")
    ]
    options = [
        "--bpm",
        "120",
        "--loop",
        "--insist",
        "1",
        "--render-seed",
        "3",
        "--steps",
        "2",
        "--seed",
        second["seed"],
    ]
    assert main(["generate", "funk, 4 seconds", *options, "-o", "alone.wav"]) == 0
    take = load_take("out/a-02.wav")
    assert torch.equal(take.waveform, load_take("alone.wav").waveform)
    assert first["seed"] == "5" and float(second["score"]) == pytest.approx(check(take).score, abs=0.011)
    assert other["prompt"] == "'=pop" and load_take("out/b.flac").codes.prompt == "=pop"
    assert soundfile.info("out/b.flac").duration == SHORT.duration_s


def test_all_rows_are_checked_first_and_a_bad_one_costs_only_itself(loads, capsys, monkeypatch):
    def make(job, *others, make=generate.Job.make):
        if job.arguments.prompt == "huge":
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return make(job, *others)

    monkeypatch.setattr(generate.Job, "make", make)
    write_list(
        "name,prompt,key,lyrics,model,lora",
        "a,huge",
        "b,pop",
        "c,pop,H sharp",
        "B,rock",
        "d,pop,,absent.txt",
        "e,",
        "f,pop,,,nope",
        "g,jazz",
        "h,pop,,,,gone=0.5",
    )
    assert main(BATCH) == 1
    printed = capsys.readouterr()
    assert "rows need mending: 2, 4, 5, 6, 7, 8, 10." in printed.err
    assert printed.out.index("row 8, f: Unknown model") < printed.out.index("3 to make") < printed.out.index("b.wav")
    assert sorted(stamps()) == ["b.wav", "g.wav"] and loads.call_count == 1
    reasons = ["Out of memory", "H sharp", "row 3", "absent.txt", "no prompt", "nope", "LoRA gone"]
    failed = [line["notes"] for line in manifest() if line["status"] == "failed"]
    assert all(reason in notes for reason, notes in zip(reasons, failed, strict=True))


def test_checking_alone_loads_and_writes_nothing_and_a_misspelt_column_stops_all(loads, capsys):
    write_list("prompt,bpm", "pop,120")
    assert main([*BATCH, "--check"]) == 0
    write_list("prompt,durration", "pop,8")
    assert main(BATCH) == 1 and "Did you mean 'duration'?" in capsys.readouterr().err
    assert not loads.called and not Path("out").exists()


def test_a_new_option_of_generate_is_a_column_and_leaves_earlier_songs_done(loads, monkeypatch):
    def add_arguments(parser, add=generate.add_arguments):
        add(parser)
        parser.add_argument("--swing-amount", type=float, default=0.5)

    write_list("name,prompt", "a,pop")
    assert main(BATCH) == 0
    before = stamps()
    monkeypatch.setattr(generate, "add_arguments", add_arguments)
    write_list("name,prompt,Swing amount", "a,pop,", "b,rock,-0.25")
    assert main(BATCH) == 0
    assert loads.call_args.args[0].swing_amount == -0.25 and before.items() < stamps().items()


def test_only_changed_rows_are_made_again_and_no_file_is_lost(loads):
    Path("words.txt").write_text("la la")
    write_list("name,prompt,lyrics,takes", "a,pop", "b,rock,words.txt", "c,jazz,,2", "d,folk,la la")
    assert main([*BATCH[:-1], "10"]) == 0
    before, old = stamps(), Path("out/b.wav").read_bytes()
    assert "la la" in load_take("out/d.wav").codes.conditions.lyrics
    Path("out/c-02.wav").unlink()
    Path("out/mine.wav").write_text("mine")
    Path("words.txt").write_text("oh oh")
    write_list("name,prompt,lyrics,takes", "mine,pop", "c,jazz,,2", "b,rock,words.txt", "a,pop")
    assert main([*BATCH[:-1], "10"]) == 1
    assert {name for name, stamp in stamps().items() if before.get(name) != stamp} == {"b.wav", "mine.wav"}
    assert Path("out/replaced/b (1).wav").read_bytes() == old and Path("out/mine.wav").read_text() == "mine"
    assert [line["file"] for line in manifest() if not line["row"]] == ["d.wav"]


def test_rows_that_say_the_same_give_different_songs_through_python(loads):
    write_list("prompt", "pop", "pop")
    entries = make_batch("list.csv", "out", duration=4, format="mid", loop=False)
    assert [(entry.file, entry.seed) for entry in entries] == [("pop.mid", 0), ("pop (2).mid", 1)]
    write_list("name,prompt", "new,pop", ",pop", ",pop")
    assert [entry.seed for entry in make_batch("list.csv", "out", duration=4, format="mid")] == [2, 0, 1]


def test_cancelling_and_a_full_disk_stop_the_batch(loads, monkeypatch):
    def cancel(stage, done, total):
        if loads.called:
            raise LookupError

    write_list("prompt", "pop", "rock")
    with pytest.raises(LookupError):
        make_batch("list.csv", "out", duration=4, progress=cancel)
    monkeypatch.setattr(generate.Job, "make", Mock(side_effect=WriteError("No space left.")))
    with pytest.raises(WriteError):
        make_batch("list.csv", "out", duration=4)
    assert [line["status"] for line in manifest()] == ["waiting"] * 2


def test_a_song_whose_files_were_half_moved_is_finished_and_not_made_again(loads, monkeypatch):
    write_list("name,prompt,takes", "a,pop,2")
    with monkeypatch.context() as patched:
        patched.setattr(BatchFolder, "_set_aside", Mock(side_effect=[None, KeyboardInterrupt]))
        assert main(BATCH) == 130 and list(stamps()) == ["a-01.wav"]
    assert main(BATCH) == 0 and len(stamps()) == 2 and loads.call_count == 1


def test_a_folder_has_one_batch_at_a_time_and_keeps_a_manifest_of_the_users(loads):
    write_list("prompt", "pop")
    with BatchFolder(Path("out")).claimed(), pytest.raises(MusicLayoutError, match="Another batch"):
        make_batch("list.csv", "out")
    Path("manifest.csv").write_text("prompt\npop")
    with pytest.raises(MusicLayoutError, match="no batch wrote it"):
        make_batch("manifest.csv", ".")


def test_a_batch_that_is_killed_and_run_again_makes_each_song_once(loads, capsys):
    write_list("name,prompt,seed", *(f"cue {n},pop,{n}" for n in range(6)))
    with subprocess.Popen([sys.executable, "-m", "musiclayout", *BATCH], stdout=subprocess.DEVNULL) as process:
        while len(stamps()) < 2 and process.poll() is None:
            time.sleep(0.01)
        process.kill()
    before = stamps()
    assert 2 <= len(before) < 6
    assert main(BATCH) == 0
    assert before.items() < stamps().items() and not Path("out/replaced").exists()
    assert [load_take(f"out/{line['file']}").codes.seed for line in manifest()] == list(range(6))
    assert not [path for path in Path("out").rglob("*") if "partial" in path.name or path.suffix == ".making"]


@pytest.mark.parametrize("prompt", ["list.csv", "My cues.XLSX", "prompts.txt"])
def test_generate_does_not_make_a_song_from_a_files_name(prompt, capsys):
    assert main(["generate", prompt, "-o", "a.wav"]) == 1
    assert "musiclayout batch" in capsys.readouterr().err and not Path("a.wav").exists()
