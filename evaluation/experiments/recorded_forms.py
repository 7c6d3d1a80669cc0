"""The layout heard in a MIDI file's audio, against the one that is read from its notes.

Run it as `python -m musiclayout.evaluation.experiments.recorded_forms FOLDER...`.
"""

import argparse
from collections.abc import Sequence
from pathlib import Path

import mir_eval
import numpy as np
import torch

from ...audio.extraction import extract_audio
from ...layout import Layout, Section, parse_key
from ...midi.extraction import extract_layout
from ...midi.playing import play_song
from ...midi.reading import find_midi_files, read_midi
from ...midi.synthesis import SAMPLE_RATE, default_soundfont
from .tables import Table, Value


def agreement(read: Layout, heard: Layout) -> dict[str, Value]:
    """Families and labels are compared second by second, wherever both layouts have a section."""
    pairs = [(_section_at(read, second), _section_at(heard, second)) for second in range(int(read.duration_s))]
    own, found = zip(*((a, b) for a, b in pairs if a and b), strict=True)
    seconds = mir_eval.util.boundaries_to_intervals(np.arange(len(own) + 1))

    def pairwise_f(families: Sequence[object]) -> float:
        return mir_eval.segment.pairwise(seconds, [each.family for each in own], seconds, families, frame_size=1)[2]

    keys = [parse_key(layout.key) for layout in (read, heard) if layout.key]
    signatures = {(key.tonic + 3 * key.minor) % 12 for key in keys}
    return {
        "key": [read.key == heard.key],
        "or its relative": [len(keys) == 2 and len(signatures) == 1],
        "families F": pairwise_f([each.family for each in found]),
        "F of one family": pairwise_f(["one"] * len(own)),
        "same label": float(np.mean([a.label == b.label for a, b in zip(own, found, strict=True)])),
    }


def _section_at(layout: Layout, time_s: float) -> Section | None:
    return next((each for each in layout.sections if each.start_s <= time_s < each.end_s), None)


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description="Compare layouts from audio with those from its notes.")
    parser.add_argument("folders", type=Path, nargs="+", metavar="FOLDER", help="of MIDI files; each gets a row")
    table = Table("Layouts from audio that agree with those from notes")
    for folder in parser.parse_args(argv).folders:
        for path in find_midi_files(folder):
            song = read_midi(path)
            heard = extract_audio(torch.from_numpy(play_song(song, default_soundfont())), SAMPLE_RATE)
            table.add(folder.name, agreement(extract_layout(song, use_markers=False), heard))
    print(table.as_markdown())


if __name__ == "__main__":
    main()
