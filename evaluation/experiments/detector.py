"""The boundary detector on music unlike its training: other people's MIDI files, against their annotated sections."""

import torch

from ...audio.analysis import hear
from ...errors import MusicLayoutError
from ...midi.playing import play_song
from ...midi.reading import read_midi
from ...midi.synthesis import SAMPLE_RATE, default_soundfont
from ..segmentation import boundary_f
from .annotations import read_annotations
from .config import ExperimentConfig, numbered
from .tables import Table


def run(config: ExperimentConfig) -> list[Table]:
    if not config.sections:
        raise MusicLayoutError("The experiment detector needs --sections, a folder of annotated MIDI files.")
    table = Table("Boundaries found in the audio, by collection")
    for _, (path, annotation) in numbered(read_annotations(config.sections)[: config.n_pieces], "pieces"):
        waveform = torch.from_numpy(play_song(read_midi(path), default_soundfont()))
        *wanted_s, end_s = annotation.merged.boundaries
        found_s = hear(waveform, SAMPLE_RATE).starts_s
        table.add(annotation.source, boundary_f(wanted_s, found_s, end_s, count_ends=False))
    return [table]
