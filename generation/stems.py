"""A take's instruments apart, adding up to it."""

import torch
from torch import Tensor

from ..audio.editing.unmixing import fit_to_mix
from ..errors import MusicLayoutError
from ..models.capabilities import ExtractsStems, PlaysStems
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from .conforming import in_step
from .denoising import require_finite
from .flow_matching import sample, schedule
from .guidance import Guidance
from .loop_region import seam_of
from .render import ended, require_own_weights
from .settings import derive_seed
from .take import Take

REMAINDER = "remainder"


@torch.no_grad()
def stems_of(model: Model, take: Take, progress: Progress = no_progress) -> dict[str, Tensor]:
    """Waveforms like the take's, by name. They add up to it, so one of them alone may peak higher than it does."""
    take = in_step(model, take, progress)
    if isinstance(model, PlaysStems):
        return _played(model, take, progress)
    return _extracted(model, take, progress)


def _played(model: Model, take: Take, progress: Progress) -> dict[str, Tensor]:
    require_own_weights(model, take)
    assert isinstance(model, PlaysStems)
    names = list(dict.fromkeys(role.instrument for section in take.layout.sections for role in section.roles))
    seam = seam_of(model, take)
    around = next(model.play_stems(seam.latents, seam.layout, progress)) if seam else {}

    def finished(name: str, waveform: Tensor) -> Tensor:
        stem = ended(model, take.codes, waveform)
        if seam:
            seam.close(stem, around[name][:, seam.heard] if name in around else torch.zeros(2, len(seam.heard)))
        return stem

    played = model.play_stems(take.latents, take.codes.played_layout, progress)
    versions = ([finished(name, version.pop(name)) for name in names] for version in played)
    starts = [round(section.start_s * take.sample_rate) for section in take.layout.sections]
    return dict(zip(names, fit_to_mix(versions, take.waveform, starts), strict=True))


def _extracted(model: Model, take: Take, progress: Progress) -> dict[str, Tensor]:
    """From the samples, so any take will do: its latents may be another model's, or older than an edit."""
    if not isinstance(model, ExtractsStems):
        raise MusicLayoutError(f"{model.name} gives no stems.")
    layout, defaults = take.layout, model.defaults
    names = model.stem_names(layout, layout.has_lyrics or take.codes.conditions.is_recording)
    mix, times = (
        model.latents_of(take.waveform, take.sample_rate, layout, progress),
        schedule(defaults.steps, defaults.shift),
    )
    stems, remainder = {}, take.waveform.clone()
    for name in names:
        guidance = Guidance(defaults.guidance, defaults.projected_guidance)
        with model.stem_denoiser(name, layout, mix, guidance.branches) as denoiser:
            latents = sample(denoiser, guidance, times, derive_seed("stem", take.codes.seed, name), progress)
        stems[name] = model.decode(latents, layout, progress)[:, : remainder.shape[1]].contiguous()
        require_finite(stems[name], model, "audio")
        remainder -= stems[name]
    return stems | {REMAINDER: remainder}
