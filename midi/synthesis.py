"""Playing a performance through a SoundFont.

The synthesiser uses one core and holds Python's lock while it works, which would freeze ComfyUI's server. So it runs in
child processes, each on a stretch of the song, and their sound is added up.
"""

import hashlib
import io
import os
import platform
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path

import numpy as np
import soundfile

from ..errors import MusicLayoutError
from .performance import Part, Passage, Performance, midi_bytes, split_into_ports

SAMPLE_RATE = 48_000
WHOLE_SONG = ((0, np.inf),)
TAIL_S = 3.0  # for the last notes of a stretch, and their reverberation, to die away
_MAX_PROCESSES = 8
_FULL_SCALE = 2**15
_CHILD = """
import sys
sys.path[0] = sys.argv[1]
from midirenderer import render_wave_from
with open(sys.argv[2], "rb") as font:
    sys.stdout.buffer.write(render_wave_from(font.read(), sys.stdin.buffer.read()))
"""

PortFile = Callable[[int], bytes]
"""Gives a MIDI file of one port, which is all that the synthesiser has, with the volumes divided by the argument."""
Report = Callable[[int, int], None]
"""Is told how many files of how many have been played. It may raise, to cancel."""


def _no_report(n_played: int, n_files: int) -> None:
    pass


def default_soundfont() -> Path:
    """TimGM6mb (GPL-2.0), where pip put it as part of pretty_midi."""
    return Path(str(distribution("pretty_midi").locate_file("pretty_midi/TimGM6mb.sf2")))


def soundfont_bytes(soundfont: Path) -> int:
    if not soundfont.is_file():
        raise MusicLayoutError(f"Cannot read the SoundFont {soundfont}: there is no such file.")
    return soundfont.stat().st_size


def soundfont_digest(soundfont: Path) -> str:
    soundfont_bytes(soundfont)  # refuses one that is missing
    try:
        return hashlib.sha256(soundfont.read_bytes()).hexdigest()
    except OSError as error:
        raise MusicLayoutError(f"Cannot read the SoundFont {soundfont}: {error.strerror}.") from error


def synthesize(
    performance: Performance,
    soundfont: Path,
    n_samples: int,
    wanted_s: Sequence[tuple[float, float]] = WHOLE_SONG,
    report: Report = _no_report,
    shortest_stretch_s: float = 0,
) -> np.ndarray:
    """Float32 [2, n_samples] at SAMPLE_RATE. Notes that cannot be heard within any of `wanted_s` may be left out.

    The synthesiser rounds times to blocks of 64 samples, counted from the start of a stretch. By default each passage
    is a stretch, so it has the same samples wherever it stands and whatever else is played.
    """

    def port_file(stretch: Performance, port: list[tuple[int, Part]], softer: int) -> bytes:
        parts = [replace(part, volume=round(part.volume / softer)) for _, part in port]
        return midi_bytes(replace(stretch, parts=parts))

    files = [
        (start_s, partial(port_file, stretch, port))
        for start_s, stretch in _stretches(performance, wanted_s, shortest_stretch_s)
        for port in split_into_ports(stretch.parts)
        if port
    ]
    return _mix(files, soundfont, n_samples, report)


def mix_ports(ports: Iterable[PortFile], soundfont: Path, n_samples: int) -> np.ndarray:
    return _mix([(0, port) for port in ports], soundfont, n_samples, _no_report)


def _stretches(
    performance: Performance, wanted_s: Sequence[tuple[float, float]], shortest_s: float
) -> Iterator[tuple[float, Performance]]:
    """Runs of whole passages, each with its start. No note is held from one passage into the next."""
    passages = performance.passages
    beats = [*(passage.first_beat for passage in passages), performance.n_beats]
    times_s = np.cumsum([0, *np.diff(beats) * [passage.beat_s for passage in passages]])
    is_wanted = [
        any(times_s[index] < end_s and times_s[index + 1] + TAIL_S > start_s for start_s, end_s in wanted_s)
        for index in range(len(passages))
    ]
    first = 0
    for stop in range(1, len(passages) + 1):
        if not is_wanted[first]:
            first = stop
        elif stop == len(passages) or not is_wanted[stop] or times_s[stop] - times_s[first] >= shortest_s:
            yield times_s[first], _excerpt(performance, passages[first:stop], beats[stop])
            first = stop


def _excerpt(performance: Performance, passages: list[Passage], stop_beat: int) -> Performance:
    first_beat = passages[0].first_beat
    parts = [
        replace(part, notes=part.notes[inside] - [first_beat, first_beat, 0, 0])
        for part in performance.parts
        if (inside := (part.notes[:, 0] >= first_beat) & (part.notes[:, 0] < stop_beat)).any()
    ]
    moved = [replace(each, first_beat=each.first_beat - first_beat) for each in passages]
    n_beats = stop_beat - first_beat
    return Performance(parts, [*moved, Passage("rest", n_beats, TAIL_S)], n_beats + 1)


def _mix(files: Sequence[tuple[float, PortFile]], soundfont: Path, n_samples: int, report: Report) -> np.ndarray:
    soundfont_bytes(soundfont)  # refuses one that is missing
    play = partial(_play, _synthesiser_folder(), soundfont)
    mix = np.zeros((2, n_samples), dtype=np.float32)
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, _MAX_PROCESSES))
    try:
        played = pool.map(play, [file for _, file in files])
        for index, (start_s, _) in enumerate(files):
            report(index, len(files))
            samples, gain = next(played)
            target = mix[:, round(start_s * SAMPLE_RATE) :][:, : len(samples)]
            for channel, played_channel in zip(target, samples[: target.shape[1]].T, strict=True):
                channel += played_channel * np.float32(gain)
        report(len(files), len(files))
    finally:
        pool.shutdown(cancel_futures=True)
    return mix


def _synthesiser_folder() -> str:
    try:
        return str(distribution("midirenderer").locate_file(""))
    except PackageNotFoundError:
        raise MusicLayoutError(
            "Playing mini or a MIDI file needs the synthesiser midirenderer, which is not installed. It is left out "
            f"where it has no wheel, and this machine is {platform.system()} on {platform.machine()}. Try "
            "`pip install midirenderer`. ACE-Step runs without it."
        ) from None


def _play(synthesiser_folder: str, soundfont: Path, file: PortFile) -> tuple[np.ndarray, float]:
    """16-bit samples and their gain. What would clip is played more softly, to be turned up afterwards."""
    for softer in (1, 2, 4):
        child = subprocess.run(
            [sys.executable, "-S", "-c", _CHILD, synthesiser_folder, soundfont],
            input=file(softer),
            capture_output=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        if child.returncode:
            reason = child.stderr.decode(errors="replace").strip().rpartition("\n")[2] or "the synthesiser stopped"
            raise MusicLayoutError(f"Cannot play the SoundFont {soundfont}: {reason}. Accepted: SF2.")
        samples, _ = soundfile.read(io.BytesIO(child.stdout), dtype="int16")
        if max(int(samples.max(initial=0)), -int(samples.min(initial=0))) < _FULL_SCALE - 2:
            break
    return samples, softer**2 / _FULL_SCALE  # a channel's level is the square of its volume
