"""The boundary detector on music unlike its training: other people's MIDI files, against their annotated sections."""

import argparse
import json
from collections import defaultdict
from pathlib import Path

import torch
from tqdm import tqdm

from musiclayout.audio.analysis.features import analyse
from musiclayout.audio.analysis.sections import find_boundaries
from musiclayout.evaluation.segmentation import TOLERANCES_S, boundary_f
from musiclayout.evaluation.statistics import bootstrap
from musiclayout.midi.playing import play_song
from musiclayout.midi.reading import read_midi
from musiclayout.midi.synthesis import SAMPLE_RATE, default_soundfont


def scores(path):
    annotation, song = json.loads(path.read_text()), read_midi(path.with_suffix(".mid"))
    found_s = find_boundaries(analyse(torch.from_numpy(play_song(song, default_soundfont())), SAMPLE_RATE))
    *wanted_s, end_s = annotation["merged"]["boundaries"]
    return annotation["source"], boundary_f(wanted_s, found_s, end_s, count_ends=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as for the --sections of extraction.py")
    by_source = defaultdict(list)
    for source, each in map(scores, tqdm(sorted(parser.parse_args().folder.glob("*.json")))):
        by_source[source].append(each)
    for source, rows in by_source.items():
        print(
            f"{source}, {len(rows)} pieces:", *(f"{key} {bootstrap(row[key] for row in rows)}" for key in TOLERANCES_S)
        )
