"""Fail if four times the input, up to a stated limit, takes much more than four times the time or memory.

python -m scripts.check_growth

Each measurement is a forked process, so this needs Linux.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial

import torch

from musiclayout.errors import MusicLayoutError
from musiclayout.generation import compose, load_model, plan, render
from musiclayout.layout import parse_layout, to_json, to_text
from musiclayout.midi.extraction import extract_layout
from musiclayout.midi.reading import parse_midi
from musiclayout.planning import read_request
from musiclayout.planning.prompt.lyrics import parse_lyrics
from tests.midi.files import band, chunk, midi
from tests.songs import FULL, SHORT, section, song

MAX_RATIO = 8
FLOOR_S, FLOOR_MB = 0.1, 20  # anything less is noise


def sections(n_sections: int, length_s: float, **fields: str):
    starts = (length_s * n for n in range(n_sections))
    return song(*(section(f"s{n}", at, at + length_s, "verse", FULL, **fields) for n, at in enumerate(starts)))


def repeated(read: Callable[[str], object], text: str, n_characters: int) -> Callable[[int], Callable[[], object]]:
    return lambda quarters: partial(read, text * (n_characters * quarters // 4 // len(text)))


def dense_midi(quarters: int) -> bytes:
    notes = b"".join(bytes([n % 2, 36 + n % 50, 90, 0, 36 + n % 50, 0]) for n in range(1000))
    return midi(chunk(b"MTrk", b"\x00\x90\x3c\x00" + notes * (660 * quarters)))


# Each takes the size in quarters of its limit, and returns the work.
CASES = {
    "JSON, 256 sections in 1 MB": lambda q: partial(parse_layout, to_json(sections(64 * q, 14, lyrics="la " * 1200))),
    "text, 256 sections": lambda q: partial(parse_layout, to_text(sections(64 * q, 14, family="a"))),
    "1 MB of open tags": repeated(parse_layout, "<think>", 1_000_000),
    "lyrics, 1 MB of lines": repeated(parse_lyrics, "la la\n", 1_000_000),
    "lyrics, 1 MB of directions": repeated(parse_lyrics, "la\n[softly]\n", 1_000_000),
    **{
        f"prompt, 50,000 characters of {text!r}": repeated(read_request, text, 50_000)
        for text in ("piano, ", "no drums until the chorus ", "intro ", "drop at 0:30 ", "1:00 ", "no ", "piano intro ")
    },
    "MIDI, an hour": lambda q: partial(lambda data: extract_layout(parse_midi(data)), midi(band("AB" * 27 * q))),
    "MIDI, 16 MB": lambda q: partial(lambda data: extract_layout(parse_midi(data)), dense_midi(q)),
    "plan, 600 s": lambda q: partial(plan, load_model(), "pop at 120 bpm", duration_s=150 * q),
    "song, 600 s": lambda q: partial(lambda m: render(m, *compose(m, "pop", sections(10 * q, 15))), load_model()),
    "codes, 64 takes": lambda q: partial(compose, load_model(), "pop", SHORT, takes=16 * q),
}


def measure(name: str, quarters: int) -> tuple[float, float]:
    """Processor seconds, and the megabytes by which the peak rises."""
    work = CASES[name](quarters)
    peak_kb, started = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    with suppress(MusicLayoutError):
        work()
    return time.process_time() - started, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - peak_kb) / 1e3


def main() -> int:
    torch.set_num_threads(1)
    read_request("no drums until the chorus, drop at 0:30")  # compiles the patterns
    n_failed = 0
    for name in CASES:
        results = []
        for quarters in (1, 4):
            with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
                results.append(pool.submit(measure, name, quarters).result())
        (small_s, small_mb), (large_s, large_mb) = results
        is_fine = large_s < MAX_RATIO * max(small_s, FLOOR_S) and large_mb < MAX_RATIO * max(small_mb, FLOOR_MB)
        n_failed += not is_fine
        figures = f"{small_s:.2f} to {large_s:.2f} s, {small_mb:.0f} to {large_mb:.0f} MB"
        print(f"{'ok' if is_fine else 'TOO STEEP'}: {name}: {figures}", flush=True)
    return n_failed


if __name__ == "__main__":
    sys.exit(main())
