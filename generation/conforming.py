"""Conforming takes and recordings, and bringing a conformed take's latents and codes into step with its audio."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ..audio.editing.conforming import ConformedAudio, conform_audio
from ..audio.editing.conforming.settings import ConformSettings, Correction
from ..audio.editing.conforming.starts import MOST_MOVE_S
from ..audio.metadata import MarkedAudio, markers_of
from ..audio.recording import MAX_RECORDING_S, MIN_RECORDING_S, check_extent
from ..errors import MusicLayoutError
from ..layout import Layout, SettledLayout
from ..models.capabilities import EditsAudio
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .looping import played_layout
from .revision import completed_layout
from .settings import check_range
from .songs import OpenSong, audio_of, open_song
from .take import Take

AFTER_RENDER = ConformSettings(stretch_percent=4, copy_repeats=True)
"""Nobody has asked for this stretch, so it stays within what the check takes for the planned tempo."""
_ROUNDED_S = 0.00051  # a layout gives a recording's length to the millisecond


@dataclass(frozen=True, eq=False)
class Conformed:
    song: OpenSong  # a take stays a take. If nothing was corrected, it has the samples that it had
    corrections: tuple[Correction, ...]

    def as_text(self) -> str:
        return describe(self.corrections)


def conform(
    song: OpenSong | str | Path, layout: Layout | None = None, settings: ConformSettings | None = None
) -> Conformed:
    """A take, a recording or an audio file, corrected to follow `layout`, which is by default the one that it holds."""
    song, settings = open_song(song), settings or ConformSettings()
    audio = audio_of(song)
    check_extent("The song", audio.waveform.shape[1], audio.sample_rate)
    if not (layout := layout or audio.metadata.layout):
        raise MusicLayoutError(
            "This song holds no layout to conform to. Give one (--layout), or find one with `extract`."
        )
    check_range("The layout's length in seconds", layout.duration_s, MIN_RECORDING_S, MAX_RECORDING_S)
    is_loop = audio.loop == range(audio.waveform.shape[1])
    if isinstance(song, Take):
        if settings.loop and not song.codes.settings.loop:
            raise MusicLayoutError(
                "This take was not made as a loop. Generate one with --loop, or export this one first."
            )
        # Conforming changes no note, so a take stays in its key.
        layout = completed_layout(replace(layout, key=song.layout.key), song)
        settings = replace(settings, copy_repeats=settings.copy_repeats or not song.codes.conditions.is_recording)
    elif abs(layout.duration_s - audio.duration_s) < _ROUNDED_S < layout.sections[-1].duration_s:
        layout = replace(layout, sections=(*layout.sections[:-1], replace(layout.sections[-1], end_s=audio.duration_s)))
    settings = replace(settings, loop=settings.loop or is_loop)
    result = conform_audio(audio.waveform, audio.sample_rate, layout, settings)
    corrections, loop_s = result.corrections, audio.metadata.loop_s
    if settings.loop:
        loop_s = (0, layout.duration_s)
    elif loop_s and result.is_changed:
        loop_s = None
        corrections += (Correction("loop", "", "Its loop points are dropped, since their seam may have changed."),)
    if isinstance(song, Take):
        return Conformed(_take_with(song, layout.settled(), result), corrections)
    metadata = replace(audio.metadata, markers=markers_of(layout), loop_s=loop_s, layout=layout)
    return Conformed(MarkedAudio(result.waveform, audio.sample_rate, metadata), corrections)


def _take_with(take: Take, layout: SettledLayout, result: ConformedAudio) -> Take:
    if result.is_changed:
        return replace(take, waveform=result.waveform, conformed_to=layout, loop_sections=None)
    return take if layout == take.layout else replace(take, conformed_to=layout)


def describe(corrections: Sequence[Correction]) -> str:
    """What was done, and then what was left, with one line for all the sections of which the same is said."""
    sections: dict[tuple[bool, str], list[str]] = {}
    for each in sorted(corrections, key=lambda each: not each.is_made):
        sections.setdefault((each.is_made, each.text), []).append(each.section)
    n_made = sum(each.is_made for each in corrections)
    lines = [f"Made {n_made} correction{'s' * (n_made > 1)}." if n_made else "Nothing was changed."]
    for (is_made, text), ids in sections.items():
        names = ", ".join(filter(None, ids))
        heading = names if is_made else f"Left {names}".strip()
        lines.append(f"{heading}: {text}" if heading else text)
    return "\n  ".join(lines)


@torch.no_grad()
def in_step(model: Model, take: Take, progress: Progress = no_progress) -> Take:
    """The take with the codes and latents of its audio as it is now. Call it before a model reads them.

    Conforming needs no model, so it leaves them as they were rendered. The wrong model is for the caller to refuse.
    """
    if not (layout := take.conformed_to) or take.codes.code_space != model.code_space:
        return take
    codes = replace(take.codes, layout=layout, guide=take.codes.guide if layout == take.codes.layout else None)
    played = played_layout(layout, codes.settings.loop)
    if isinstance(model, EditsAudio):
        n_played = round(played.duration_s * take.sample_rate)
        waveform = take.waveform.repeat(1, -(-n_played // take.waveform.shape[1]))[:, :n_played] / take.gain
        latents = model.latents_of(waveform, take.sample_rate, played, progress)
        indices = model.codes_of(latents)
    else:
        sources = _nearest_frames(model, take.codes.played_layout, played)
        indices = take.codes.indices[sources]
        latents = take.latents.unflatten(0, (len(take.codes.indices), -1))[sources].flatten(0, 1)
    return replace(take, codes=replace(codes, indices=indices), latents=latents, conformed_to=None)


def _nearest_frames(model: Model, old: Layout, new: Layout) -> Tensor:
    """For each code frame of `new`, the one of `old` with its music. Starts that are near each other are the same."""
    old_starts_s = np.array([section.start_s for section in old.sections])
    starts_s = np.array([section.start_s for section in new.sections])
    moves_s = old_starts_s[np.abs(old_starts_s - starts_s[:, None]).argmin(1)] - starts_s
    moves_s *= np.abs(moves_s) <= MOST_MOVE_S
    end_move_s = np.clip(old.duration_s - new.duration_s, -MOST_MOVE_S, MOST_MOVE_S)
    (old_frames, old_edges_s), (frames, edges_s) = (_frame_times(model, each) for each in (old, new))
    times_s = np.interp(np.arange(frames[-1]) + 0.5, frames, edges_s)
    times_s += np.interp(times_s, [*starts_s, new.duration_s], [*moves_s, end_move_s])
    return torch.from_numpy(np.interp(times_s, old_edges_s, old_frames)).long().clamp(max=old_frames[-1] - 1)


def _frame_times(model: Model, layout: Layout) -> tuple[list[int], list[float]]:
    """The code frames at which the song and each section start and stop, and their times."""
    frames = [edge for span in model.code_spans(layout) for edge in (span.start, span.stop)]
    return [0, *frames], [0, *(edge_s for each in layout.sections for edge_s in (each.start_s, each.end_s))]
