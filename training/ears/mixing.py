"""Training examples: a new mix of a multitrack each time, with labels that follow from how it was made."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from ...audio.analysis.bands import FRAME_S, HOP, N_BANDS, N_MELS, RATE, band_powers, total_power
from ...audio.analysis.families import FAMILIES
from .arranging import SECTION_CHANGE, Arrangement, Bars, as_played, rearranged, track_changes
from .corpus import Corpus
from .effects import detuned, equaliser, produced, read_at, with_transitions
from .multitrack import BASS, DRUMS, PITCHED, UNKNOWN, VOICE

_KIND_SHARES = {"midi": 0.45, "module": 0.21, "arranged": 0.13, "production": 0.21}
_NOT_MUSIC_SHARE = 0.06
_MOST_STRETCH = 0.17  # as a natural logarithm
_AUDIBLE_SHARE = 0.15  # of the power in a track's best band


@dataclass(frozen=True)
class Mix:
    """Times are in frames. Labels that are not known are NaN."""

    bands: Tensor  # [frames, bands]
    beats: np.ndarray
    is_downbeat: np.ndarray  # [beats]
    starts: np.ndarray  # [beats]: how surely a section starts there, from 0 to 1
    playing: Tensor  # [frames, families], 0 or 1
    shares: Tensor  # [frames, families], of the power


class Mixer:
    def __init__(self, corpus: Corpus) -> None:
        self._pieces = {kind: [Bars.of(each) for each in pieces] for kind, pieces in corpus.pieces.items()}
        self._speech = corpus.speech

    def any(self, n_frames: int, rng: np.random.Generator) -> Mix:
        return (self.not_music if rng.random() < _NOT_MUSIC_SHARE else self.music)(n_frames, rng)

    def music(self, n_frames: int, rng: np.random.Generator) -> Mix:
        """At most `n_frames`. Some have silence before them or speech over them."""
        shares = np.array([_KIND_SHARES[kind] for kind in self._pieces])
        kind = rng.choice(list(self._pieces), p=shares / shares.sum())
        bars = self._pieces[kind][rng.integers(len(self._pieces[kind]))]
        drift = rng.choice([0, 0, 0, 0.02, 0.06]) * np.sin(
            np.arange(n_frames) / rng.uniform(60, 400) + rng.uniform(0, 7)
        )
        places = np.exp(rng.uniform(-_MOST_STRETCH, _MOST_STRETCH) + drift).cumsum()
        places += rng.uniform(-100, 0) if rng.random() < 0.1 else rng.choice([-1, rng.uniform(0, 50)], p=[0.2, 0.8])
        keeps_form = kind != "production" and rng.random() < (0.8 if len(bars.multitrack.starts_s) else 0.45)
        arrangement = (as_played if keeps_form else rearranged)(bars, max(1, int(places[-1]) + 1), rng)
        has_own_starts = keeps_form and len(bars.multitrack.starts_s) > 0
        gains = _random_gains(bars.multitrack.families.numpy(), not has_own_starts, rng)
        mix = _stretched(mixed(bars, arrangement, gains, has_own_starts), places)
        bands = detuned(mix.bands, rng.uniform(-2, 2) if rng.random() < 0.4 else int(rng.integers(-2, 3)))
        if rng.random() < (0.6 if kind == "production" else 0.1):
            bands = with_transitions(bands, mix.beats, mix.starts, rng)
        if rng.random() < 0.2:
            speech, speaks = self._spoken(len(bands), rng)
            speech = speech * total_power(bands).mean() * 10 ** rng.uniform(-0.8, 0.4)
            share = total_power(speech)[speaks].mean() / (total_power(bands + speech)[speaks].mean() + 1e-20)
            mix.shares[speaks] *= 1 - share
            mix.playing[speaks, VOICE], mix.shares[speaks, VOICE] = 1, share
            bands = bands + speech
        return Mix(produced(bands, rng), mix.beats, mix.is_downbeat, mix.starts, mix.playing, mix.shares)

    def not_music(self, n_frames: int, rng: np.random.Generator) -> Mix:
        """Speech, noise or steady tones, in which there is no beat to find."""
        playing = torch.zeros(n_frames, len(FAMILIES))
        times = np.arange((n_frames - 1) * HOP) / RATE
        if (chance := rng.random()) < 0.55:
            bands, speaks = self._spoken(n_frames, rng)
            playing[speaks, VOICE] = 1
        elif chance < 0.85:
            swell = np.interp(times, np.sort(rng.uniform(0, times[-1], 12)), rng.uniform(rng.choice([0, 1]), 1, 12))
            bands = band_powers(torch.from_numpy(swell * rng.standard_normal(len(times))).float()) * equaliser(
                rng, 1, 8
            )
        else:
            tones = np.sin(2 * np.pi * np.exp(rng.uniform(4, 8, (rng.integers(1, 3), 1))) * times).sum(0)
            bands, playing[:, VOICE + 1 :] = band_powers(torch.from_numpy(tones).float()), torch.nan
        nothing = np.zeros(0)
        return Mix(produced(bands, rng), nothing, nothing.astype(bool), nothing, playing, playing.clone())

    def _spoken(self, n_frames: int, rng: np.random.Generator) -> tuple[Tensor, Tensor]:
        """Band powers of about 1 in all, and where they are. Slowed down, speech holds its vowels as singing does."""
        bands, speaks = torch.zeros(n_frames, N_BANDS), torch.zeros(n_frames, dtype=torch.bool)
        start, speed = rng.integers(n_frames // 3 + 1), rng.choice([1.5, 1.2, 1, 0.6, 0.35])
        while start < n_frames:
            length = int(min(rng.integers(100, 700), n_frames - start))
            places = (rng.integers(len(self._speech)) + speed * torch.arange(length)) % len(self._speech)
            words = read_at(self._speech, places)
            bands[start : start + length] = words / (total_power(words).mean() + 1e-20)
            speaks[start : start + length] = True
            start += length + rng.integers(20, 400)
        return detuned(bands, rng.uniform(-3, 5)) * equaliser(rng, 1, 2), speaks


def _random_gains(families: np.ndarray, may_lose_drums: bool, rng: np.random.Generator) -> Tensor:
    gains = equaliser(rng, len(families), 2.5)
    gains[families == DRUMS] *= 10 ** rng.normal(0, 0.35)
    if rng.random() < 0.5:  # without its doubtful tracks, a module's labels are all known
        gains[families == UNKNOWN] *= float((families == UNKNOWN).mean() > 0.5)
    if rng.random() < 0.12 and may_lose_drums and not (families == DRUMS).all():
        gains[families == DRUMS] = 0
    return gains


def mixed(bars: Bars, arrangement: Arrangement, gains: Tensor, has_own_starts: bool) -> Mix:
    """`gains` are [tracks, bands]. Sections are the multitrack's own, or else start where its tracks change."""
    multitrack, order = bars.multitrack, arrangement.order
    families = multitrack.families.numpy()
    lengths = np.diff(bars.lines)[order]
    shifts = lengths.cumsum() - lengths - bars.lines[order]  # from a bar's frames in the multitrack to those here
    owners = torch.from_numpy(np.repeat(np.arange(len(order)), lengths))
    bar_gains = (torch.from_numpy(arrangement.unmuted)[..., None] * gains).bfloat16()
    bands = torch.cat(
        [
            (multitrack.bands[bars.lines[bar] : bars.lines[bar + 1]] * each).sum(1)
            for bar, each in zip(order, bar_gains, strict=True)
        ]
    ).float()

    beat_numbers = [np.arange(*multitrack.downbeats[bar : bar + 2].tolist()) for bar in order]
    counts, beats_s = [len(each) for each in beat_numbers], multitrack.beats_s.numpy()[np.concatenate(beat_numbers)]
    is_downbeat = np.concatenate([np.arange(count) == 0 for count in counts])
    mels = bars.mels[order] * bar_gains[..., :N_MELS].float().numpy()
    playing = bars.playing[order] & mels.any(2)
    audible = playing & (mels > _AUDIBLE_SHARE * mels.sum(1, keepdims=True)).any(2)
    starts = np.zeros(len(beats_s))
    if has_own_starts:
        starts[(np.abs(beats_s[:, None] - multitrack.starts_s.numpy()) < 0.05).any(1)] = 1
    else:
        starts[is_downbeat] = (0.5 + (track_changes(playing & audible.any(0)) - SECTION_CHANGE) / 0.2).clip(0, 1)
    labels, shares = _family_labels(families, playing, audible, mels.sum(2))
    return Mix(
        bands, beats_s / FRAME_S + np.repeat(shifts, counts), is_downbeat, starts, labels[owners], shares[owners]
    )


