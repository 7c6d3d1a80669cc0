"""From codes to latents."""

import logging
from collections.abc import Collection

import torch
from torch import Tensor

from ..errors import MusicLayoutError
from ..models.capabilities import EditsAudio
from ..models.interface import Excerpt, Model
from ..models.progress import Progress
from .flow_matching import Kept, sample, schedule
from .guidance import Guidance
from .settings import RenderSettings, SettledRenderSettings, derive_seed
from .steering import describing, song_text
from .take import Codes

log = logging.getLogger(__name__)


def with_defaults(model: Model, settings: RenderSettings) -> SettledRenderSettings:
    defaults = model.defaults
    guidance = settings.guidance or defaults.guidance
    if defaults.guidance_is_distilled and tuple(guidance) != (1, 1, 1):
        log.warning("%s was distilled to need no guidance. Scales other than 1,1,1 may spoil its sound.", model.name)
    steps, shift = settings.steps or defaults.steps, settings.shift or defaults.shift
    return SettledRenderSettings(guidance, steps, shift, settings.seed, settings.strength, settings.conform)


def render_latents(
    model: Model,
    codes: Codes,
    settings: SettledRenderSettings,
    progress: Progress,
    kept: Kept | None = None,
    excerpt: Excerpt | None = None,
    described: Collection[str] = (),
) -> Tensor:
    """Those of the whole song, or of one `excerpt`. `kept` covers the same frames.

    The caption gives the roles of the sections whose ids are `described`, for codes that were written for other roles.
    """
    if codes.code_space != model.code_space:
        raise MusicLayoutError(f"These codes were written by {codes.model_name}, so {model.name} cannot render them.")
    excerpt = excerpt or Excerpt(range(len(codes.indices)), codes.played_layout)
    layout, frames = excerpt.layout, excerpt.frames
    guidance = Guidance(settings.guidance, model.defaults.projected_guidance)
    steering, timbre = codes.settings.steering, codes.conditions.timbre
    song = song_text(codes.conditions, layout, steering, model.wording)
    text = describing(song, [each for each in layout.sections if each.id in described], steering, model.wording)
    seed = derive_seed("noise", codes.seed, settings.seed, *codes.redo_seeds) + frames.start
    times, n_with_codes = schedule(settings.steps, settings.shift), int(settings.strength * settings.steps)
    loosening = _loosening(model) if n_with_codes < settings.steps else None
    with model.denoiser(text, layout, codes.indices[frames.start : frames.stop], guidance.branches, timbre) as denoiser:
        latents = sample(denoiser, guidance, times, seed, progress, kept, steps=slice(n_with_codes))
    if loosening:
        with loosening.denoiser_without_codes(text, layout, len(latents), guidance.branches, timbre) as denoiser:
            rest = slice(n_with_codes, None)
            latents = sample(denoiser, guidance, times, seed, progress, kept, steps=rest, start=latents)
    require_finite(latents, model, "latents")
    return latents


def _loosening(model: Model) -> EditsAudio:
    if not isinstance(model, EditsAudio):
        raise MusicLayoutError(f"{model.name} always follows its codes. Leave the strength at 1, or use ACE-Step.")
    return model


def require_finite(values: Tensor, model: Model, what: str) -> None:
    if not torch.stack(values.aminmax()).isfinite().all():
        raise MusicLayoutError(
            f"{model.name} gave {what} with values that are not finite, so nothing was saved. "
            "Lower the guidance, or check the model's files."
        )
