"""A recording that holds no take, as the song of `redo`."""

from argparse import ArgumentParser, Namespace
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from ..audio.files import read_audio, read_audio_size
from ..audio.recording import Recording, check_extent
from ..errors import MusicLayoutError
from ..files import read_text
from ..generation import Take, take_from_audio
from ..generation.recordings import cannot_encode, check_recording, ends_with, heard_layout, to_the_end
from ..layout import Layout
from ..layout.time import MAX_GENERATION_S
from ..models import family_of
from ..models.acestep.catalog import DEFAULT_NAME
from ..models.capabilities import EditsAudio
from ..models.interface import Model
from ..models.progress import Progress
from ..planning import Request, read_request


def add_recording_arguments(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("a recording that holds no take (it needs ACE-Step)")
    group.add_argument("--lyrics", type=Path, metavar="FILE", help="all that is sung; without them, nothing new is")
    group.add_argument("--language", metavar="CODE", help="of the lyrics: en, zh, ja, ...; by default the LM chooses")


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
        if not arguments.model:
            raise MusicLayoutError(
                f"{arguments.song} holds no take, so it is redone as any recording is. Name a model that can encode "
                f"audio, such as --model {DEFAULT_NAME}. If MusicLayout made it, the file as it was saved needs none."
            )
        if not issubclass(family_of(arguments.model).model_type(), EditsAudio):
            raise cannot_encode(arguments.model)
        check_extent(str(arguments.song), *read_audio_size(arguments.song)[1:], MAX_GENERATION_S)  # from the header
        samples, sample_rate = read_audio(arguments.song)
        recording = Recording(str(arguments.song), torch.from_numpy(samples), sample_rate)
        check_recording(recording)
        # Beside an edit, a prompt describes the music. Taken as a new style, it would replace all of the recording.
        describes = arguments.strength is None and (given or arguments.sections or arguments.append)
        lyrics = read_text(arguments.lyrics) if arguments.lyrics else ""
        request, language = (
            read_request(arguments.prompt if describes else "", lyrics=lyrics),
            arguments.language or "unknown",
        )
        keeps_length = given is None or ends_with(recording, given)
        if given and keeps_length and (arguments.sections or arguments.append):
            return cls(recording, given, None, request, language)
        heard = heard_layout(recording)
        if keeps_length:
            return cls(recording, heard, given and to_the_end(recording, given), request, language)
        # Silence after the last section is not in the layout that the user edited.
        cut = replace(recording, waveform=recording.waveform[:, : round(heard.duration_s * sample_rate)])
        return cls(cut, heard, given, request, language)

    def take(self, model: Model, progress: Progress) -> Take:
        return take_from_audio(
            model, self.recording, self.request, self.layout, language=self.language, progress=progress
        )
