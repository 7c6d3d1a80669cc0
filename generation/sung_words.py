"""The words that Whisper hears in a song, and its lyrics at those times as an LRC file."""

import logging
from collections.abc import Sequence
from pathlib import Path
from weakref import WeakKeyDictionary

from ..audio.analysis.lyrics import Fragment, Line, Passage, time_lines
from ..audio.files import read_audio_size
from ..audio.recording import LISTENING_RATE, Recording, read_for_listening
from ..audio.resampling import resample
from ..errors import MusicLayoutError
from ..layout import Layout
from ..models.progress import Progress, no_progress
from ..models.whisper import UNKNOWN_LANGUAGE, Whisper
from ..planning.prompt.lyrics import parse_lyrics
from .take import Take
from .take_file import saved_take

log = logging.getLogger(__name__)
Song = Take | Recording | str | Path
_LONGEST_SHOWN_S, _HELD_S = 6.0, 2.0  # a line is cleared before a longer pause, once its last note has been held
_transcripts: "WeakKeyDictionary[Whisper, WeakKeyDictionary[Take | Recording, dict[str, list[Fragment]]]]"
_transcripts = WeakKeyDictionary()


def passages_of(layout: Layout) -> list[Passage]:
    return [Passage(section.lyrics, section.start_s, section.end_s) for section in layout.sections if section.lyrics]


def heard_words(song: Song, passages: Sequence[Passage], whisper: Whisper, progress: Progress) -> list[Fragment]:
    """A take or a recording is listened to once, however often it is checked and ranked."""
    lyrics = "\n".join(passage.lyrics for passage in passages)
    if isinstance(song, str | Path):
        if not (take := saved_take(Path(song))):
            return whisper.transcribe(read_for_listening(song), lyrics, progress=progress)
        song = take
    known = _transcripts.setdefault(whisper, WeakKeyDictionary()).setdefault(song, {})
    if lyrics not in known:
        samples = resample(song.waveform.float().mean(0, keepdim=True), song.sample_rate, LISTENING_RATE)
        language = song.codes.conditions.language if isinstance(song, Take) else UNKNOWN_LANGUAGE
        known[lyrics] = whisper.transcribe(samples, lyrics, language, progress)
    return known[lyrics]


def lyrics_to_time(song: Song, lyrics: Layout | str | None) -> list[Passage]:
    """From a layout, from text with or without tags, or else from the take."""
    if isinstance(song, str | Path):
        _, n_samples, sample_rate = read_audio_size(Path(song))
        take = saved_take(Path(song))
    else:
        n_samples, sample_rate = song.waveform.shape[1], song.sample_rate
        take = song if isinstance(song, Take) else None
    if not lyrics and take:
        lyrics = take.layout
    if isinstance(lyrics, Layout):
        passages = passages_of(lyrics)
    else:
        lines = [line for part in parse_lyrics(lyrics or "").parts for line in part.lines]
        passages = [Passage("\n".join(lines), 0, n_samples / sample_rate)] if lines else []
    if not passages:
        raise MusicLayoutError("There are no lyrics to time. Give them, or a take that was made with lyrics.")
    return passages


def lrc_of(song: Song, whisper: Whisper, lyrics: Layout | str | None = None, progress: Progress = no_progress) -> str:
    """The lines as they were written, at the times at which they are heard. A take has its own `lyrics`."""
    passages = lyrics_to_time(song, lyrics)
    lines = time_lines(heard_words(song, passages, whisper, progress), passages)
    n_unheard = sum(not line.is_heard for line in lines)
    if n_unheard == len(lines):
        raise MusicLayoutError(
            "No line of the lyrics is heard, so they cannot be timed. Try a larger Whisper, or give their language."
        )
    if n_unheard:
        guessed = ", ".join(_stamp(line.start_s) for line in lines if not line.is_heard)
        log.warning("%d of %d lines are not heard, so their times are guesses: %s.", n_unheard, len(lines), guessed)
    return _lrc_text(lines)


def _lrc_text(lines: Sequence[Line]) -> str:
    rows = []
    for line, next_s in zip(lines, [*(line.start_s for line in lines[1:]), None], strict=True):
        rows.append(f"[{_stamp(line.start_s)}]{line.text}\n")
        if next_s is not None and next_s - line.end_s > _LONGEST_SHOWN_S:
            rows.append(f"[{_stamp(line.end_s + _HELD_S)}]\n")
    return "".join(rows)


def _stamp(time_s: float) -> str:
    minutes, hundredths = divmod(round(100 * time_s), 6000)
    return f"{minutes:02}:{hundredths / 100:05.2f}"
