"""A recording that holds no take, as the song of a command."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from ..audio.files import read_attachment, read_audio, read_audio_size
from ..audio.recording import Recording, check_extent
from ..errors import MusicLayoutError
from ..files import read_text
from ..generation import ComposeSettings, Take, take_from_audio
from ..generation.recordings import cannot_encode, check_recording, ends_with, heard_layout, to_the_end
from ..layout import Layout
from ..layout.region import named_sections
from ..layout.time import MAX_GENERATION_S
from ..models import family_of
from ..models.acestep.catalog import DEFAULT_NAME
from ..models.capabilities import EditsAudio
from ..models.interface import Model
from ..models.progress import Progress
from ..planning import Request, read_request
from .outputs import protect_inputs


def add_recording_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("a recording that holds no take (it needs ACE-Step)")
    group.add_argument("--lyrics", type=Path, metavar="FILE", help="all that is sung; without them, nothing new is")
    group.add_argument("--language", metavar="CODE", help="of the lyrics: en, zh, ja, ...; by default the LM chooses")


def holds_a_take(path: Path) -> bool:
    read_audio_size(path)  # which refuses what is not audio
    return read_attachment(path) is not None


def chosen_recording(arguments: Namespace, suggested_model: str) -> Recording:
    """The command's song, once its model is known to encode audio. None is assumed, since it would be downloaded."""
    path = arguments.song
    if not arguments.model:
        raise MusicLayoutError(
            f"{path} holds no take, so it counts as a recording. Name a model that can encode audio, such as "
            f"--model {suggested_model}. If MusicLayout made it, use the file as it was saved: editors drop the take."
        )
    if not issubclass(family_of(arguments.model).model_type(), EditsAudio):
        raise cannot_encode(arguments.model)
    check_extent(str(path), *read_audio_size(path)[1:], MAX_GENERATION_S)  # from the header
    samples, sample_rate = read_audio(path)
    recording = Recording(str(path), torch.from_numpy(samples), sample_rate)
    check_recording(recording)
    return recording


@dataclass(frozen=True)
class OwnAudio:
    """All that can be heard, read or refused before a model is loaded."""

    recording: Recording
    layout: Layout  # the one that it has
    edited: Layout | None
    request: Request
    language: str

    @classmethod
    def of(cls, arguments: Namespace, given: Layout | None) -> "OwnAudio":
        recording = chosen_recording(arguments, DEFAULT_NAME)
        protect_inputs(arguments)  # a take may be replaced by its redo, but this may be the user's only copy
        # Beside an edit, a prompt describes the music. Taken as a new style, it would replace all of the recording.
        describes = arguments.strength is None and (given or arguments.sections or arguments.append)
        lyrics = read_text(arguments.lyrics) if arguments.lyrics else ""
        request = read_request(arguments.prompt if describes else "", lyrics=lyrics)
        recording, layout, edited = _layouts(recording, given, bool(arguments.sections or arguments.append))
        if not arguments.append:
            named_sections(edited or layout, arguments.sections)
        return cls(recording, layout, edited, request, arguments.language or ComposeSettings.language)

    def take(self, model: Model, progress: Progress) -> Take:
        return take_from_audio(
            model, self.recording, self.request, self.layout, language=self.language, progress=progress
        )


def _layouts(
    recording: Recording, given: Layout | None, has_other_edits: bool
) -> tuple[Recording, Layout, Layout | None]:
    """The recording, its layout, and the edit of that. If other options say what to change, `given` is no edit."""
    if given is None:
        return recording, heard_layout(recording), None
    if ends_with(recording, given):
        return (
            (recording, given, None)
            if has_other_edits
            else (recording, heard_layout(recording), to_the_end(recording, given))
        )
    heard = heard_layout(recording)  # silence after its last section is not in the layout that the user edited
    n_samples = round(heard.duration_s * recording.sample_rate)
    return replace(recording, waveform=recording.waveform[:, :n_samples]), heard, given
