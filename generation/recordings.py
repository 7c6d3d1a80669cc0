"""The user's own audio as a take, which can be redone, extended and covered like any other."""

import logging
import math
from dataclasses import replace

import torch
from torch import Tensor

from ..audio.editing.level import gain_under_ceiling, rms
from ..audio.recording import Recording, check_extent
from ..audio.resampling import resample
from ..errors import MusicLayoutError
from ..layout import Layout
from ..layout.changes import SAME_LENGTH_S
from ..layout.time import MAX_GENERATION_S
from ..models.capabilities import EditsAudio
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from ..planning import Request, as_request, settle
from .compose import with_language
from .conditions import Conditions
from .denoising import with_defaults
from .settings import ComposeSettings, RenderSettings
from .take import Codes, Take

log = logging.getLogger(__name__)
_ROUNDING_S = 0.5  # the paper's text gives whole seconds
_SILENT_SHARE = 0.03  # -30 dB
_MOST_CLIPPED_SHARE = 0.01


@torch.no_grad()
def take_from_audio(
    model: Model,
    recording: Recording,
    prompt: str | Request = "",
    layout: Layout | None = None,
    *,
    language: str = ComposeSettings.language,
    progress: Progress = no_progress,
) -> Take:
    """The recording itself, in stereo at the model's sample rate. Without a `layout`, its own is heard.

    `prompt` says what it sounds like, and a Request can hold its lyrics too.
    """
    editor, request = audio_editor(model), as_request(prompt)
    check_recording(recording)
    if layout and not ends_with(recording, layout):
        raise MusicLayoutError(
            f"The layout lasts {layout.duration_s:g} s and {recording.title} {recording.duration_s:g} s. Give the "
            "layout that the recording has now. To change its length, edit the take's layout and redo it."
        )
    layout = to_the_end(recording, layout or heard_layout(recording))
    # What the prompt asks of a tempo or a length is no wish here: the recording has its own.
    settled = settle(model, layout, Request(caption=request.caption)).settled()
    settings = ComposeSettings(language=language)
    conditions = replace(Conditions.of(request, language), is_recording=True)
    conditions = with_language(model, conditions, settled, settings.steering)
    waveform = _as_played_by(model, recording)
    latents = editor.latents_of(waveform, model.sample_rate, settled, progress)
    indices, rendering = editor.codes_of(latents), with_defaults(model, RenderSettings())
    codes = Codes(conditions, settled, indices, 0, settings, model.name, model.fingerprint, model.code_space)
    return Take(codes, rendering, latents, waveform, model.sample_rate, 1.0, model.fingerprint, model.name)


def audio_editor(model: Model) -> EditsAudio:
    if not isinstance(model, EditsAudio):
        raise cannot_encode(model.name)
    return model


def cannot_encode(model_name: str) -> MusicLayoutError:
    return MusicLayoutError(
        f"{model_name} cannot encode audio, so it cannot redo, extend, cover or separate a recording. "
        "Use an ACE-Step model, such as ace-step-1.5-turbo."
    )


def check_recording(recording: Recording) -> None:
    """What can be refused before a model is loaded."""
    check_extent(recording.title, recording.waveform.shape[1], recording.sample_rate, MAX_GENERATION_S)
    if len(recording.waveform) > 2:
        raise MusicLayoutError(f"{recording.title} has {len(recording.waveform)} channels. Accepted: mono or stereo.")


def heard_layout(recording: Recording) -> Layout:
    from ..audio.extraction import extract_audio  # slow to import, and most runs never need it

    return extract_audio(recording.waveform, recording.sample_rate, recording.title)


def ends_with(recording: Recording, layout: Layout) -> bool:
    """Whether the layout ends where the recording does, or where only silence is left of it."""
    last = layout.sections[-1]
    if last.end_s > recording.duration_s + _ROUNDING_S or last.start_s > recording.duration_s - SAME_LENGTH_S:
        return False
    after = recording.mono(last.end_s + _ROUNDING_S)
    return not len(after) or rms(after) < _SILENT_SHARE * rms(recording.mono())


def to_the_end(recording: Recording, layout: Layout) -> Layout:
    """With its last section running to the recording's last sample, so that the length stays."""
    *earlier, last = layout.sections
    return replace(layout, sections=(*earlier, replace(last, end_s=recording.duration_s)))


def _as_played_by(model: Model, recording: Recording) -> Tensor:
    n_samples = round(recording.duration_s * model.sample_rate)
    waveform = resample(recording.waveform, recording.sample_rate, model.sample_rate)[:, :n_samples]
    waveform = waveform.expand(2, -1)
    # A loud master passes full scale here and there once it is decoded or resampled. Players clip that, and it keeps
    # the level. Audio that is far over was never meant for full scale.
    if torch.count_nonzero(waveform.abs() > 1) <= _MOST_CLIPPED_SHARE * waveform.numel():
        return waveform.clamp(-1, 1).contiguous()
    gain = gain_under_ceiling(waveform)
    log.warning(
        "Much of %s is over full scale, so it is turned down by %.1f dB.", recording.title, -20 * math.log10(gain)
    )
    return (waveform * gain).contiguous()
