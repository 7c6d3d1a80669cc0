"""Whole-process time and peak memory of the command line on `mini`: the median of three runs. Linux only."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(sys.executable).with_name("musiclayout")
CASES = {
    "10 s song": ["generate", "upbeat pop", "--duration", "10", "-o", "short.wav"],
    "180 s song": ["generate", "upbeat pop", "--duration", "180", "-o", "song.wav"],
    "180 s song, orchestral": ["generate", "epic orchestral", "--duration", "180", "-o", "other.wav"],
    "180 s song, eight takes": ["generate", "upbeat pop", "--duration", "180", "--takes", "8", "-o", "take.wav"],
    "600 s song": ["generate", "upbeat pop", "--duration", "600", "-o", "long.wav"],
    "redo one section of 180 s": ["redo", "song.wav", "--sections", "s2", "-o", "new.wav"],
    "plan": ["plan", "upbeat pop", "--duration", "180", "-o", "layout.json"],
    "check": ["check", "layout.json"],
}


def run(arguments, folder):
    started = time.perf_counter()
    process = subprocess.Popen([PROGRAM, *arguments], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return time.perf_counter() - started, usage.ru_maxrss * 1024 / 1e9


if __name__ == "__main__":
    print(f"{len(os.sched_getaffinity(0))} cores\n| Work | Seconds | Peak GB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, arguments in CASES.items():
            seconds, gigabytes = zip(*(run(arguments, scratch) for _ in range(3)), strict=True)
            print(f"| {name} | {statistics.median(seconds):.1f} | {max(gigabytes):.2f} |", flush=True)
