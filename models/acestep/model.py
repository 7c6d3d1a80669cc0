"""ACE-Step 1.5 behind the model interface."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor

from ...errors import MusicLayoutError
from ...layout import Layout, Section, SettledLayout
from ...layout.paper_block import to_layout_block
from ..interface import Branch, CodeDecoder, Defaults, Denoiser, Excerpt, Model, Pick, PlanField, PlanWriter, Text
from ..progress import Progress, no_progress
from . import prompts
from .code_decoder import AceCodeDecoder
from .comfyui_inputs import CODE_SPACE
from .constrained_decoding import ConstrainedDecoder
from .denoiser import AceDenoiser, context_of
from .encoders import CODES_PER_SECOND, FRAMES_PER_CODE, LATENT_CHANNELS, N_CODES
from .excerpts import excerpts_around
from .layout_writer import LayoutWriter
from .memory import CODES_AT_ONCE, TIMBRE_FRAMES, USUAL_PROMPT_TOKENS, WorkingBytes
from .planning import AcePlanWriter, choose_language
from .prompts import Metadata
from .silence import SILENCE_CODE, Silence
from .stages import Stages
from .tiling import run_vae
from .tracks import tracks_of
from .vae import SAMPLE_RATE, SAMPLES_PER_FRAME
from .vocabulary import Vocabulary
from .waveforms import as_vae_input, require_audio, timbre_excerpt
from .wording import PROSE

MAX_TAKES_PER_BATCH = 32
_TOKENS_BESIDE_LYRICS = 512  # the template, the caption twice, and the cache's spare room


def defaults_for(variant: str) -> Defaults:
    # Upstream's guidance of 7 drops the whole condition sequence and keeps the codes.
    guided = Defaults((1.0, 7.0, 7.0), 50, 1.0, projected_guidance=True, lm_guidance=2.0, temperature=0.85, top_p=0.9)
    if not variant.startswith("turbo"):
        return guided
    shift = 1.0 if variant == "turbo-shift1" else 3.0
    return replace(
        guided, guidance=(1.0, 1.0, 1.0), steps=8, shift=shift, projected_guidance=False, guidance_is_distilled=True
    )


def _likeliest(logits: Tensor) -> int:
    return int(logits.argmax())


class AceStepModel(Model):
    """Made by `load_ace_step`. Its codes are ACE-Step's own indices, 0 to 63999, in one codebook."""

    sample_rate = SAMPLE_RATE
    n_codebooks = 1
    sings = True
    code_space = CODE_SPACE
    wording = PROSE

    def __init__(
        self,
        name: str,
        variant: str,
        stages: Stages,
        vocabulary: Vocabulary,
        silence: Silence,
        sketcher: Callable[[], Model],
    ) -> None:
        self.name, self.variant, self.defaults = name, variant, defaults_for(variant)
        self.stages, self.vocabulary, self.silence = stages, vocabulary, silence
        self.reads_layouts = bool(vocabulary.layout_tokens)
        self._sketcher = sketcher
        self._working = WorkingBytes(stages.architecture, stages.placement.dtype.itemsize)
        self._last_conditions: tuple[Any, Tensor, list[Tensor]] | None = None

    @property
    def fingerprint(self) -> str:
        return self.stages.fingerprint

    def with_layout_tokens(self, layout_tokens: dict[str, int]) -> "AceStepModel":
        """For its prompts: they are those of an LM that has been given these tokens."""
        vocabulary = self.vocabulary.with_layout_tokens(layout_tokens)
        return AceStepModel(self.name, self.variant, self.stages, vocabulary, self.silence, self._sketcher)

    @contextmanager
    def plan_writer(self, text: Text, pick: Pick) -> Iterator[PlanWriter]:
        with ExitStack() as stack:
            decoder = stack.enter_context(
                closing(ConstrainedDecoder(self.stages, self._working, self.vocabulary, pick))
            )

            def open_sections(metadata: dict[PlanField, Any]) -> PlanWriter:
                if self.reads_layouts:
                    return LayoutWriter(decoder, self.vocabulary)
                writer = stack.enter_context(self._sketcher().plan_writer(text, pick))
                for field, value in metadata.items():
                    writer.choose(field, [value])
                return writer

            yield AcePlanWriter(decoder, prompts.checked(text, self.vocabulary), open_sections)

    def language_of(self, text: Text, layout: Layout) -> str:
        text, metadata = prompts.checked(text, self.vocabulary), Metadata.of(layout)
        with closing(ConstrainedDecoder(self.stages, self._working, self.vocabulary, _likeliest)) as decoder:
            earlier = prompts.as_yaml(caption=text.caption, **vars(replace(metadata, timesignature=None)))
            decoder.write(*prompts.before_metadata(text), earlier)
            return choose_language(decoder, text)

    def code_spans(self, layout: Layout) -> list[range]:
        starts = [round(section.start_s * CODES_PER_SECOND) for section in layout.sections]
        stops = [round(section.end_s * CODES_PER_SECOND) for section in layout.sections[:-1]]
        last = max(math.ceil(layout.duration_s * CODES_PER_SECOND - 1e-6), 1)  # 12.2 * 5 is not quite 61
        limits = [*starts[1:], last]
        return [range(a, min(b, limit)) for a, b, limit in zip(starts, [*stops, last], limits, strict=True)]

    def reuse_keys(self, section: Section) -> tuple[Hashable, ...]:
        return ((frozenset(section.roles), section.prompt.strip(), tuple(section.lyrics.split())),)

    def rest_codes(self) -> Tensor:
        return torch.tensor([SILENCE_CODE])

    def takes_per_batch(self, layout: SettledLayout, guided: bool) -> int:
        n_lyrics = len(self.vocabulary.encode(f"{PROSE.tag(each)}\n{each.lyrics}\n\n" for each in layout.sections))
        n_prompt = max(USUAL_PROMPT_TOKENS, n_lyrics + _TOKENS_BESIDE_LYRICS) + len(self._layout_ids(layout))
        n_tokens = n_prompt + self.code_spans(layout)[-1].stop
        room = self.stages.room_bytes("lm")
        fitting = (n for n in range(1, MAX_TAKES_PER_BATCH + 1) if self._working.lm(n * (1 + guided), n_tokens) <= room)
        return max(fitting, default=1)

    def lm_prompt(self, text: Text, layout: Layout) -> list[int]:
        """The token ids that precede the first code."""
        pieces = prompts.before_codes(prompts.checked(text, self.vocabulary), Metadata.of(layout))
        return self.vocabulary.encode(pieces) + self._layout_ids(layout)

    @contextmanager
    def code_decoder(self, layout: SettledLayout, n_takes: int, guided: bool) -> Iterator[CodeDecoder]:
        negative = self.vocabulary.encode(prompts.NEGATIVE_PROMPT) if guided else None
        n_codes = self.code_spans(layout)[-1].stop
        decoder = AceCodeDecoder(
            self.stages, self._working, lambda text: self.lm_prompt(text, layout), negative, n_takes, n_codes
        )
        with closing(decoder):
            yield decoder

    def denoiser(
        self, text: Text, layout: SettledLayout, codes: Tensor, branches: Sequence[Branch], timbre: Tensor | None
    ) -> AbstractContextManager[Denoiser]:
        text, context = prompts.checked(text, self.vocabulary), context_of(self.detokenize(codes))
        return self._denoiser(prompts.CODES_INSTRUCTION, context, text, layout, branches, timbre)

    def denoiser_without_codes(
        self, text: Text, layout: SettledLayout, n_frames: int, branches: Sequence[Branch], timbre: Tensor | None
    ) -> AbstractContextManager[Denoiser]:
        text, context = prompts.checked(text, self.vocabulary), context_of(self.silence.frames(n_frames))
        return self._denoiser(prompts.TEXT_INSTRUCTION, context, text, layout, branches, timbre)

    def latent_frames(self, layout: Layout, start_s: float, end_s: float) -> range:
        rate, n_frames = CODES_PER_SECOND * FRAMES_PER_CODE, self.code_spans(layout)[-1].stop * FRAMES_PER_CODE
        is_end = end_s > layout.duration_s - 1 / rate
        return range(int(start_s * rate + 1e-6), n_frames if is_end else math.ceil(end_s * rate - 1e-6))

    def repaint_denoiser(
        self,
        text: Text,
        layout: SettledLayout,
        latents: Tensor,
        is_new: Tensor,
        branches: Sequence[Branch],
        timbre: Tensor | None,
    ) -> AbstractContextManager[Denoiser]:
        text = prompts.checked(text, self.vocabulary)
        context = context_of(torch.where(is_new, self.silence.frames(len(latents)), latents), is_new)
        return self._denoiser(prompts.REPAINT_INSTRUCTION, context, text, layout, branches, timbre)

    def stem_names(self, layout: SettledLayout, may_be_sung: bool) -> list[str]:
        if self.variant != "base":
            raise MusicLayoutError(
                f"{self.name} was not trained to extract stems. Use ace-step-1.5-base or ace-step-1.5-xl-base, "
                "whichever model made the take."
            )
        return tracks_of(layout, may_be_sung)

    def stem_denoiser(
        self, name: str, layout: SettledLayout, mix: Tensor, branches: Sequence[Branch]
    ) -> AbstractContextManager[Denoiser]:
        # The track's name is the whole caption, as in upstream's app: under the song's, the mix is said to come back.
        instruction = prompts.EXTRACT_INSTRUCTION.format(name.upper())
        return self._denoiser(instruction, context_of(mix), Text(name), layout, branches, None)

    def _denoiser(
        self,
        instruction: str,
        context: Tensor,
        text: Text,
        layout: SettledLayout,
        branches: Sequence[Branch],
        timbre: Tensor | None,
    ) -> AbstractContextManager[Denoiser]:
        captions = {Branch.CODES_LYRICS: "", Branch.CODES_LYRICS_CAPTION: text.caption}
        captions = {branch: captions[branch] for branch in branches if branch in captions}
        wanted = list(captions.values())
        encoded = self.encode_conditions(wanted, text, layout, timbre, instruction) if wanted else []
        conditions = dict(zip(captions, encoded, strict=True))
        null, empty = self.null_condition(), context_of(self.silence.frames(len(context)))
        contexts = [empty if branch is Branch.UNCONDITIONAL else context for branch in branches]
        sequences = [conditions.get(branch, null) for branch in branches]
        return closing(AceDenoiser(self.stages, self._working, contexts, sequences, self.silence))

    def excerpts(self, layout: SettledLayout, changed: Sequence[range]) -> list[Excerpt]:
        return excerpts_around(layout, self.code_spans(layout), changed)

    def null_condition(self) -> Tensor:
        # Upstream repeats the null embedding to the sequence's length. Attention to equal keys is attention to one.
        return self.stages.network("conditions").null_condition_emb[0].to("cpu", self.stages.placement.dtype)

    @torch.no_grad()
    def detokenize(self, codes: Tensor) -> Tensor:
        """The DiT's float32 source [5 frames, 64] for `codes` [frames, 1]."""
        if codes.ndim != 2 or codes.shape[1] != 1 or not len(codes) or codes.min() < 0 or codes.max() >= N_CODES:
            raise MusicLayoutError(
                f"These codes, of shape {list(codes.shape)}, are not ACE-Step's. Accepted: one number from 0 to "
                f"{N_CODES - 1} for each frame."
            )
        placement = self.stages.placement
        detokenizer = self.stages.ready("detokenizer", self._working.codes())
        distinct, places = codes[:, 0].cpu().unique(return_inverse=True)  # a repeated section is decoded once
        pieces = [
            detokenizer(part.to(placement.device), placement.dtype).cpu() for part in distinct.split(CODES_AT_ONCE)
        ]
        return torch.cat(pieces).float().unflatten(0, (-1, FRAMES_PER_CODE))[places].flatten(0, 1)

    @torch.no_grad()
    def encode_conditions(
        self,
        captions: list[str],
        text: Text,
        layout: Layout,
        timbre: Tensor | None,
        instruction: str = prompts.CODES_INSTRUCTION,
    ) -> list[Tensor]:
        """The DiT's condition sequence under each caption. The last result is kept, since all takes share it."""
        metadata = Metadata.of(layout)
        caption_ids = [self.vocabulary.encode(prompts.dit_caption(words, metadata, instruction)) for words in captions]
        lyric_ids = self.vocabulary.encode(prompts.dit_lyrics(text))
        timbre = self.silence.frames(TIMBRE_FRAMES) if timbre is None else timbre.cpu().float()
        last = self._last_conditions
        if last is not None and last[0] == (caption_ids, lyric_ids) and torch.equal(last[1], timbre):
            return last[2]

        activations = self.stages.activations
        qwen = self.stages.ready("text_encoder", self._working.text_encoder(max(map(len, caption_ids))))
        texts = [qwen(qwen.embed([ids], activations))[0] for ids in caption_ids]
        lyrics = qwen.embed(lyric_ids, activations)  # lyrics use only the embedding table
        encoder = self.stages.ready("conditions", self._working.conditions(len(lyric_ids)))
        conditions = [sequence.cpu() for sequence in encoder(texts, lyrics, timbre.to(activations))]
        self._last_conditions = ((caption_ids, lyric_ids), timbre.clone(), conditions)
        return conditions

    def decode(self, latents: Tensor, layout: SettledLayout, progress: Progress) -> Tensor:
        return self.decode_spans(latents, layout, [range(len(latents) * SAMPLES_PER_FRAME)], progress)

    def decode_spans(
        self, latents: Tensor, layout: SettledLayout, spans: Sequence[range], progress: Progress
    ) -> Tensor:
        wanted = [range(span.start // SAMPLES_PER_FRAME, math.ceil(span.stop / SAMPLES_PER_FRAME)) for span in spans]
        waveform = torch.zeros(2, len(latents), SAMPLES_PER_FRAME)
        run_vae(self.stages, "vae_decoder", latents.T, waveform, wanted, progress)
        return waveform.flatten(1)

    def encode_latents(self, waveform: Tensor, progress: Progress = no_progress) -> Tensor:
        """The posterior's mean [frames, 64] of 48 kHz stereo that is a whole number of frames long."""
        n_frames = waveform.shape[1] // SAMPLES_PER_FRAME
        posterior = torch.empty(2 * LATENT_CHANNELS, n_frames, 1)
        run_vae(
            self.stages,
            "vae_encoder",
            waveform,
            posterior,
            [range(n_frames)],
            lambda _, done, total: progress("encode", done, total),
        )
        return posterior[:LATENT_CHANNELS, :, 0].T

    def encode_timbre(self, waveform: Tensor, sample_rate: int) -> Tensor:
        return self.encode_latents(timbre_excerpt(waveform, sample_rate))

    def guide_model(self) -> Model:
        return self._sketcher()

    def latents_of(
        self, waveform: Tensor, sample_rate: int, layout: Layout, progress: Progress = no_progress
    ) -> Tensor:
        require_audio(waveform, "audio")
        n_frames = self.code_spans(layout)[-1].stop * FRAMES_PER_CODE
        if (seconds := waveform.shape[1] / sample_rate) < layout.duration_s - 1 / CODES_PER_SECOND:
            raise MusicLayoutError(f"The audio is {seconds:g} s long, but the layout is {layout.duration_s:g} s.")
        return self.encode_latents(as_vae_input(waveform, sample_rate, n_frames), progress)

    @torch.no_grad()
    def codes_of(self, latents: Tensor) -> Tensor:
        tokenizer = self.stages.ready("tokenizer", self._working.codes())
        pieces = latents.split(CODES_AT_ONCE * FRAMES_PER_CODE)
        return torch.cat([tokenizer(piece.to(self.stages.activations)).cpu() for piece in pieces])[:, None]

    def tokenize(self, waveform: Tensor, sample_rate: int, layout: SettledLayout) -> Tensor:
        return self.codes_of(self.latents_of(waveform, sample_rate, layout))

    def _layout_ids(self, layout: Layout) -> list[int]:
        return (
            self.vocabulary.encode(self.vocabulary.layout_pieces(to_layout_block(layout))) if self.reads_layouts else []
        )
