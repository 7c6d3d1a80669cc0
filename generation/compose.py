"""From a layout to codes: one decode loop for every model, over a batch of takes."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..errors import MusicLayoutError
from ..layout import Layout
from ..models import load_model
from ..models.interface import CodeDecoder, Model, Text
from ..models.progress import Progress, no_progress
from ..models.sampling import sample_top_p
from ..planning import Request, as_request, settle
from ..planning.prompt.lyrics import assign_lyrics
from .conditions import Conditions
from .looping import in_whole_bars, with_overhang
from .render import render
from .settings import ComposeSettings, check_duration, derive_seed, take_seeds
from .steering import reuse_sources, section_text, song_text
from .take import Codes

log = logging.getLogger(__name__)
OPEN = -1
"""Marks a code that has yet to be written."""


@dataclass(frozen=True)
class _Passage:
    frames: range
    text: Text


def compose(
    model: Model,
    prompt: str | Request,
    layout: Layout,
    *,
    seed: int = 0,
    takes: int = 1,
    settings: ComposeSettings | None = None,
    progress: Progress = no_progress,
) -> list[Codes]:
    """Write `takes` different code sequences. A tempo, key or metre that the layout lacks is settled first."""
    settings, seeds, request = settings or ComposeSettings(), take_seeds(seed, takes), as_request(prompt)
    layout = settle_layout(model, request, layout, seed, settings.loop)
    return compose_settled(model, Conditions.of(request, settings.language), layout, seeds, settings, progress)


def settle_layout(model: Model, request: Request, layout: Layout, seed: int, loop: bool) -> Layout:
    """With all that it lacks and the request or the model can give: lyrics, tempo, key and metre."""
    check_duration(layout.duration_s)
    if not layout.has_lyrics:
        layout = assign_lyrics(layout, request.lyrics)
    layout = settle(model, layout, request, seed)
    if layout.has_lyrics and not model.sings:
        log.warning("%s does not sing. The lyrics shape the layout, and the music is instrumental.", model.name)
    return in_whole_bars(layout) if loop else layout


def compose_settled(
    model: Model,
    conditions: Conditions,
    layout: Layout,
    seeds: Sequence[int],
    settings: ComposeSettings,
    progress: Progress,
) -> list[Codes]:
    """One take for each seed."""
    if not seeds:
        return []
    played = with_overhang(layout) if settings.loop else layout
    if settings.steering.guide:
        mini = load_model("mini")
        indices = [_follow_guide(model, mini, conditions, played, each, progress) for each in seeds]
    else:
        indices = write_codes(model, conditions, played, open_codes(model, played), seeds, settings, progress)
    return [
        Codes(conditions, layout, each, seed, settings, model.name, model.fingerprint, model.code_space)
        for each, seed in zip(indices, seeds, strict=True)
    ]


def open_codes(model: Model, layout: Layout) -> Tensor:
    """[frames, codebooks]: silence in the rests, and OPEN in the sections."""
    spans = model.code_spans(layout)
    codes = model.rest_codes().repeat(spans[-1].stop, 1)
    for span in spans:
        codes[span.start : span.stop] = OPEN
    return codes


@torch.inference_mode()
def write_codes(
    model: Model,
    conditions: Conditions,
    layout: Layout,
    given: Tensor,
    seeds: Sequence[int],
    settings: ComposeSettings,
    progress: Progress,
) -> list[Tensor]:
    """For each seed, `given` [frames, codebooks] with its OPEN codes filled in."""
    if settings.lm_guidance is None:
        settings = replace(settings, lm_guidance=model.defaults.lm_guidance)
    guided = settings.lm_guidance != 1
    song, spans = song_text(conditions, layout, settings.steering), model.code_spans(layout)
    passages = [
        _Passage(span, section_text(model, song, section, settings.steering))
        for section, span in zip(layout.sections, spans, strict=True)
    ]
    sources = _copied_frames(model, layout, settings).masked_fill(given != OPEN, -1)
    n_sampled = int(((given == OPEN) & (sources < 0)).any(1).sum())

    batch_size = model.takes_per_batch(layout, guided)
    batches = [seeds[start : start + batch_size] for start in range(0, len(seeds), batch_size)]
    steps = iter(range(1, n_sampled * len(batches) + 1))
    written: list[Tensor] = []
    started = time.perf_counter()
    for batch in batches:
        progress("codes", len(written) // batch_size * n_sampled, n_sampled * len(batches))
        with model.code_decoder(layout, len(batch), guided) as decoder:
            writer = _Writer(decoder, given, sources, batch, settings)
            for passage in passages:
                for frame in passage.frames:
                    if writer.write(frame, passage.text):
                        progress("codes", next(steps), n_sampled * len(batches))
            if not writer.finite:
                raise MusicLayoutError(f"The LM of {model.name} gave values that are not finite. Check its weights.")
            written += [each.clone() for each in writer.codes.cpu()]
    rate = n_sampled * len(seeds) / (time.perf_counter() - started)
    log.info("%s wrote %d take(s) on %s at %.0f code frames a second.", model.name, len(seeds), decoder.device, rate)
    return written


def _copied_frames(model: Model, layout: Layout, settings: ComposeSettings) -> Tensor:
    if settings.steering.reuse and not model.reads_layouts:
        sources = reuse_sources(model, layout)
    else:
        sources = torch.full((model.code_spans(layout)[-1].stop, model.n_codebooks), -1)
    if settings.loop:
        first, *_, overhang = model.code_spans(layout)
        opening = torch.arange(first.start, first.start + len(overhang)).clamp(max=first.stop - 1)
        sources[overhang.start :] = opening[:, None]
    return sources


class _Writer:
    """Fills in the codes of one batch, a frame at a time. Frames that need no sampling are prefilled together later."""

    def __init__(
        self, decoder: CodeDecoder, given: Tensor, sources: Tensor, seeds: Sequence[int], settings: ComposeSettings
    ) -> None:
        self.decoder, self.settings = decoder, settings
        self.codes = given.repeat(len(seeds), 1, 1).to(decoder.device)
        self.sources, self.sampled = sources.tolist(), ((given == OPEN) & (sources < 0)).tolist()
        generators = [torch.Generator().manual_seed(derive_seed("codes", seed)) for seed in seeds]
        self.uniform = torch.stack([torch.rand(given.shape, generator=each) for each in generators]).to(decoder.device)
        self.text: Text | None = None
        self.finite = torch.tensor(True, device=decoder.device)  # read once at the end, so that no step waits for it

    def write(self, frame: int, text: Text) -> bool:
        """Returns whether the LM had to run."""
        sampled = self.sampled[frame]
        if any(sampled):
            if text != self.text:
                self.decoder.prompt(text)
                self.text = text
            self.decoder.advance(self.codes[:, :frame])
        for codebook, source in enumerate(self.sources[frame]):
            if source >= 0:
                self.codes[:, frame, codebook] = self.codes[:, source, codebook]
            elif sampled[codebook]:
                self.codes[:, frame, codebook] = self._sample(frame, codebook)
        return any(sampled)

    def _sample(self, frame: int, codebook: int) -> Tensor:
        logits, *negative = self.decoder.logits(self.codes[:, frame, :codebook])
        if negative:
            assert self.settings.lm_guidance is not None
            logits = negative[0].lerp(logits, self.settings.lm_guidance)
        self.finite &= logits.amax().isfinite()
        return sample_top_p(logits, self.uniform[:, frame, codebook], self.settings.temperature, self.settings.top_p)


def _follow_guide(
    model: Model, mini: Model, conditions: Conditions, layout: Layout, seed: int, progress: Progress
) -> Tensor:
    """The codes of `mini`'s audio for this layout, which the model then renders as a cover."""
    wordless = replace(layout, sections=tuple(replace(section, lyrics="") for section in layout.sections))
    (sketch,) = compose_settled(mini, conditions, wordless, [seed], ComposeSettings(), progress)
    guide = render(mini, sketch, progress=progress)
    return model.tokenize(guide.waveform, guide.sample_rate, layout)
