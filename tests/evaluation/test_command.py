import gc
import json
import subprocess
import sys
import weakref
from pathlib import Path

import pytest
import soundfile

from musiclayout.audio.recording import Recording
from musiclayout.cli import main
from musiclayout.evaluation import measuring
from musiclayout.evaluation.pieces import Piece, pieces_to_play
from musiclayout.layout import write_layout

from ..midi.files import band, midi
from ..random_checkpoints import write_checkpoints
from ..songs import SHORT
from .music import RATE, quiet_then_full


@pytest.fixture(autouse=True)
def folders(tmp_path, monkeypatch):
    """made/ has three pieces with layouts and prompts, and real/ the same audio at another level, under like names."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(measuring, "N_ILLUSTRATED", 1)
    for name in ("made", "real"):
        Path(name).mkdir()
    for name, change_s in (("a", 3), ("b", 5.5), ("c", 8)):
        waveform, layout = quiet_then_full(change_s, 11, seed=round(change_s))
        soundfile.write(f"made/{name}.wav", waveform[0], RATE, "FLOAT")
        soundfile.write(f"real/{name.upper()}.flac", waveform[0] / 2, RATE, "PCM_24")
        write_layout(layout, f"made/{name}.json")
        Path(f"made/{name}.txt").write_text(f"<script>piece {name}", "utf-8-sig")


def evaluate(*arguments, output="out"):
    assert main(["evaluate", *map(str, arguments), "-o", output]) == 0
    return json.loads(Path(output, "results.json").read_text())


def test_two_folders_give_every_metric_beside_its_control(network_files, capsys):
    soundfile.write("real/alone.wav", [0.0] * RATE, RATE)
    options = [each for pair in zip(("--vggish", "--passt", "--clap"), network_files, strict=True) for each in pair]
    results = evaluate("--generated", "made", "--reference", "real", *options, output="new/out")
    metrics, chance, timing = results["metrics"], results["mismatched"], results["adherence"]["boundary_f_0.5s"]
    assert (results["version"], list(results["left_out"])) == (1, ["alone"])
    assert [each["n"] for each in metrics.values()] == [3] * 7
    assert metrics["fad"]["mean"] < 1e-3 and metrics["passt_kl"]["mean"] < chance["passt_kl"]["mean"] / 100
    assert metrics["mel_ssim"]["low"] > 0.99 > 0.8 > chance["mel_ssim"]["high"]
    assert timing["own"]["mean"] == 1 and timing["shuffled"]["mean"] == 0 and timing["difference"]["low"] == 1
    assert "SHA-256" in results["settings"]["VGGish"] and "Shuffled layout" in capsys.readouterr().out
    page = Path("new/out/report.html").read_text()
    assert page.count("<img") == 4 and "&lt;script&gt;piece a" in page and "<script" not in page


def test_a_model_plans_from_the_built_in_prompts_and_its_kept_takes_measure_the_same():
    played = evaluate("--count", 2, "--duration", 8, "--steps", 2, "--keep-audio")
    assert played["settings"]["model"] == "mini" and played["adherence"]["score"]["shuffled"]["n"] == 2
    assert played["metrics"]["fad"] == {"not_run": "it needs reference audio"}
    assert "--download" in played["metrics"]["clap_score"]["not_run"]
    heard = evaluate("--generated", "out/takes", output="again")
    for first, second in zip(played["pieces"], heard["pieces"], strict=True):
        assert (first["prompt"], first["layout"]) == (second["prompt"], second["layout"])
        assert first["adherence"] == pytest.approx(second["adherence"], abs=0.01)


def test_ace_step_plays_a_layout_against_its_midi_reference(tmp_path):
    Path("set").mkdir()
    write_layout(SHORT, "set/song.json")
    Path("set/song.mid").write_bytes(midi(band("A")))
    results = evaluate("--layouts", "set", "--model", write_checkpoints(tmp_path / "models"), "--steps", 1)
    assert results["pieces"][0]["duration_s"] == 10 and results["metrics"]["mel_ssim"]["n"] == 1
    assert "two or more" in results["adherence"]["not_run"]


def test_a_folder_may_hold_midi_the_papers_text_and_prompts():
    Path("set/deep").mkdir(parents=True)
    Path("set/README.txt").write_text("notes")
    assert [piece.prompt for piece in pieces_to_play(Path("set")).pieces] == ["notes"]
    Path("set/deep/tune.MID").write_bytes(midi(band("AB")))
    Path("set/._tune.mid").write_text("what macOS leaves behind")
    write_layout(SHORT, "set/text.txt")
    selection = pieces_to_play(Path("set"))
    found = [(piece.name, piece.layout.duration_s, bool(piece.reference)) for piece in selection.pieces]
    assert found == [("deep/tune", 32, True), ("text", 10, False)] and list(selection.left_out) == ["README"]


def test_audio_is_let_go_piece_by_piece():
    played = []

    def play(piece, progress):
        gc.collect()
        assert sum(each() is not None for each in played) <= 1
        waveform = quiet_then_full(1, 2)[0]
        played.append(weakref.ref(waveform))
        return Recording(piece.name, waveform, RATE)

    assert len(measuring.measure([Piece(name) for name in "abc"], play).pieces) == 3


@pytest.mark.parametrize(
    ("arguments", "files", "message"),
    [
        ("--generated absent", {}, "absent is not a folder"),
        ("--generated real", {}, "nothing to compare"),
        ("--generated made --reference .", {}, "Files are paired by name"),
        ("--generated made", {"made/d.wav": "words"}, "d.wav as audio"),
        ("--generated made", {"made/a.flac": ""}, "both the audio of a"),
        ("--generated made --guidance 1,2,1", {}, "--guidance is for a model"),
        ("--layouts made", {"made/b.json": "{}"}, "b.json is not a valid layout"),
        ("--layouts made --plan", {"made/c.txt": ""}, "c: there is no prompt"),
        ("--layouts made --duration 20", {}, "Add --plan"),
        ("--reference real", {}, "Give --layouts or --generated"),
        ("--count 0", {}, "--count is 0"),
        ("--count 2", {"out": ""}, "it is a file"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(arguments, files, message, capsys):
    for name, text in files.items():
        Path(name).write_text(text)
    before = set(Path().iterdir())
    assert main(["evaluate", *arguments.split(), "-o", "out"]) == 1
    assert message in capsys.readouterr().err and set(Path().iterdir()) == before


def test_a_failure_half_way_keeps_the_earlier_results(capsys):
    Path("out").mkdir()
    Path("out/results.json").write_text('{"metrics": "earlier"}')
    soundfile.write("made/b.wav", [float("nan")] * RATE, RATE, "FLOAT")
    assert main(["evaluate", "--generated", "made", "-o", "out"]) == 1
    assert "b.wav has samples that are not finite" in capsys.readouterr().err
    assert [path.read_text() for path in Path("out").iterdir()] == ['{"metrics": "earlier"}']


def test_a_missing_extra_gets_the_install_command():
    script = "import sys; sys.modules['mir_eval'] = None; from musiclayout.cli import main; sys.exit(main())"
    run = subprocess.run([sys.executable, "-c", script, "evaluate", "-o", "out"], capture_output=True, text=True)
    assert run.returncode == 1 and run.stderr.count("\n") == 1 and 'pip install ".[evaluate]"' in run.stderr


def test_the_next_run_clears_away_what_a_killed_one_left(tmp_path):
    killed = "import os, pathlib; from musiclayout.cli.evaluate import _staged\n"
    killed += "with _staged(pathlib.Path('.')) as folder: (folder / 'a.flac').touch(); os._exit(9)"
    assert subprocess.run([sys.executable, "-c", killed], cwd=tmp_path).returncode == 9 and list(tmp_path.glob(".*"))
    evaluate("--generated", "made", "--count", 1, output=".")
    assert not list(tmp_path.glob(".*"))
