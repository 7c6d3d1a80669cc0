import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
import soundfile
from PIL import Image

from musiclayout.cli import main
from musiclayout.generation import load_take
from musiclayout.layout import Layout, read_layout, write_layout
from musiclayout.planning import read_request, settle

from ..random_checkpoints import write_checkpoints
from ..songs import QUIET, SHORT, section, song


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_layout(SHORT, "short.json")
    return tmp_path


def test_plan_check_convert_generate_and_redo(capsys, folder):
    assert main(["plan", "dark techno, drop at 0:08", "--duration", "16", "--bpm", "120", "-o", "a.json"]) == 0
    assert main(["convert", "a.json", "-o", "a.txt"]) == main(["convert", "a.txt", "-o", "a.png"]) == 0
    assert read_layout("a.txt") == read_layout("a.json") and Image.open("a.png").width > 600
    capsys.readouterr()
    assert main(["check", "a.txt"]) == 0
    assert "16 s, 120 bpm" in capsys.readouterr().out

    assert (
        main(["generate", "dark techno", "--layout", "a.json", "--takes", "2", "--guidance", "1,2,1", "-o", "s.flac"])
        == 0
    )
    assert soundfile.info("s-02.flac").frames == 16 * 48_000
    assert main(["redo", "s-02.flac", "--sections", "S0", "-o", "new.wav"]) == 0
    old, new = load_take("s-02.flac"), load_take("new.wav")
    assert new.settings.guidance == (1, 2, 1)
    assert new.waveform[:, 9 * 48_000 :].equal(old.waveform[:, 9 * 48_000 :]) and not new.waveform.equal(old.waveform)
    assert main(["convert", "new.wav", "-o", "b.json"]) == 0 and read_layout("b.json") == read_layout("a.json")


def test_lyrics_midi_and_ace_step(folder):
    (folder / "words.txt").write_text("[Chorus]\nHold on\n")
    model = str(write_checkpoints(folder / "models", "split"))
    assert (
        main(["generate", "pop", "--layout", "short.json", "--lyrics", "words.txt", "--model", model, "-o", "a.wav"])
        == 0
    )
    assert load_take("a.wav").layout.sections[1].lyrics == "Hold on"
    assert main(["redo", "a.wav", "--sections", "s1", "--models", "models", "-o", "b.wav"]) == 0
    assert main(["generate", "pop", "--layout", "short.json", "-o", "a.mid"]) == 0
    assert (folder / "a.mid").read_bytes().startswith(b"MThd")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("generate pop -o song.m4a", ".wav, .flac, .ogg, .mp3"),
        ("generate pop -o nowhere/song.wav", "does not exist"),
        ("generate pop --guidance 1,2 -o song.wav", "not three numbers"),
        ("generate pop --guidance 1,nan,1 -o song.wav", "lyrics guidance is nan"),
        ("generate pop --duration 601 -o song.wav", "Accepted: 1 to 600"),
        ("generate pop --model minni -o song.wav", "Unknown model 'minni'"),
        ("generate pop --layout short.json --duration 20 -o song.wav", "--duration"),
        ("generate pop --layout short.json --steering guide -o song.wav", "cannot follow a guide"),
        ("generate pop --lora style -o song.wav", "only ACE-Step"),
        ("generate pop --lm-int8 -o song.wav", "only ACE-Step"),
        ("generate pop --model ace-step-1.5-turbo -o song.mid", "no MIDI to give"),
        ("generate pop --model short.json -o song.wav", "holds no model that MusicLayout knows"),
        ("generate pop --model . -o song.mid", "holds no model that MusicLayout knows"),
        ("plan pop -o plan.yaml", ".json, .txt, .png"),
        ("generate pop --layout song.mid -o song.wav", "musiclayout extract"),
        ("check absent.json", "absent.json"),
        ("redo short.json --sections s0 -o song.wav", "as audio"),
    ],
)
def test_a_mistake_gives_one_message_and_no_file(capsys, folder, arguments, cause):
    assert main(arguments.split()) == 1
    (message,) = [line for line in capsys.readouterr().err.splitlines() if "error:" in line]
    assert cause in message
    assert [path.name for path in folder.iterdir()] == ["short.json"]


