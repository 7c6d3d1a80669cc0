"""Planning and generating a take for each piece of an evaluation."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

from .. import generation
from ..audio.recording import Recording
from ..errors import MusicLayoutError
from ..generation import ComposeSettings, Conditions, RenderSettings
from ..generation.compose import compose_settled, settle_layout
from ..generation.settings import check_duration, derive_seed
from ..models.interface import Model
from ..models.progress import Progress, no_progress
from ..planning import Planner, read_request
from .pieces import Piece


def check_playable(pieces: Sequence[Piece]) -> None:
    """Refuses what no model would play, so call it before one is loaded."""
    for piece in pieces:
        with _naming(piece):
            read_request(piece.prompt)
            if piece.layout:
                check_duration(piece.layout.duration_s)
            elif not piece.prompt:
                raise MusicLayoutError(f"there is no prompt to plan from. Write one in {piece.name}.txt")


@dataclass(frozen=True)
class TakeGenerator:
    """A piece's seed comes from its name, so its take does not depend on what else is in the folder."""

    model: Model
    seed: int = 0
    composing: ComposeSettings = field(default_factory=ComposeSettings)
    rendering: RenderSettings = field(default_factory=RenderSettings)
    takes_folder: Path | None = None  # where to keep the takes

    def planned(self, pieces: Sequence[Piece], duration: str | None, progress: Progress = no_progress) -> list[Piece]:
        """Each with a whole layout: its own, with tempo, key and metre settled, or else one planned from its prompt."""
        done: list[Piece] = []
        for piece in pieces:
            progress("planning", len(done), len(pieces))
            seed = derive_seed(self.seed, piece.name)
            with _naming(piece):
                request = read_request(piece.prompt, duration_s=None if piece.layout else duration)
                layout = piece.layout or Planner(request).plan(self.model, seed)
                done.append(replace(piece, layout=settle_layout(self.model, request, layout, seed, loop=False)))
        return done

    def generate(self, piece: Piece, progress: Progress = no_progress) -> Recording:
        assert piece.layout
        seed, conditions = derive_seed(self.seed, piece.name), Conditions.of(piece.prompt)
        with _naming(piece):
            (codes,) = compose_settled(self.model, conditions, piece.layout.settled(), [seed], self.composing, progress)
            take = generation.render(self.model, codes, self.rendering, progress=progress)
        if self.takes_folder:
            path = self.takes_folder / f"{piece.name}.flac"
            path.parent.mkdir(parents=True, exist_ok=True)
            generation.save_take(take, path)
        return Recording(piece.name, take.waveform, take.sample_rate)


@contextmanager
def _naming(piece: Piece) -> Iterator[None]:
    try:
        yield
    except MusicLayoutError as error:
        raise MusicLayoutError(f"{piece.name}: {error}") from error
