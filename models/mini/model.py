"""`mini` behind the model interface.

It always runs on the CPU: it is too small to gain from a GPU, and so it never evicts a model that needs one.
"""

import math
from collections.abc import Collection, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from ...layout import Layout, Section, SettledLayout
from ...layout.arrangement import Arrangement, Part
from ...midi.performance import Performance, midi_bytes
from ...midi.synthesis import SAMPLE_RATE, WHOLE_SONG, default_soundfont, soundfont_bytes, soundfont_digest, synthesize
from ..interface import Branch, CodeDecoder, Defaults, Denoiser, Model, Pick, PlanWriter, Text
from ..progress import Progress, no_progress
from .codec import LATENT_CHANNELS, lane_channels
from .composer import Composer
from .cues import CODEBOOKS
from .decoding import MiniCodeDecoder, MiniPlanWriter
from .grid import BeatGrid
from .lanes import arrangement_of, lane_levels
from .playback import perform, span_timbres
from .rearranging import rearrange
from .renderer import Renderer
from .score import LANES, Score
from .storage import MiniFolder

_MAKE_UP_GAIN = 2.5  # the synthesiser leaves much headroom; this puts a full band's peaks near full scale
_STRETCH_OF_RELEASE_0_1_S = 20


class MiniModel(Model):
    sample_rate = SAMPLE_RATE
    n_codebooks = len(CODEBOOKS)
    sings = False
    keeps_time = True

    def __init__(self, name: str, path: Path, base_lm: bool = False, soundfont: Path | None = None) -> None:
        """With `base_lm`, the codes come from the LM that never saw a layout. Plans always come from the other."""
        self.name, self.reads_layouts = name, not base_lm
        self.folder = MiniFolder(path)
        self.soundfont = soundfont or default_soundfont()
        self.defaults = Defaults(
            (1.0, 1.0, 1.0), steps=8, shift=1.0, projected_guidance=False, lm_guidance=2 if base_lm else 1
        )

    @cached_property
    def planner(self) -> Composer:
        return self.folder.composer("lm")

    @cached_property
    def composer(self) -> Composer:
        return self.planner if self.reads_layouts else self.folder.composer("base_lm")

    @cached_property
    def fingerprint(self) -> str:
        """It covers the SoundFont, since a redo through another would not match the rest."""
        return f"{self._weights_digest}-{soundfont_digest(self.soundfont)[:8]}"

    def has_fingerprint(self, fingerprint: str) -> bool:
        """Takes of release 0.1 give only their SoundFont's size, and not even that if it was the default one's."""
        n_bytes = soundfont_bytes(self.soundfont)
        size = "" if n_bytes == soundfont_bytes(default_soundfont()) else f"-sf{n_bytes}"
        return fingerprint in (self.fingerprint, self._weights_digest + size)

    @cached_property
    def _weights_digest(self) -> str:
        return self.folder.digest("codec", "lm" if self.reads_layouts else "base_lm", "renderer")

    @cached_property
    def code_space(self) -> str:
        return self.folder.digest("codec")

    @contextmanager
    def plan_writer(self, text: Text, pick: Pick) -> Iterator[PlanWriter]:
        yield MiniPlanWriter(self.planner, text, pick)

    def code_spans(self, layout: Layout) -> list[range]:
        return [range(span.beats.start, span.beats.stop) for span in BeatGrid(layout).spans if span.section]

    def reuse_keys(self, section: Section) -> tuple[Hashable, ...]:
        return section.prompt, *((section.prompt, density) for density, _ in lane_levels(section))

    def rest_codes(self) -> Tensor:
        return torch.zeros(self.n_codebooks, dtype=torch.int64)

    def takes_per_batch(self, layout: SettledLayout, guided: bool) -> int:
        return 32

    @contextmanager
    def code_decoder(self, layout: SettledLayout, n_takes: int, guided: bool) -> Iterator[CodeDecoder]:
        yield MiniCodeDecoder(self.composer, BeatGrid(layout), n_takes, guided)

    @contextmanager
    def denoiser(
        self, text: Text, layout: SettledLayout, codes: Tensor, branches: Sequence[Branch], timbre: Tensor | None
    ) -> Iterator[Denoiser]:
        yield _MiniDenoiser(self.folder.renderer, text.caption, BeatGrid(layout), codes, branches)

    def score(self, latents: Tensor) -> Score:
        """The notes that the networks wrote, before any playback rule has read the layout."""
        return self.folder.codec.decode(latents)

    def arrangement_of(self, section: Section) -> Arrangement:
        return arrangement_of(section)

    def timbres(self, latents: Tensor, layout: SettledLayout) -> list[int]:
        grid = BeatGrid(layout)
        timbres = span_timbres(self.score(latents), grid)
        return [timbre for span, timbre in zip(grid.spans, timbres, strict=True) if span.section]

    def rearrange(
        self, before: Arrangement, section: Section, renewed: Collection[str]
    ) -> tuple[Arrangement, list[int]]:
        arrangement, lanes = rearrange(before, section, renewed)
        return arrangement, [CODEBOOKS.index(lane) for lane in lanes]

    def channels_of(self, codebooks: Tensor) -> Tensor:
        return (codebooks[:, 1:, None] & lane_channels()).any(1) | codebooks[:, :1]

    def bars_played(self, latents: Tensor, layout: SettledLayout) -> list[dict[Part, float]]:
        grid, has_notes = BeatGrid(layout), np.asarray(self.score(latents).notes.any((2, 3)))
        shares = []
        for span in grid.spans:
            if span.section:
                bars = np.logical_or.reduceat(has_notes[span.beats], np.arange(0, span.n_beats, grid.bar_beats))
                parts = (part for part in arrangement_of(span.section).parts if part.players)
                shares.append({part: float(bars[:, LANES.index(part.name)].mean()) for part in parts})
        return shares

    def downbeats_s(self, layout: SettledLayout) -> list[float]:
        grid = BeatGrid(layout)
        return [
            span.start_s + beat * span.beat_s for span in grid.spans for beat in range(0, span.n_beats, grid.bar_beats)
        ]

    def decode(self, latents: Tensor, layout: SettledLayout, progress: Progress) -> Tensor:
        return self.play(self.score(latents), layout, progress)

    def decode_spans(
        self, latents: Tensor, layout: SettledLayout, spans: Sequence[range], progress: Progress
    ) -> Tensor:
        wanted_s = [(span.start / SAMPLE_RATE, span.stop / SAMPLE_RATE) for span in spans]
        return self.play(self.score(latents), layout, progress, wanted_s)

    def play(
        self,
        score: Score,
        layout: Layout,
        progress: Progress = no_progress,
        wanted_s: Sequence[tuple[float, float]] = WHOLE_SONG,
    ) -> Tensor:
        return self._synthesized(perform(score, BeatGrid(layout)), layout, progress, wanted_s)

    def play_stems(self, latents: Tensor, layout: SettledLayout, progress: Progress) -> Iterator[dict[str, Tensor]]:
        performance = perform(self.score(latents), BeatGrid(layout))
        solos = {
            name: replace(performance, parts=[part for part in performance.parts if part.instrument == name])
            for name in dict.fromkeys(role.instrument for section in layout.sections for role in section.roles)
        }
        for stretch_s in (0, _STRETCH_OF_RELEASE_0_1_S):
            yield {
                name: self._synthesized(solo, layout, progress, WHOLE_SONG, stretch_s) for name, solo in solos.items()
            }

    def _synthesized(
        self,
        performance: Performance,
        layout: Layout,
        progress: Progress,
        wanted_s: Sequence[tuple[float, float]],
        stretch_s: float = 0,
    ) -> Tensor:
        n_samples, report = math.ceil(layout.duration_s * SAMPLE_RATE), partial(progress, "decoding")
        samples = synthesize(performance, self.soundfont, n_samples, wanted_s, report, stretch_s)
        return torch.from_numpy(samples).mul_(_MAKE_UP_GAIN)

    def midi(self, latents: Tensor, layout: SettledLayout, loop: bool) -> bytes:
        return midi_bytes(perform(self.score(latents), BeatGrid(layout), dies_away=not loop))


class _MiniDenoiser:
    device = torch.device("cpu")

    def __init__(
        self, renderer: Renderer, caption: str, grid: BeatGrid, codes: Tensor, branches: Sequence[Branch]
    ) -> None:
        self.renderer = renderer
        self.latent_shape = (grid.n_beats, LATENT_CHANNELS)
        kept = torch.arange(3) < torch.tensor([branch.value for branch in branches])[:, None]
        self.conditions = renderer.conditions(codes, grid, caption, kept)

    def __call__(self, noisy: Tensor, t: float) -> Tensor:
        n_branches = len(self.conditions.context)
        clean = self.renderer(noisy.expand(n_branches, -1, -1), torch.full((n_branches,), t), self.conditions)
        return (noisy - clean) / t
