"""How well and how fast layouts are extracted from MIDI files.

    python benchmarks/extraction.py --sections FOLDER --corpus FOLDER

--sections holds NAME.mid and NAME.json. The JSON has "downbeats" in seconds, and "merged" with "boundaries" in seconds
and "labels". A copy of NAME.mid with true bars may stand in its subfolder "barred". By sorted name, the first, third,
fifth... pieces are the tuning half, and the others are held out. --corpus is any folder of MIDI files.
"""

import argparse
import json
import tempfile
import time
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import mir_eval
import numpy as np

from musiclayout.cli import main as musiclayout
from musiclayout.layout import parse_layout, read_layout, to_text
from musiclayout.midi.extraction import extract_layout
from musiclayout.midi.reading import find_midi_files, read_midi

HALVES = ("tuning", "held out")
TABLE_10 = (11.31, 2.28, 1.63, 225.34)


def scores(truth, intervals, families):
    """Boundary F at 0.5 s and at 3 s without the first and last boundary, and pairwise F of the families."""
    reference, intervals = mir_eval.util.boundaries_to_intervals(np.array(truth["boundaries"])), np.array(intervals)
    found = [mir_eval.segment.detection(reference, intervals, window=window, trim=True)[2] for window in (0.5, 3)]
    fitted = mir_eval.util.adjust_intervals(intervals, list(families), t_min=0, t_max=reference.max())
    return [*found, mir_eval.segment.pairwise(reference, truth["labels"], *fitted, frame_size=0.25)[2]]


def extracted(path, plain):
    sections = extract_layout(replace(read_midi(path), markers=()), plain=plain).sections
    return [(section.start_s, section.end_s) for section in sections], [section.family for section in sections]


def every_eight_bars(annotation):
    end_s = annotation["merged"]["boundaries"][-1]
    times_s = [0, *(time_s for time_s in annotation["downbeats"][8::8] if time_s < end_s), end_s]
    return mir_eval.util.boundaries_to_intervals(np.array(times_s)), ["one"] * (len(times_s) - 1)


def score_sections(folder, halves):
    results = defaultdict(lambda: defaultdict(list))
    for index, path in enumerate(sorted(folder.glob("*.json"))):
        if (half := HALVES[index % 2]) not in halves:
            continue
        annotation, original = json.loads(path.read_text()), path.with_suffix(".mid")
        barred = folder / "barred" / original.name
        files = {"barred": barred, "unbarred": original} if barred.exists() else {"markers": original}
        for kind, file in files.items():
            methods = {
                "ours": extracted(file, plain=False),
                "plain Algorithm 1": extracted(file, plain=True),
                "every 8 true bars": every_eight_bars(annotation),
            }
            for method, estimate in methods.items():
                row = scores(annotation["merged"], *estimate)
                for group in [kind] if kind == "unbarred" else ["barred and markers", kind]:
                    results[group, half][method].append(row)
    print("Boundary F at 0.5 s / at 3 s / pairwise F of families")
    for (group, half), methods in sorted(results.items()):
        cells = [f"{name} " + " / ".join(f"{x:.2f}" for x in np.mean(rows, 0)) for name, rows in methods.items()]
        print(f"{group:<19}{half:<9}{len(methods['ours']):>3} pieces  " + "   ".join(cells))


def statistics(layouts):
    def row(layout):
        recurring = sum(len(members) > 1 for members in layout.families.values())
        return len(layout.sections), len(layout.families), recurring, layout.duration_s

    return np.mean([row(layout) for layout in layouts], 0)


def measure_corpus(folder):
    paths = find_midi_files(folder)
    with tempfile.TemporaryDirectory() as output:
        started = time.perf_counter()
        musiclayout(["extract", str(folder), "-o", output])
        wall_s = time.perf_counter() - started
        layouts = [read_layout(path) for path in Path(output).iterdir()]
    for layout in layouts:
        parse_layout(to_text(layout))  # raises unless the paper's text of it is valid too
    started = time.process_time()
    for path in paths:
        extract_layout(read_midi(path))
    cpu_s = time.process_time() - started
    print(f"{len(layouts)} valid layouts from {len(paths)} files")
    print(f"{len(paths) / wall_s:.1f} files a second by the command, {len(paths) / cpu_s:.1f} a CPU-second")
    plain = [extract_layout(read_midi(path), plain=True) for path in paths]
    print(f"{'':<20}{'sections':>10}{'families':>10}{'recurring':>10}{'seconds':>10}")
    for name, row in (("ours", statistics(layouts)), ("plain Algorithm 1", statistics(plain)), ("Table 10", TABLE_10)):
        print(f"{name:<20}" + "".join(f"{value:>10.2f}" for value in row))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sections", type=Path, metavar="FOLDER")
    parser.add_argument("--corpus", type=Path, metavar="FOLDER")
    parser.add_argument("--tuning-only", action="store_true", help="do not look at the held-out half")
    arguments = parser.parse_args()
    if not (arguments.sections or arguments.corpus):
        parser.error("give --sections, --corpus or both")
    if arguments.sections:
        score_sections(arguments.sections, HALVES[:1] if arguments.tuning_only else HALVES)
    if arguments.corpus:
        measure_corpus(arguments.corpus)
