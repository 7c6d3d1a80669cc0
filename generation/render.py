"""From codes to audio."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..audio.editing.level import fade_out, gain_under_ceiling
from ..errors import MusicLayoutError
from ..models.interface import Excerpt, Model
from ..models.progress import Progress, no_progress
from .flow_matching import Kept, sample, schedule
from .guidance import Guidance
from .looping import close_loop
from .settings import RenderSettings, derive_seed
from .steering import song_text
from .take import Codes, Take

log = logging.getLogger(__name__)
_FADE_OUT_S = 0.3


@torch.no_grad()
def render(
    model: Model,
    codes: Codes,
    settings: RenderSettings | None = None,
    *,
    timbre: Tensor | None = None,
    progress: Progress = no_progress,
) -> Take:
    """One take, exactly as long as its layout. `timbre`, from `model.encode_timbre`, replaces the codes' own."""
    if timbre is not None:
        codes = replace(codes, conditions=replace(codes.conditions, timbre=timbre))
    settings = with_defaults(model, settings or RenderSettings())
    latents = render_latents(model, codes, settings, progress)
    waveform = play(model, codes, latents, progress)
    gain = gain_under_ceiling(waveform)
    return Take(codes, settings, latents, waveform.mul_(gain), model.sample_rate, gain, model.fingerprint, model.name)


def midi_of(model: Model, take: Take) -> bytes:
    require_own_weights(model, take)
    n_frames = model.code_spans(take.layout)[-1].stop  # a loop's overhang is left out
    return model.midi(take.latents[:n_frames], take.layout, take.codes.settings.loop)


def require_own_weights(model: Model, take: Take) -> None:
    if take.fingerprint != model.fingerprint:
        raise MusicLayoutError(
            f"This take was made by {take.model_name} with weights {take.fingerprint}, and needs that model. "
            f"{model.name} has weights {model.fingerprint}."
            + " Load it with the same LM, LoRAs and SoundFont as then."
            * (take.model_name == model.name)
        )


def with_defaults(model: Model, settings: RenderSettings) -> RenderSettings:
    defaults = model.defaults
    guidance = settings.guidance or defaults.guidance
    if defaults.guidance_is_distilled and tuple(guidance) != (1, 1, 1):
        log.warning("%s was distilled to need no guidance. Scales other than 1,1,1 may spoil its sound.", model.name)
    return replace(
        settings, guidance=guidance, steps=settings.steps or defaults.steps, shift=settings.shift or defaults.shift
    )


def render_latents(
    model: Model,
    codes: Codes,
    settings: RenderSettings,
    progress: Progress,
    kept: Kept | None = None,
    excerpt: Excerpt | None = None,
) -> Tensor:
    """Those of the whole song, or of one `excerpt`. `kept` covers the same frames."""
    assert settings.guidance and settings.steps and settings.shift
    if codes.code_space != model.code_space:
        raise MusicLayoutError(f"These codes were written by {codes.model_name}, so {model.name} cannot render them.")
    excerpt = excerpt or Excerpt(range(len(codes.indices)), codes.played_layout)
    layout, frames = excerpt.layout, excerpt.frames
    guidance = Guidance(settings.guidance, model.defaults.projected_guidance)
    text, timbre = song_text(codes.conditions, layout, codes.settings.steering), codes.conditions.timbre
    with model.denoiser(text, layout, codes.indices[frames.start : frames.stop], guidance.branches, timbre) as denoiser:
        seed = derive_seed("noise", codes.seed, settings.seed, *codes.redo_seeds) + frames.start
        latents = sample(denoiser, guidance, schedule(settings.steps, settings.shift), seed, progress, kept)
    _require_finite(latents, model, "latents")
    return latents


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
    _require_finite(waveform, model, "audio")
    if codes.settings.loop:
        return close_loop(waveform, n_samples, model.sample_rate)
    return fade_out(waveform[:, :n_samples].contiguous(), min(round(_FADE_OUT_S * model.sample_rate), n_samples // 10))


def _require_finite(values: Tensor, model: Model, what: str) -> None:
    if not torch.stack(values.aminmax()).isfinite().all():
        raise MusicLayoutError(
            f"{model.name} gave {what} with values that are not finite, so nothing was saved. "
            "Lower the guidance, or check the model's files."
        )
