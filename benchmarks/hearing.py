"""Times `hear` on a recording repeated to 2 and to 20 minutes, and shows the memory that it adds. Linux only."""

import argparse
import time
from pathlib import Path

import torch

from musiclayout.audio.analysis import hear
from musiclayout.audio.files import read_audio


def memory_mb(name):
    return int(Path("/proc/self/status").read_text().partition(f"{name}:")[2].split()[0]) / 1024


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    samples, sample_rate = read_audio(parser.parse_args().recording)
    hear(torch.from_numpy(samples), sample_rate)
    for duration_s in (120, 1200):
        n_samples = duration_s * sample_rate
        waveform = torch.from_numpy(samples).repeat(1, n_samples // samples.shape[1] + 1)[:, :n_samples]
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        before_mb, cpu_s, wall_s = memory_mb("VmRSS"), time.process_time(), time.perf_counter()
        hear(waveform, sample_rate)
        cpu_s, wall_s = time.process_time() - cpu_s, time.perf_counter() - wall_s
        print(
            f"{duration_s} s: {duration_s / wall_s:.0f} times real time, {cpu_s:.2f} CPU seconds, "
            f"{memory_mb('VmHWM') - before_mb:.0f} MB more at the peak"
        )
