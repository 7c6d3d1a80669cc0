"""The check of sung words, with the real whisper-tiny."""

import json
import re
from pathlib import Path

import pytest
import soundfile

from musiclayout.cli import main
from musiclayout.errors import MusicLayoutError
from musiclayout.generation import Whisper, check, lrc_of, rank, save_take
from musiclayout.layout import write_layout
from musiclayout.models import whisper as whisper_module

from ..songs import SHORT
from ..speech import TINY, sung_take


@pytest.fixture(scope="module")
def whisper():
    return Whisper(TINY, device="cpu")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def shares(report):
    return [section.findings["words"].score for section in report.sections]


def stamped(text):
    rows = re.findall(r"^\[(\d\d):(\d\d\.\d\d)\](.+)$", text, re.M)
    return [60 * int(minutes) + float(seconds) for minutes, seconds, _ in rows], [line for *_, line in rows]


def test_words_in_their_sections_score_and_rank_above_swapped_ones(mini, whisper):
    (right, _), (swapped, _) = sung_take(mini, "en", 0, 1), sung_take(mini, "en", 1, 0)
    assert min(shares(check(right, whisper=whisper))) > 0.5
    report = check(swapped, whisper=whisper)
    assert max(shares(report)) < 0.2 and "words are heard" in report.warnings()[0]
    assert rank([swapped, right], whisper) == [right, swapped]
    assert "words" not in check(right).measure_scores()


def test_chinese_is_heard_in_the_lyrics_own_characters(mini):
    take, _ = sung_take(mini, "zh", 0)
    finding = check(take, whisper=Whisper(TINY, "zh", "cpu")).sections[0].findings["words"]
    assert finding.score > 0.5 and "我们" in finding.values["transcript"]


def test_other_lyrics_cannot_be_timed(mini, whisper):
    with pytest.raises(MusicLayoutError, match="No line of the lyrics is heard"):
        lrc_of(sung_take(mini, "zh", 0)[0], whisper, "Golden light is on the mountain")


def test_export_writes_the_users_lines_at_their_heard_times(mini):
    take, starts_s = sung_take(mini, "en", 0, 1)
    lines = [line for section in take.layout.sections for line in section.lyrics.splitlines()]
    save_take(take, "take.flac")
    soundfile.write("plain.mp3", take.waveform.T, take.sample_rate)
    Path("words.txt").write_bytes(("\ufeff[Verse 1]\r\n" + "\r\n".join(lines)).encode())
    for source in (["take.flac"], ["plain.mp3", "--lyrics", "words.txt", "--language", "EN"]):
        assert main(["export", *source, "--whisper", TINY, "-o", "song.lrc"]) == 0
        assert stamped(Path("song.lrc").read_text("utf-8")) == (pytest.approx(starts_s, abs=0.4), lines)


def test_the_commands_check_words(mini, capsys):
    take, _ = sung_take(mini, "zh", 0)
    save_take(take, "take.wav")
    assert main(["check", "take.wav", "--whisper", TINY, "--language", "zh", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["sections"][0]["measures"]["words"]["words_heard"] > 8
    assert main(["generate", "pop", "--layout", "take.wav", "--whisper", TINY, "-o", "unsung.wav"]) == 0
    assert "s0 verse: 0 of its 16 words are heard" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("check take.wav", 0, ""),
        ("check take.wav --layout bare.json --words", 0, "There are no lyrics"),
        ("export take.wav --layout bare.json -o song.mp3", 1, "are for an .lrc file"),
        ("export take.wav --layout bare.json -o song.lrc", 1, "no lyrics to time"),
        ("export bare.json -o song.lrc", 1, "is no recording"),
    ],
)
def test_whisper_is_loaded_only_when_needed(mini, monkeypatch, capsys, caplog, command, status, message):
    monkeypatch.setattr(whisper_module, "Whisper", None)
    save_take(sung_take(mini, "zh", 0)[0], "take.wav")
    write_layout(SHORT, Path("bare.json"))
    assert main(command.split()) == status and message in capsys.readouterr().err + caplog.text


def test_what_is_no_whisper_gets_a_message(tmp_path):
    with pytest.raises(MusicLayoutError, match=r"as Whisper: it has no config\.json"):
        Whisper(tmp_path)
    (tmp_path / "config.json").write_text('{"model_type": "gpt2"}')
    with pytest.raises(MusicLayoutError, match="a model of type gpt2"):
        Whisper(str(tmp_path))
    with pytest.raises(MusicLayoutError, match="knows no language 'elvish'"):
        Whisper(TINY, "elvish")
