"""What export and cut take: a take or any other audio, and places in it as users write them."""

import re
from dataclasses import replace
from pathlib import Path

from ..audio.analysis.check import LONGEST_RING_OUT_S
from ..audio.marked_files import read_marked
from ..audio.metadata import MarkedAudio, markers_of
from ..audio.recording import Recording
from ..errors import MusicLayoutError
from ..layout import Layout, parse_time
from ..layout.errors import shown
from ..layout.region import bar_length_s, named_sections
from ..layout.time import Timebase, clock, parse_fps
from .take import Take
from .take_file import metadata_of, saved_take

OpenSong = Take | MarkedAudio
AnySong = OpenSong | Recording | str | Path
_RANGE = re.compile(r"((?:bar|frame)? ?[0-9].*?) ?(?:[-\N{EN DASH}]|\bto\b) ?((?:bar|frame)? ?[0-9].*|end)", re.I)
_MOST_TYPED = 10_000


def open_song(song: AnySong) -> OpenSong:
    if isinstance(song, Recording):
        return MarkedAudio(song.waveform, song.sample_rate)
    return (saved_take(Path(song)) or read_marked(Path(song))) if isinstance(song, str | Path) else song


def audio_of(song: OpenSong) -> MarkedAudio:
    if isinstance(song, Take):
        return MarkedAudio(song.waveform, song.sample_rate, metadata_of(song))
    if song.waveform.ndim != 2 or not song.waveform.numel():
        raise MusicLayoutError(f"The audio has shape {list(song.waveform.shape)}. Accepted: [channels, samples].")
    if not all(extreme.isfinite() for extreme in song.waveform.aminmax()):
        raise MusicLayoutError("The audio has samples that are not finite numbers.")
    return MarkedAudio(song.waveform.detach().cpu().float(), song.sample_rate, song.metadata)


def with_layout(audio: MarkedAudio, layout: Layout | None) -> MarkedAudio:
    """Its markers become the layout's."""
    if not layout:
        return audio
    if abs(layout.duration_s - audio.duration_s) > LONGEST_RING_OUT_S:
        lengths = f"The layout lasts {clock(layout.duration_s)} and the audio {clock(audio.duration_s)}"
        raise MusicLayoutError(f"{lengths}, so they do not belong together.")
    markers = tuple(marker for marker in markers_of(layout) if marker.start_s < audio.duration_s)
    return replace(audio, metadata=replace(audio.metadata, markers=markers, layout=layout))


def read_time_in(text: float | str, layout: Layout | None, fps: float | str | None) -> float:
    """Bars and frames are counted as in the layout, unless `fps` is given."""
    timebase = Timebase(parse_fps(fps)) if fps else layout.timebase if layout else None
    return parse_time(text, bar_length_s(layout) if layout else None, timebase)


def read_places(
    places: str, layout: Layout | None, duration_s: float, fps: float | str | None
) -> list[tuple[float, float]]:
    """The start and end of each entry in a list such as "0:10-0:20, chorus"."""
    spans_s = []
    for entry in _entries(places):
        if match := _RANGE.fullmatch(entry):
            start_s = read_time_in(match[1], layout, fps)
            end_s = duration_s if match[2].lower() == "end" else read_time_in(match[2], layout, fps)
            if start_s >= duration_s:
                raise MusicLayoutError(
                    f"The range {shown(entry)} starts after the song, which lasts {clock(duration_s)}."
                )
            if end_s <= start_s:
                raise MusicLayoutError(f"The range {shown(entry)} must end after its start.")
            spans_s.append((start_s, min(end_s, duration_s)))
        elif layout:
            spans_s += [(section.start_s, section.end_s) for section in named_sections(layout, entry)]
        else:
            raise MusicLayoutError(f"{shown(entry)} is not a range of time. Write it like 0:10-0:20.")
    return spans_s


def _entries(places: str) -> list[str]:
    """Semicolons do not part them, since drop-frame timecode has one."""
    if len(places) > _MOST_TYPED:
        raise MusicLayoutError(f"The list of times has {len(places)} characters. The limit is {_MOST_TYPED}.")
    return [entry for part in re.split(r"[,\n]|; ", places) if (entry := " ".join(part.split()))]