def _family_labels(
    families: np.ndarray, playing: np.ndarray, audible: np.ndarray, power: np.ndarray
) -> tuple[Tensor, Tensor]:
    """[bars, families] twice. A family that plays unheard, or that a doubtful track may belong to, is not known."""
    members = families[:, None] == np.arange(len(FAMILIES))
    may_be = members | (families == UNKNOWN)[:, None]
    may_be[families == PITCHED] = ~np.isin(np.arange(len(FAMILIES)), (DRUMS, BASS))
    may_be[families >= PITCHED, VOICE] = False  # a module hardly ever sings
    labels = np.where(audible @ members, 1, np.where(playing @ may_be, np.nan, 0))
    shares = power @ members / (power.sum(1, keepdims=True) + 1e-20)
    return torch.from_numpy(labels).float(), torch.from_numpy(shares).float()


def _stretched(mix: Mix, places: np.ndarray) -> Mix:
    """Frame i is the mix's at `places[i]`. Before its start there is silence."""
    places = places[: max(1, np.searchsorted(places, len(mix.bands) - 1))]
    at = torch.from_numpy(places)
    sounds, nearest = (at > -1)[:, None], at.long().clamp(0, len(mix.bands) - 1)
    kept = (mix.beats >= places[0] - 0.5) & (mix.beats <= places[-1])
    return Mix(
        read_at(mix.bands, at.clamp(min=0)) * sounds,
        np.interp(mix.beats[kept], places, np.arange(len(places))),
        mix.is_downbeat[kept],
        mix.starts[kept],
        mix.playing[nearest].where(sounds, 0),
        mix.shares[nearest],
    )
