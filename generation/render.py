"""From codes to audio."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..audio.editing.level import fade_out, gain_under_ceiling
from ..audio.editing.loop import close_loop
from ..errors import MusicLayoutError
from ..models.capabilities import GivesMidi, TakesTimbre
from ..models.interface import Excerpt, Model
from ..models.progress import Progress, no_progress
from .flow_matching import Kept, sample, schedule
from .guidance import Guidance
from .settings import RenderSettings, SettledRenderSettings, derive_seed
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
    """One take, exactly as long as its layout. `timbre`, from `encode_timbre`, replaces the codes' own."""
    if timbre is not None:
        codes = replace(codes, conditions=replace(codes.conditions, timbre=timbre))
    settings = with_defaults(model, settings or RenderSettings())
    latents = render_latents(model, codes, settings, progress)
    waveform = play(model, codes, latents, progress)
    gain = gain_under_ceiling(waveform)
    return Take(codes, settings, latents, waveform.mul_(gain), model.sample_rate, gain, model.fingerprint, model.name)


def encode_timbre(model: Model, waveform: Tensor, sample_rate: int) -> Tensor:
    """The timbre of reference audio [channels, samples]."""
    if not isinstance(model, TakesTimbre):
        raise MusicLayoutError(f"{model.name} takes no reference audio. Leave it out, or use ACE-Step.")
    return model.encode_timbre(waveform, sample_rate)


def midi_of(model: Model, take: Take) -> bytes:
    require_own_weights(model, take)
    if not isinstance(model, GivesMidi):
        raise no_midi(model.name)
    n_frames = model.code_spans(take.layout)[-1].stop  # a loop's overhang is left out
    return model.midi(take.latents[:n_frames], take.layout, take.codes.settings.loop)


def no_midi(model_name: str) -> MusicLayoutError:
    return MusicLayoutError(f"{model_name} makes audio directly, so it has no MIDI to give. The model mini has.")


def require_own_weights(model: Model, take: Take) -> None:
    if not model.has_fingerprint(take.fingerprint):
        hint = " Load it with the same LM, LoRAs and SoundFont as then." if take.model_name == model.name else ""
        raise MusicLayoutError(
            f"This take was made by {take.model_name} with weights {take.fingerprint}, and needs that model. "
            f"{model.name} has weights {model.fingerprint}.{hint}"
        )


def with_defaults(model: Model, settings: RenderSettings) -> SettledRenderSettings:
    defaults = model.defaults
    guidance = settings.guidance or defaults.guidance
    if defaults.guidance_is_distilled and tuple(guidance) != (1, 1, 1):
        log.warning("%s was distilled to need no guidance. Scales other than 1,1,1 may spoil its sound.", model.name)
    steps, shift = settings.steps or defaults.steps, settings.shift or defaults.shift
    return SettledRenderSettings(guidance, steps, shift, settings.seed)


def render_latents(
    model: Model,
    codes: Codes,
    settings: SettledRenderSettings,
    progress: Progress,
    kept: Kept | None = None,
    excerpt: Excerpt | None = None,
) -> Tensor:
    """Those of the whole song, or of one `excerpt`. `kept` covers the same frames."""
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
