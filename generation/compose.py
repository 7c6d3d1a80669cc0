"""From a layout to codes: one decode loop for every model, over a batch of takes."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..errors import MusicLayoutError
from ..layout import Layout, SettledLayout
from ..layout.hits import accents
from ..models.capabilities import GivesMidi, NamesLanguage
from ..models.interface import CodeDecoder, Model, Text
from ..models.progress import Progress, no_progress
from ..models.sampling import sample_top_p
from ..planning import Request, as_request, assign_lyrics, settle
from .conditions import Conditions
from .guide import code_writer, cover
from .looping import in_whole_bars, played_layout
from .settings import ComposeSettings, Steering, check_duration, derive_seed, take_seeds
from .steering import reuse_sources, section_text, song_text
from .take import Codes

log = logging.getLogger(__name__)
OPEN = -1
"""Marks a code that has yet to be written."""
_AVOIDANCE_NATS = 10.0  # less than a ban, which would force a wrong note where only one code fits
_SILENCE_AVOIDANCE_NATS = 100.0  # a ban: an LM that has left a part out is all but certain of its silence


@dataclass(frozen=True)
class _Passage:
    frames: range
    text: Text


@dataclass(frozen=True)
class _Sampling:
    temperature: float
    top_p: float
    guidance: float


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


def settle_layout(model: Model, request: Request, layout: Layout, seed: int, loop: bool) -> SettledLayout:
    """With all that it lacks and the request or the model can give: lyrics, tempo, key and metre."""
    check_duration(layout.duration_s)
    if not layout.has_lyrics:
        layout = assign_lyrics(layout, request)
    layout = settle(model, layout, request, seed).settled()
    if layout.has_lyrics and not model.sings:
        log.warning("%s does not sing. The lyrics shape the layout, and the music is instrumental.", model.name)
    if accents(layout) and not isinstance(model, GivesMidi):
        log.warning("%s is not told of hits or a sting. Conforming makes them from the level alone.", model.name)
    return in_whole_bars(layout) if loop else layout


def compose_settled(
    model: Model,
    conditions: Conditions,
    layout: SettledLayout,
    seeds: Sequence[int],
    settings: ComposeSettings,
    progress: Progress,
) -> list[Codes]:
    """One take for each seed."""
    if not seeds:
        return []
    played = played_layout(layout, settings.loop)
    conditions = with_language(model, conditions, layout, settings.steering)
    writer, writing = code_writer(model, settings)
    written = write_codes(writer, conditions, played, open_codes(writer, played), seeds, writing, progress)
    batch = [
        Codes(conditions, layout, each, seed, settings, writer.name, writer.fingerprint, writer.code_space)
        for each, seed in zip(written, seeds, strict=True)
    ]
    return [cover(model, codes, progress) for codes in batch] if settings.steering.guide else batch


def with_language(model: Model, conditions: Conditions, layout: Layout, steering: Steering) -> Conditions:
    """With the language that the model takes the lyrics to be in, unless the user gave one."""
    if not isinstance(model, NamesLanguage):
        return conditions
    text = song_text(conditions, layout, steering, model.wording)
    return replace(conditions, language=model.language_of(text, layout))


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
    layout: SettledLayout,
    given: Tensor,
    seeds: Sequence[int],
    settings: ComposeSettings,
    progress: Progress,
    avoided: Tensor | None = None,
) -> list[Tensor]:
    """For each seed, `given` [frames, codebooks] with its OPEN codes filled in, seldom with those in `avoided`."""
    defaults = model.defaults
    scale = defaults.lm_guidance if settings.lm_guidance is None else settings.lm_guidance
    sampling = _Sampling(settings.temperature or defaults.temperature, settings.top_p or defaults.top_p, scale)
    guided = scale != 1
    song, spans = song_text(conditions, layout, settings.steering, model.wording), model.code_spans(layout)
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
            writer = _Writer(decoder, given, sources, batch, sampling, avoided, model.rest_codes().tolist())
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


def _copied_frames(model: Model, layout: SettledLayout, settings: ComposeSettings) -> Tensor:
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
        self,
        decoder: CodeDecoder,
        given: Tensor,
        sources: Tensor,
        seeds: Sequence[int],
        sampling: _Sampling,
        avoided: Tensor | None,
        rests: Sequence[int],
    ) -> None:
        self.decoder, self.sampling, self.avoided, self.rests = decoder, sampling, avoided, rests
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
            logits = negative[0].lerp(logits, self.sampling.guidance)
        if self.avoided is not None and (code := int(self.avoided[frame, codebook])) != OPEN:
            logits[:, code] -= _SILENCE_AVOIDANCE_NATS if code == self.rests[codebook] else _AVOIDANCE_NATS
        self.finite &= logits.amax().isfinite()
        return sample_top_p(logits, self.uniform[:, frame, codebook], self.sampling.temperature, self.sampling.top_p)
