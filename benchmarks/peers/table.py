"""From the measurements to the rows of the table."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property

import workload
from clock import WARM_UP_CODES
from floor import Floor
from workload import N_TAKES

DIT_STEPS = 8
PEERS = ("ComfyUI", "transformers", "diffusers")
_FADES_S = 0.6  # Redo also decodes these, in the audio on either side


@dataclass(frozen=True)
class Time:
    """Seconds, or NaN for what was not measured, which spreads to whatever is composed from it."""

    seconds: float = math.nan
    peak_bytes: int = 0
    is_composed: bool = False

    def __add__(self, other):
        return Time(
            self.seconds + other.seconds, max(self.peak_bytes, other.peak_bytes), self.is_composed or other.is_composed
        )

    def __mul__(self, factor):
        return Time(self.seconds * factor, self.peak_bytes, is_composed=True)

    def __bool__(self):
        return not math.isnan(self.seconds)

    def each_of(self, count):
        return Time(self.seconds / count, self.peak_bytes)


class Table:
    def __init__(self, job, folder):
        self.job = job
        lines = (folder / "results.jsonl").read_text().splitlines()
        self._results = {key: (value, peak_bytes) for key, value, peak_bytes in map(json.loads, lines)}
        item_bytes = 4 if job.dtype == "float32" else 2
        self.floor = Floor(workload.architecture(job.size), item_bytes, self.value("flops"), self.value("bytes per s"))

    def value(self, key):
        return self._results.get(key, (math.nan,))[0]

    def time(self, key):
        return Time(*self._results.get(key, ()))

    @cached_property
    def transformers_settings(self):
        """Fastest first."""
        return sorted((key for key in self._results if key.startswith("transformers step")), key=self.value)

    def lines(self):
        yield f"| Work | Ours | {' | '.join(PEERS)} | Floor | Against the fastest peer | Share of the floor's speed |"
        yield "|---" * (len(PEERS) + 5) + "|"
        for row in self.job.rows:
            yield from getattr(self, f"_{row}_rows")()
        yield ""
        yield from self._notes()

    def _lm_rows(self):
        steps = self._peer_steps()
        yield _row("LM, one take, mid-song", self.time("ours step"), steps, self._step_floor(1), _rate)
        yield _row(
            "LM, one take, the whole song with its prefills",
            self._our_codes(),
            self._peer_codes(),
            self._codes_floor(1),
        )

    def _int8_rows(self):
        yield _row(
            "LM, one take, mid-song, 8-bit weights",
            self.time("ours int8 step"),
            self._peer_steps(),
            self._step_floor(1, 1),
            _rate,
        )

    def _takes_rows(self):
        step, native = (
            self.time("ours batch step").each_of(self.value("ours batch size")),
            self._peer_codes()["ComfyUI"],
        )
        yield _row(
            f"LM, {N_TAKES} takes, mid-song",
            step,
            {"ComfyUI": self.time("ComfyUI step")},
            self._step_floor(N_TAKES) / N_TAKES,
            _rate,
        )
        yield _row(
            f"LM, {N_TAKES} takes, the whole song with its prefills",
            self._our_takes(),
            {"ComfyUI": native * N_TAKES},
            self._codes_floor(N_TAKES),
        )

    def _dit_rows(self):
        yield _row("DiT step", self._part("ours dit"), {"diffusers": self._part("diffusers dit")}, self._dit_floor())

    def _vae_rows(self):
        yield _row(
            "VAE, a second of audio",
            self._part("ours vae"),
            {"diffusers": self._part("diffusers vae")},
            self.floor.vae(),
        )

    def _song_rows(self):
        """Neither peer's LM comes with a renderer here, so each is given diffusers'."""
        audio = self.time("diffusers dit") * DIT_STEPS + self.time("diffusers vae") * self.job.seconds
        floor = self._codes_floor(1) + DIT_STEPS * self._dit_floor() + self.job.seconds * self.floor.vae()
        peers = {peer: codes + audio for peer, codes in self._peer_codes().items()}
        yield _row("Turbo song, warm (a peer's LM, then diffusers)", self._our_song(), peers, floor)
        if self.job.whole:
            capped = self.time("ours capped song codes") + self.time("ours capped song audio")
            yield _row("Turbo song, warm, under an 8 GB cap", capped, {}, floor)

    def _redo_rows(self):
        seconds = self.job.n_redone / 5
        codes = self.time("ours step prefill") + self.time("ours step") * self.job.n_redone
        composed = codes + self._our_audio("window ", seconds + _FADES_S)
        redo = self.time("ours redo") if self.job.whole else composed
        against = f"{self._our_song().seconds / redo.seconds:.1f}x our whole song" if redo and self._our_song() else ""
        yield f"| Redo {seconds:g} s | {_cell(redo, _seconds)} |{' |' * len(PEERS)} | {against} | |"

    def _import_rows(self):
        time = self.time("pack import")
        cell = _seconds(time.seconds) if time else "not measured"
        yield f"| Pack import in ComfyUI | {cell} |{' |' * (len(PEERS) + 3)}"

    def _part(self, key):
        """What a CPU's default form scales up from some of the layers or seconds."""
        return replace(self.time(key), is_composed=not self.job.whole)

    def _peer_steps(self):
        fastest = self.time(self.transformers_settings[0]) if self.transformers_settings else Time()
        return {"ComfyUI": self.time("ComfyUI step"), "transformers": fastest}

    def _peer_codes(self):
        """Where this is composed, the peer's one prefill is left out, in its favour."""
        return {
            peer: self.time(f"{peer} codes") or step * self.job.n_codes for peer, step in self._peer_steps().items()
        }

    def _n_prefilled(self, n_takes):
        return self.value("tokens for 1") + (n_takes - 1) * (self.value("tokens for 2") - self.value("tokens for 1"))

    def _batch(self, n_takes):
        token = self.time("ours step prefill").each_of(self.value("tokens to the middle"))
        step = self.time("ours step" if n_takes == 1 else "ours batch step")
        return step * self.value("sampled") + token * self._n_prefilled(n_takes)

    def _our_codes(self):
        return self.time("ours song codes") if self.job.whole else self._batch(1)

    def _our_takes(self):
        if self.job.whole or not self.time("ours batch step"):
            return self.time("ours takes")
        size = self.value("ours batch size")
        return sum((self._batch(min(size, N_TAKES - first)) for first in range(0, N_TAKES, size)), Time(0))

    def _our_audio(self, part, seconds):
        return (
            self.time(f"ours {part}conditions")
            + self.time(f"ours {part}dit") * DIT_STEPS
            + self.time("ours vae") * seconds
        )

    def _our_song(self):
        return self._our_codes() + (
            self.time("ours song audio") if self.job.whole else self._our_audio("", self.job.seconds)
        )

    def _step_floor(self, n_takes, weight_bytes=2):
        return self.floor.step(
            n_takes, len(self.job.prompt) + len(self.job.negative) + 2 * self.job.n_past, weight_bytes
        )

    def _codes_floor(self, n_takes):
        return self.value("sampled") * self._step_floor(n_takes) + self.floor.prefill(self._n_prefilled(n_takes))

    def _dit_floor(self):
        return self.floor.dit(self.job.n_codes, self.job.n_condition_tokens)

    def _notes(self):
        job, value = self.job, self.value
        versions = [f"{peer} {value(f'{peer} version')}" for peer in PEERS if f"{peer} version" in self._results]
        yield f"- {value('hardware')}. {', '.join([f'torch {job.torch}', *versions])}."
        yield f"- All read the same bf16 files, and compute in {job.dtype}. On a CPU, ComfyUI computes in float32."
        yield f"- Measured peaks: {value('flops') / 1e9:.0f} GFLOPS and {value('bytes per s') / 1e9:.1f} GB/s."
        yield f"- {job.seconds:g} s in 10 sections, {len(job.prompt)} prompt tokens, {job.size}-size random weights."
        if job.cpu_time:
            yield "- Times are processor time, and not the clock's."
        memory = "of the process, with its mapped files," if job.device == "cpu" else "on the device"
        yield f"- Peak memory {memory} is in brackets. `*` is extrapolated or composed from measured parts."
        yield (
            f"- Timed: {job.n_sampled - WARM_UP_CODES} codes after {job.n_past + WARM_UP_CODES} others, "
            f"{job.n_dit_layers} of the DiT's {job.dit_config['num_hidden_layers']} layers on the whole song, "
            f"and {job.n_vae_frames / 25:g} s through the VAE."
        )
        if "sampled" in self._results:
            yield (
                f"- Of {job.n_codes} codes, ours samples {value('sampled')} and the peers all. Ours prefills "
                f"{self._n_prefilled(1)} tokens for one take, and {self._n_prefilled(2) - self._n_prefilled(1)} "
                "for each further take in a batch."
            )
        if codes := self._our_codes():
            yield f"- With its prefills, one take of ours samples {_rate(codes.seconds / value('sampled'))}."
        if self.time("ours step"):
            yield (
                f"- Our LM loads in {_seconds(value('ours lm load'))} and prefills to mid-song in "
                f"{_seconds(value('ours step prefill'))}. Its step: {value('ours mode')}."
            )
        if "ours batch size" in self._results:
            yield f"- A batch holds {value('ours batch size')} of the {N_TAKES} takes."
        if self.time("ours first song"):
            yield f"- Our first song, with loading and compiling, takes {_seconds(value('ours first song'))}."
        if "int8 distance" in self._results:
            yield (
                f"- 8-bit weights move the guided logits by {value('int8 logit error'):.1%}, and "
                f"{value('int8 distance'):.1%} of the probability."
            )
        if self.time("first pack import"):
            yield f"- The pack's first import, with no bytecode yet, takes {_seconds(value('first pack import'))}."
        for key in self.transformers_settings:
            yield f"- {key}: {_rate(value(key))}."


def _figure(number):
    return f"{number:.0f}" if number >= 100 else f"{number:.3g}"


def _seconds(seconds):
    return f"{_figure(seconds)} s"


def _rate(seconds):
    return f"{_figure(1 / seconds)} codes/s"


def _cell(time, show):
    return f"{show(time.seconds)}{'*' * time.is_composed} ({time.peak_bytes / 1e9:.1f} GB)" if time else "not measured"


def _row(name, ours, peers, floor_s, show=_seconds):
    measured = [time.seconds for time in peers.values() if time]
    cells = [
        name,
        _cell(ours, show),
        *(_cell(peers[peer], show) if peer in peers else "" for peer in PEERS),
        show(floor_s) if Time(floor_s) else "",
        f"{min(measured) / ours.seconds:.2f}x" if ours and measured else "",
        f"{floor_s / ours.seconds:.0%}" if ours and Time(floor_s) else "",
    ]
    return f"| {' | '.join(cells)} |"