@pytest.mark.parametrize("options", ["--duration 4", "--layout bare.json --steering tags,captions"])
def test_a_run_reads_its_prompt_and_settles_once_and_a_redo_not_at_all(options):
    write_layout(Layout(SHORT.sections), "bare.json")
    prompt, calls = "calm piano, no drums", Counter()

    def count(frame, event, _):
        if event == "call" and frame.f_code in (read_request.__code__, settle.__code__):
            calls[frame.f_code.co_name] += frame.f_locals.get("prompt", prompt) == prompt

    sys.setprofile(count)
    try:
        assert main(["generate", prompt, *options.split(), "--takes", "2", "-o", "a.wav"]) == 0
        assert main(["redo", "a-01.wav", "--sections", "s0", "-o", "b.wav"]) == 0
    finally:
        sys.setprofile(None)
    assert calls == {"read_request": 1, "settle": 1}


@pytest.mark.parametrize("options", ["--duration 6", "--layout bare.json --render-seed 9"])
def test_what_is_printed_for_a_take_makes_it_again(capsys, options):
    write_layout(Layout(SHORT.sections), "bare.json")
    assert main(["generate", "pop", *options.split(), "--seed", "5", "--takes", "3", "-o", "a.wav"]) == 0
    seed, render_seed = re.search(r"a-03.wav: seed (\d+)(?:, render seed (\d+))?", capsys.readouterr().out).groups("0")
    again = ["--seed", seed, "--render-seed", render_seed]
    assert main(["generate", "pop", *options.split()[:2], *again, "-o", "b.wav"]) == 0
    assert Path("b.wav").read_bytes() == Path("a-03.wav").read_bytes()


def test_an_empty_lyrics_file_gets_a_notice(caplog, folder):
    (folder / "words.txt").write_text("\n")
    assert main(["plan", "pop, 4 seconds", "--lyrics", "words.txt", "-o", "a.json"]) == 0
    assert "words.txt is empty" in caplog.text


def test_checking_a_layout_does_not_import_torch():
    script = (
        "import sys; from musiclayout.cli import main; main(['check', 'short.json']); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).endswith("False\n")


@pytest.mark.parametrize(
    ("prompt", "notice"),
    [("", ""), ("明るいポップス、90秒", "does not enforce '明るいポップス"), ("calm " * 9_990 + ", in F# minor", "")],
    ids=["empty", "japanese", "long"],
)
def test_any_prompt_makes_a_song_and_is_kept_whole(caplog, prompt, notice):
    assert main(["generate", prompt, "--duration", "2", "-o", "a.wav"]) == 0
    take = load_take("a.wav")
    assert take.codes.prompt == prompt and ("F#" not in prompt or take.layout.key == "F# minor")
    assert notice in caplog.text and bool(notice) == bool(caplog.text)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["generate", "pop", "--layout", "long.json"], "is 601. Accepted: 1 to 600"),
        (["generate", "pop", "--takes", "65"], "Accepted: 1 to 64"),
        (["generate", "pop", "--duration", "11 minutes"], "Accepted: 1 to 600"),
        (["generate", "a" * 50_001, "--layout", "short.json"], "limit is 50,000"),
        (["generate", "pop", "--lyrics", "large.txt"], "limit of 1 MB"),
    ],
)
def test_input_past_a_limit_is_refused_before_a_model_is_looked_for(capsys, folder, arguments, cause):
    write_layout(song(section("s0", 0, 601, "verse", QUIET)), "long.json")
    (folder / "large.txt").write_text("la\n" * 400_000)
    assert main([*arguments, "--model", "absent", "-o", "a.wav"]) == 1
    assert cause in capsys.readouterr().err
