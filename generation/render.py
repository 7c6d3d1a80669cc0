"""From codes to audio."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..audio.editing.conforming import conform_audio
from ..audio.editing.conforming.settings import Correction
from ..audio.editing.level import fade_out, gain_under_ceiling
from ..audio.editing.loop import close_loop
from ..errors import MusicLayoutError
from ..models.capabilities import GivesMidi, TakesTimbre
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .conforming import AFTER_RENDER, describe, in_step
from .denoising import render_latents, require_finite, with_defaults
from .loop_region import with_region
from .settings import RenderSettings
from .take import Codes, Take

log = logging.getLogger(__name__)
_FADE_OUT_S = 0.3
_LOOP_ID = "loop"  # as the planner names the loop of "an intro, then an 8-bar loop, then an outro"


@torch.no_grad()
def render(
    model: Model,
    codes: Codes,
    settings: RenderSettings | None = None,
    *,
    timbre: Tensor | None = None,
    progress: Progress = no_progress,
) -> Take:
    """One take, exactly as long as its layout. `timbre`, from `encode_timbre`, replaces the codes' own."""
    if timbre is not None:
        codes = replace(codes, conditions=replace(codes.conditions, timbre=timbre))
    settings = with_defaults(model, settings or RenderSettings())
    latents = render_latents(model, codes, settings, progress)
    waveform, corrections = _finished(model, codes, model.decode(latents, codes.played_layout, progress), settings)
    gain = gain_under_ceiling(waveform)
    take = Take(codes, settings, latents, waveform.mul_(gain), model.sample_rate, gain, model.fingerprint, model.name)
    if not codes.settings.loop and _LOOP_ID in (section.id for section in codes.layout.sections[:-1]):
        take = with_region(model, take, _LOOP_ID, _LOOP_ID, progress)
    if not any(each.is_made for each in corrections):
        return take
    log.warning("Conformed the take with %s. %s", take.title, describe(corrections))
    return replace(take, conformed_to=codes.layout)


def _finished(
    model: Model, codes: Codes, decoded: Tensor, settings: RenderSettings
) -> tuple[Tensor, tuple[Correction, ...]]:
    """A cover of the user's recording keeps that recording's timing, so it is not conformed."""
    if model.keeps_time or not settings.conform or codes.conditions.is_recording:
        return ended(model, codes, decoded), ()
    require_finite(decoded, model, "audio")
    loop, rate = codes.settings.loop, model.sample_rate
    played = decoded[:, : round(codes.played_layout.duration_s * rate)]
    result = conform_audio(played, rate, codes.layout, replace(AFTER_RENDER, loop=loop), has_overhang=loop)
    return result.waveform if loop else ended(model, codes, result.waveform), result.corrections


def encode_timbre(model: Model, waveform: Tensor, sample_rate: int) -> Tensor:
    """The timbre of reference audio [channels, samples]."""
    if not isinstance(model, TakesTimbre):
        raise MusicLayoutError(f"{model.name} takes no reference audio. Leave it out, or use ACE-Step.")
    return model.encode_timbre(waveform, sample_rate)


def midi_of(model: Model, take: Take) -> bytes:
    require_own_weights(model, take)
    if not isinstance(model, GivesMidi):
        raise no_midi(model.name)
    take = in_step(model, take)
    n_frames = model.code_spans(take.layout)[-1].stop  # a loop's overhang is left out
    return model.midi(take.latents[:n_frames], take.codes.arranged_layout, take.codes.settings.loop)


def no_midi(model_name: str) -> MusicLayoutError:
    return MusicLayoutError(f"{model_name} makes audio directly, so it has no MIDI to give. The model mini has.")


def require_own_weights(model: Model, take: Take) -> None:
    if not model.has_fingerprint(take.fingerprint):
        hint = " Load it with the same LM, LoRAs and SoundFont as then." if take.model_name == model.name else ""
        raise MusicLayoutError(
            f"This take was made by {take.model_name} with weights {take.fingerprint}, and needs that model. "
            f"{model.name} has weights {model.fingerprint}.{hint}"
        )


def play(
    model: Model, codes: Codes, latents: Tensor, progress: Progress, spans: Sequence[range] | None = None
) -> Tensor:
    """The waveform before its gain, ended or looped. Given `spans`, only those samples need be right."""
    played, n_samples = codes.played_layout, round(codes.layout.duration_s * model.sample_rate)
    if spans is None:
        waveform = model.decode(latents, played, progress)
    else:
        if codes.settings.loop:  # it opens with what follows its end
            spans = [*spans, range(n_samples, round(played.duration_s * model.sample_rate))]
        waveform = model.decode_spans(latents, played, spans, progress)
    return ended(model, codes, waveform)


def ended(model: Model, codes: Codes, waveform: Tensor) -> Tensor:
    """Decoded audio at the layout's length, with its last fade or its loop closed."""
    require_finite(waveform, model, "audio")
    n_samples = round(codes.layout.duration_s * model.sample_rate)
    if codes.settings.loop:
        return close_loop(waveform, n_samples, model.sample_rate)
    return fade_out(waveform[:, :n_samples].contiguous(), min(round(_FADE_OUT_S * model.sample_rate), n_samples // 10))
