"""A shorter or longer version of a take or of any recording, from its own music."""

import logging
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..audio.analysis.bands import Spectrogram
from ..audio.analysis.hearing import hear_spectrogram
from ..audio.editing.cutting import bar_lines, cut_audio, heard_lines, plan_cut
from ..audio.editing.level import peak
from ..audio.extraction import layout_heard
from ..audio.metadata import MarkedAudio, Marker, Metadata, markers_of
from ..audio.recording import MAX_RECORDING_S, check_extent
from ..errors import MusicLayoutError
from ..layout import Layout
from ..layout.cut_down import EditList, cut_layout
from ..layout.time import MAX_GENERATION_S, clock
from ..models.capabilities import HasParts
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .score_cutting import cut_score, downbeats_s
from .settings import check_range
from .songs import AnySong, OpenSong, audio_of, open_song, read_places, read_time_in, with_layout
from .take import Take

log = logging.getLogger(__name__)
MIN_CUT_S = 3
_SILENCE = 1e-4


@dataclass(frozen=True)
class Cut:
    song: OpenSong  # a Take if its score was cut
    edits: EditList

    @property
    def layout(self) -> Layout | None:
        """None only for sound in which no form is heard."""
        return audio_of(self.song).metadata.layout

    def as_text(self) -> str:
        lines = [
            f"{clock(round(at_s, 2))} plays {clock(round(max(start_s, 0), 2))} to {clock(round(end_s, 2))}"
            for at_s, (start_s, end_s) in zip(self.edits.starts_s, self.edits.spans_s, strict=True)
        ]
        change = 1 / self.edits.stretch - 1
        tempo = (
            f"is {abs(change):.1%} {'faster' if change > 0 else 'slower'}" if abs(change) >= 5e-4 else "is unchanged"
        )
        return "\n".join([*lines, f"The tempo {tempo}."])


def cut(
    song: AnySong,
    duration: float | str,
    sections: str = "",
    *,
    model: Model | None = None,
    layout: Layout | None = None,
    fps: float | str | None = None,
    progress: Progress = no_progress,
) -> Cut:
    """Exactly `duration` long, with the song's own ending. It has as much as fits of `sections`: names or time ranges.

    Given its `model`, a take with a score is played anew from that, and stays a take. `layout` names the sections of
    other audio, which are otherwise heard.
    """
    song = open_song(song)
    audio = with_layout(audio_of(song), layout)
    check_extent("The song", audio.waveform.shape[1], audio.sample_rate)
    duration_s = read_time_in(duration, audio.metadata.layout, fps)
    check_range("The length in seconds", duration_s, MIN_CUT_S, MAX_RECORDING_S)
    if peak(audio.waveform) < _SILENCE:
        raise MusicLayoutError("The song is silent, so there is nothing to cut.")
    if round(duration_s * audio.sample_rate) == audio.waveform.shape[1]:
        return Cut(song if isinstance(song, Take) else audio, EditList([(0, audio.duration_s)], duration_s))
    spectrogram, layout, hearing = Spectrogram.of(audio.waveform, audio.sample_rate), audio.metadata.layout, None
    if not layout:
        hearing = hear_spectrogram(spectrogram)
        with suppress(MusicLayoutError):  # rain or applause has no layout, and can be cut too
            layout = layout_heard(spectrogram, "the song", hearing)
    favoured_s, bands = read_places(sections, layout, audio.duration_s, fps), spectrogram.bands
    starts_s = [section.start_s for section in layout.sections] if layout else []
    is_loop = audio.loop == range(audio.waveform.shape[1])

    if isinstance(song, Take) and model and isinstance(model, HasParts):
        lines = bar_lines(downbeats_s(model, song)[:-1], starts_s)
        plan = plan_cut(bands, lines, song.layout.duration_s, duration_s, favoured_s, is_score=True, is_loop=is_loop)
        if plan and duration_s <= MAX_GENERATION_S:
            edits = EditList(plan.spans_s, duration_s)
            return Cut(cut_score(model, song, plan.spans_s, cut_layout(song.layout, edits).settled(), progress), edits)
        log.warning("No score of this length can be made from the take's bars, so its audio is cut. That is no take.")

    lines = heard_lines(hearing or hear_spectrogram(spectrogram), starts_s)
    if not (plan := plan_cut(bands, lines, audio.duration_s, duration_s, favoured_s, is_loop=is_loop)):
        raise MusicLayoutError(
            f"The song lasts {clock(audio.duration_s)}, and its bars cannot fill {clock(duration_s)} without an "
            "audible stretch. Try a length that differs by a second, or a longer song."
        )
    if not all(plan.on_beat):
        log.warning("No beat is heard at some of the joins, so they are slow crossfades. Listen to them.")
    if audio.loop and not is_loop:
        log.warning("The cut has no loop points, since its loop region has changed.")
    waveform, spans_s = cut_audio(audio.waveform, audio.sample_rate, plan, duration_s)
    edits = EditList(spans_s, duration_s)
    return Cut(MarkedAudio(waveform, audio.sample_rate, _cut_metadata(audio, layout, edits, is_loop)), edits)


def _cut_metadata(audio: MarkedAudio, layout: Layout | None, edits: EditList, is_loop: bool) -> Metadata:
    """A recording's own markers are kept, and otherwise the sections become markers."""
    old, new_layout = audio.metadata, cut_layout(layout, edits) if layout else None
    markers = (
        markers_of(new_layout) if new_layout and (old.layout or not old.markers) else _cut_markers(old.markers, edits)
    )
    tags = {tag: text for tag, text in old.tags.items() if tag != "bpm" or abs(edits.stretch - 1) < 0.002}
    return Metadata(markers, (0, edits.duration_s) if is_loop else None, tags, new_layout)


def _cut_markers(markers: Sequence[Marker], edits: EditList) -> tuple[Marker, ...]:
    moved: list[Marker] = []
    for marker in markers:
        if marker.duration_s:
            parts = edits.parts_of(marker.start_s, marker.start_s + marker.duration_s)
            moved += [Marker(marker.name, start_s, end_s - start_s) for _, (start_s, end_s) in parts]
        else:
            moved += [Marker(marker.name, time_s) for time_s in edits.times_of(marker.start_s)]
    return tuple(sorted(moved, key=lambda marker: marker.start_s))
