"""How fast layouts are extracted from a folder of MIDI files: `python benchmarks/extraction.py FOLDER`."""

import argparse
import tempfile
import time
from pathlib import Path

from musiclayout.cli import main as musiclayout
from musiclayout.midi.extraction import extract_file
from musiclayout.midi.reading import find_midi_files

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    paths = find_midi_files(folder)
    with tempfile.TemporaryDirectory() as output:
        started = time.perf_counter()
        if status := musiclayout(["extract", str(folder), "-o", output]):
            raise SystemExit(status)
        wall_s = time.perf_counter() - started
    started = time.process_time()
    for path in paths:
        extract_file(path)
    cpu_s = time.process_time() - started
    print(f"{len(paths) / wall_s:.1f} files a second by the command, {len(paths) / cpu_s:.1f} a CPU-second")
