"""A take's instruments apart, adding up to it."""

import torch
from torch import Tensor

from ..audio.editing.unmixing import fit_to_mix
from ..errors import MusicLayoutError
from ..models.capabilities import ExtractsStems, PlaysStems
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .flow_matching import sample, schedule
from .guidance import Guidance
from .render import ended, play, require_own_weights, with_defaults
from .settings import RenderSettings, derive_seed
from .steering import song_text
from .take import Take

REMAINDER = "remainder"


@torch.no_grad()
def stems_of(model: Model, take: Take, progress: Progress = no_progress) -> dict[str, Tensor]:
    """Waveforms like the take's, by name. They add up to it, so one of them alone may peak higher than it does."""
    if isinstance(model, PlaysStems):
        return _played(model, take, progress)
    return _extracted(model, take, progress)


def _played(model: Model, take: Take, progress: Progress) -> dict[str, Tensor]:
    require_own_weights(model, take)
    assert isinstance(model, PlaysStems)
    played = model.play_stems(take.latents, take.codes.played_layout, take.fingerprint, progress)
    stems = {name: ended(model, take.codes, waveform) for name, waveform in played}
    starts = [round(section.start_s * take.sample_rate) for section in take.layout.sections]
    fit_to_mix(list(stems.values()), take.waveform, starts)
    return stems


def _extracted(model: Model, take: Take, progress: Progress) -> dict[str, Tensor]:
    """Any checkpoint that can read the take's codes will do, since only some of a family can extract."""
    if not isinstance(model, ExtractsStems):
        raise MusicLayoutError(f"{model.name} gives no stems.")
    codes, layout = take.codes, take.codes.played_layout
    if codes.code_space != model.code_space:
        raise MusicLayoutError(f"This take was made by {take.model_name}, so {model.name} cannot give its stems.")
    settings, text = (
        with_defaults(model, RenderSettings()),
        song_text(codes.conditions, layout, codes.settings.steering, model.wording),
    )
    stems, remainder = {}, take.waveform.clone()
    for name in model.stem_names(layout):
        guidance = Guidance(settings.guidance, model.defaults.projected_guidance)
        with model.stem_denoiser(name, text, layout, take.latents, guidance.branches) as denoiser:
            times = schedule(settings.steps, settings.shift)
            latents = sample(denoiser, guidance, times, derive_seed("stem", codes.seed, name), progress)
        stems[name] = play(model, codes, latents, progress).mul_(take.gain)
        remainder -= stems[name]
    return stems | {REMAINDER: remainder}
