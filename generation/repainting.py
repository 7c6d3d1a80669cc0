"""Redoing a recording. New music comes from the repaint task, which hears the audio around it, so no LM runs."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from ..audio.editing.splice import Clip, Splice, spans_of
from ..errors import MusicLayoutError
from ..layout import Layout
from ..models.interface import Model, Text
from ..models.progress import Progress
from .denoising import render_latents, require_finite, with_defaults
from .flow_matching import Kept, sample, schedule
from .guidance import Guidance
from .recordings import audio_editor
from .revision import Revision
from .settings import RenderSettings, derive_seed
from .steering import describing, song_text
from .take import Codes, Take

Span = tuple[float, float]  # seconds
_SHORTEST_SPAN_S = 0.02  # less is the rounding of a time


class Repainting:
    """The music that a revision keeps, in its new place and encoded once for all versions.

    It starts from the samples, so any checkpoint will do, and nothing has to move by a whole number of codes.
    """

    def __init__(self, model: Model, take: Take, revision: Revision, progress: Progress) -> None:
        self._model, self._editor, self._progress = model, audio_editor(model), progress
        if revision.renewed:
            raise MusicLayoutError("One part of a recording cannot be redone alone. Name only sections.")
        layout, rate = revision.new, take.sample_rate
        # A section that only changes its length keeps its samples: a cover would replace the user's own sound.
        self._rearranged = revision.with_other_roles
        covered = [each for each in revision.sources if each in revision.recaptioned or each.id in self._rearranged]
        clips = replace(revision, kept=revision.sources.keys() - covered).clips()
        self.splice = Splice(take.waveform, rate, clips, layout.duration_s, False) if clips else None
        audio, self._open = _laid_out(take, layout, replace(revision, kept=revision.sources).clips())
        self._covered = [(section.start_s, section.end_s) for section in covered]
        latents = self._editor.latents_of(audio, rate, layout, progress)
        codes = replace(
            take.codes, conditions=revision.conditions, layout=layout, indices=self._editor.codes_of(latents)
        )
        codes = replace(codes, model_name=model.name, fingerprint=model.fingerprint)
        settings = take.settings
        if not model.has_fingerprint(take.fingerprint):  # another checkpoint's steps and guidance give noise
            settings = with_defaults(model, RenderSettings(seed=settings.seed, strength=settings.strength))
        self.take = replace(
            take, codes=codes, settings=settings, latents=latents, gain=1.0, model_name=model.name, conformed_to=None
        )

    def version(self, seed: int) -> tuple[Codes, Tensor]:
        """Its codes and latents. The open spans are filled one at a time, as in training."""
        take = self.take
        codes, latents = replace(take.codes, redo_seeds=(*take.codes.redo_seeds, seed)), take.latents
        if self._covered:
            kept = Kept(latents, ~self._within(self._covered))
            latents = render_latents(
                self._model, codes, take.settings, self._progress, kept, described=self._rearranged
            )
        for span in self._open:
            latents = self._repainted(codes, latents, span)
        is_new = self._within(self._open).view(len(codes.indices), -1).any(1, keepdim=True)
        return replace(codes, indices=torch.where(is_new, self._editor.codes_of(latents), codes.indices)), latents

    def _repainted(self, codes: Codes, latents: Tensor, span: Span) -> Tensor:
        settings, is_new, text = self.take.settings, self._within([span]), self._text(codes, span)
        guidance = Guidance(settings.guidance, self._model.defaults.projected_guidance)
        seed, times = derive_seed("repaint", settings.seed, *codes.redo_seeds), schedule(settings.steps, settings.shift)
        timbre = codes.conditions.timbre
        with self._editor.repaint_denoiser(text, codes.layout, latents, is_new, guidance.branches, timbre) as denoiser:
            latents = sample(denoiser, guidance, times, seed, self._progress, Kept(latents, ~is_new))
        require_finite(latents, self._model, "latents")
        return latents

    def _within(self, spans: Sequence[Span]) -> Tensor:
        """Bool [latent frames, 1]."""
        inside = torch.zeros(len(self.take.latents), 1, dtype=torch.bool)
        for frames in (self._editor.latent_frames(self.take.codes.layout, *span) for span in spans):
            inside[frames.start : frames.stop] = True
        return inside

    def _text(self, codes: Codes, span: Span) -> Text:
        model, steering, (start_s, end_s) = self._model, codes.settings.steering, span
        inside = [
            section
            for section in codes.layout.sections
            if min(section.end_s, end_s) - max(section.start_s, start_s) > _SHORTEST_SPAN_S
        ]
        song = song_text(codes.conditions, codes.layout, steering, model.wording)
        return describing(song, inside, steering, model.wording)


def _laid_out(take: Take, layout: Layout, clips: Sequence[Clip]) -> tuple[Tensor, list[Span]]:
    """Audio with the clips in their places and new rests silent, and the spans of sections that no clip fills."""
    rate = take.sample_rate
    is_open = torch.zeros(round(layout.duration_s * rate), dtype=torch.bool)
    for section in layout.sections:
        is_open[round(section.start_s * rate) : round(section.end_s * rate)] = True
    # What is to be replaced stays for now: the encoder hears a little past a join, and silence there is an ending.
    audio = functional.pad(take.waveform, (0, len(is_open) - take.waveform.shape[1])) * is_open
    for clip in clips:
        start, shift = round(clip.start_s * rate), round(clip.moved_s * rate)
        piece = take.waveform[:, max(start - shift, 0) : round(clip.end_s * rate) - shift][:, : len(is_open) - start]
        audio[:, start : start + piece.shape[1]] = piece
        is_open[start : start + piece.shape[1]] = False
    spans = [span for span in spans_of(is_open.numpy()) if len(span) > _SHORTEST_SPAN_S * rate]
    return audio, [(span.start / rate, span.stop / rate) for span in spans]
