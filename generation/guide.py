"""Steering by a guide: another model plays the layout, and the codes are those of its audio."""

from dataclasses import replace

from ..errors import MusicLayoutError
from ..models.capabilities import FollowsGuide
from ..models.interface import Model
from ..models.progress import Progress
from .render import render
from .settings import ComposeSettings
from .take import Codes, Guide


def code_writer(model: Model, settings: ComposeSettings) -> tuple[Model, ComposeSettings]:
    """The model whose LM is to run, and its settings. A guide is written with the default ones."""
    if not settings.steering.guide:
        return model, settings
    return _follower(model).guide_model(), ComposeSettings(loop=settings.loop)


def cover(model: Model, sketch: Codes, progress: Progress) -> Codes:
    """`model`'s codes for the audio of `sketch`, which its guide model wrote."""
    follower, played = _follower(model), sketch.played_layout
    # A loop's overhang needs codes too, so it is played through.
    unlooped = replace(sketch, layout=played, settings=replace(sketch.settings, loop=False))
    audio = render(follower.guide_model(), unlooped, progress=progress)
    return replace(
        sketch,
        indices=follower.tokenize(audio.waveform, audio.sample_rate, played),
        model_name=model.name,
        fingerprint=model.fingerprint,
        code_space=model.code_space,
        guide=Guide(sketch.indices, sketch.code_space, follower.guide_model().fingerprint),
    )


def require_own_guide(model: Model, codes: Codes) -> None:
    """A guide through another SoundFont would give the new sections other instruments than the rest."""
    if codes.guide and not (player := _follower(model).guide_model()).has_fingerprint(codes.guide.fingerprint):
        raise MusicLayoutError(
            f"This take's guide was played by {player.name} with weights {codes.guide.fingerprint}, and it now has "
            f"{player.fingerprint}. Load {model.name} with the same SoundFont as then."
        )


def _follower(model: Model) -> FollowsGuide:
    if not isinstance(model, FollowsGuide):
        raise MusicLayoutError(f"{model.name} cannot turn audio into codes, so it cannot follow a guide. Turn it off.")
    return model
