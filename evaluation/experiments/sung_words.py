"""How well lyrics are checked and timed, on synthetic speech over music. No singing is tested.

Run it as `python -m musiclayout.evaluation.experiments.sung_words MUSIC...`. It needs the program espeak-ng.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...audio.analysis.lyrics import time_lines, word_findings
from ...audio.recording import LISTENING_RATE, read_for_listening
from ...generation.sung_words import passages_of
from ...layout import Layout, Role, Section
from ...models.whisper import Whisper
from .tables import Table

SECTION_S, _LINE_S, _LEAD_S = 12, 5, 1.5
_MUSIC_UNDER_DB = 6
# By language: espeak-ng's voice, and verses of two lines. "written|spoken" spells a line for the voice.
VERSES = {
    "en": (
        "en-us",
        [
            "Morning comes across the water\nI have waited here so long",
            "Take my hand, we're running faster\nNobody can stop us now",
            "All the letters in the kitchen\nTell a story of the rain",
            "When the summer turns to winter\nI will find my way back home",
            "Golden light is on the mountain\nChildren singing down below",
            "Leave the window open for me\nThere is nothing left to say",
        ],
    ),
    "es": (
        "es",
        [
            "Camino solo por la ciudad\nBuscando una luz en tu ventana",
            "El viento canta sobre el mar\nY yo te espero cada mañana",
            "Dame la mano, vamos a bailar\nLa noche es joven todavía",
            "Cuando termine este verano\nVolveré a tocar tu puerta",
        ],
    ),
    "zh": (
        "cmn-latn-pinyin",
        [
            "我们一起去看大海|wo3 men5 yi4 qi3 qu4 kan4 da4 hai3\n"
            "今天晚上没有月亮|jin1 tian1 wan3 shang4 mei2 you3 yue4 liang4",
            "你是我最好的朋友|ni3 shi4 wo3 zui4 hao3 de5 peng2 you3\n时间过得这么快|shi2 jian1 guo4 de5 zhe4 me5 kuai4",
            "妈妈在家里等我|ma1 ma5 zai4 jia1 li3 deng3 wo3\n外面已经下雨了|wai4 mian4 yi3 jing1 xia4 yu3 le5",
            "世界变得很美丽|shi4 jie4 bian4 de5 hen3 mei3 li4\n请不要忘记我|qing3 bu2 yao4 wang4 ji4 wo3",
        ],
    ),
}


def spoken_song(verses: Sequence[str], voice: str, music: Tensor) -> tuple[Tensor, Layout, list[float]]:
    """A section for each verse, over [1, samples] of music at LISTENING_RATE; and when each line starts."""
    n_samples = len(verses) * SECTION_S * LISTENING_RATE
    backing = music.repeat(1, 1 + n_samples // music.shape[1])[:, :n_samples]
    mix, sections, starts_s = backing / backing.std() * 10 ** (-_MUSIC_UNDER_DB / 20), [], []
    for index, verse in enumerate(verses):
        lines = [line.split("|") for line in verse.splitlines()]
        for number, line in enumerate(lines):
            starts_s.append(index * SECTION_S + _LEAD_S + number * _LINE_S)
            speech, first = _speech(line[-1], voice), round(starts_s[-1] * LISTENING_RATE)
            mix[0, first : first + len(speech)] += speech / speech.std()
        span, roles = (index * SECTION_S, (index + 1) * SECTION_S), (Role("other", "mid", "med", "med"),)
        sections.append(Section(f"s{index}", *span, "verse", roles, lyrics="\n".join(line[0] for line in lines)))
    return mix / mix.abs().max(), Layout(tuple(sections)), starts_s


def _speech(text: str, voice: str) -> Tensor:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "line.wav")
        subprocess.run(["espeak-ng", "-v", voice, "-s", "135", "-w", path], input=text.encode(), check=True)
        samples = read_for_listening(path)[0]
    sounding = torch.nonzero(samples.abs() > 0.01)
    return samples[int(sounding[0]) : int(sounding[-1])]


def with_lyrics(layout: Layout, texts: Sequence[str]) -> Layout:
    return Layout(tuple(replace(each, lyrics=text) for each, text in zip(layout.sections, texts, strict=True)))


def run(whisper: Whisper, recordings: Sequence[Path]) -> Table:
    """Each language's verses make two songs over each recording, so that either has wrong lyrics for the other."""
    table = Table("Share of words heard, and the error of line times")
    errors_s: dict[str, list[float]] = {language: [] for language in VERSES}
    for path in recordings:
        music = read_for_listening(path)
        for language, (voice, verses) in VERSES.items():
            songs = [spoken_song(verses[first::2], voice, music[:, first * music.shape[1] // 2 :]) for first in (0, 1)]
            for (mix, layout, starts_s), (_, other, _) in zip(songs, songs[::-1], strict=True):
                own = [section.lyrics for section in layout.sections]
                heard = whisper.transcribe(mix, "".join(own), language)
                cases = {"right": layout, "wrong": other, "wrong section": with_lyrics(layout, [*own[1:], own[0]])}
                for case, asked in cases.items():
                    for finding in word_findings(heard, asked).values():
                        table.add(language, {case: finding.score})
                lines = time_lines(heard, passages_of(layout))
                errors = np.abs(np.array([line.start_s for line in lines]) - starts_s)
                errors_s[language] += errors.tolist()
                outcomes = {"lines heard": [line.is_heard for line in lines], "within 0.5 s": (errors < 0.5).tolist()}
                table.add(language, outcomes)
    for language, each in errors_s.items():
        table.put(language, {"lines": len(each), "median error, s": float(np.median(each))})
    return table


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Measure the check of sung words on speech over these recordings.")
    parser.add_argument("music", type=Path, nargs="+", help="instrumental recordings")
    parser.add_argument("--whisper", default="openai/whisper-tiny", metavar="NAME")
    arguments = parser.parse_args(argv)
    print(run(Whisper(arguments.whisper), arguments.music).as_markdown())


if __name__ == "__main__":
    main()
