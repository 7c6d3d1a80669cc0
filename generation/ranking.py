"""Checking takes and recordings against layouts, and putting takes in order."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar
from weakref import WeakKeyDictionary

from ..audio.analysis import Hearing, hear
from ..audio.analysis.bands import Spectrogram
from ..audio.analysis.check import compare
from ..audio.analysis.hearing import hear_spectrogram
from ..audio.analysis.lyrics import word_findings
from ..audio.analysis.report import Report
from ..audio.files import read_attachment, read_audio_size
from ..audio.marked_files import read_layout_in
from ..audio.recording import Recording
from ..errors import MusicLayoutError
from ..layout import Layout
from ..models.progress import Progress, no_progress
from ..models.whisper import Whisper
from .sung_words import Song, heard_words, passages_of
from .take import Take
from .take_file import load_take

Checked = TypeVar("Checked")
_hearings: "WeakKeyDictionary[Take | Recording, Hearing]" = WeakKeyDictionary()


def check(
    song: Song, layout: Layout | None = None, whisper: Whisper | None = None, progress: Progress = no_progress
) -> Report:
    """How well a take, a recording or an audio file follows `layout`, which for a take is by default its own.

    With `whisper`, the layout's lyrics are listened for too.
    """
    if isinstance(song, str | Path):
        layout = layout or stored_layout(Path(song))
        hearing = hear_spectrogram(Spectrogram.read(song))
    else:
        if layout is None:
            if isinstance(song, Recording):
                raise MusicLayoutError(f"{song.title} is not a take, so it needs a layout to be checked against.")
            layout = song.layout
        if song not in _hearings:
            _hearings[song] = hear(song.waveform, song.sample_rate)
        hearing = _hearings[song]
    report = compare(hearing, layout)
    if not (whisper and layout.has_lyrics):
        return report
    heard = heard_words(song, passages_of(layout), whisper, progress)
    return report.with_measure("words", word_findings(heard, layout))


def stored_layout(path: Path) -> Layout:
    read_audio_size(path)  # a file that is not audio gets a message that says so
    if read_attachment(path) is not None:
        return load_take(path).layout
    if not (layout := read_layout_in(path)):
        raise MusicLayoutError(
            f"{path} is not a saved take, so it holds no layout. Give one (--layout), or find one with `extract`."
        )
    return layout


def rank(takes: Iterable[Take], whisper: Whisper | None = None) -> list[Take]:
    """Best first."""
    return [take for take, _ in by_score((take, check(take, whisper=whisper)) for take in takes)]


def by_score(checked: Iterable[tuple[Checked, Report]]) -> list[tuple[Checked, Report]]:
    """Best first."""
    return sorted(checked, key=lambda each: -(each[1].score or 0))


def explain_ranking(titled: Sequence[tuple[str, Report]]) -> list[str]:
    """An entry for each report, given best first. All but the first say why they are behind the one before."""
    entries = [report.as_text(title) for title, report in titled]
    for place in range(1, len(titled)):
        entries[place] += "\n  " + titled[place][1].why_behind(titled[place - 1][1], "the take above")
    return entries
