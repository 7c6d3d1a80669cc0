"""Turning music down while a voice speaks, and mixing it under a clip's own sound."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..analysis.spectra import centred, power_spectra
from ..metadata import MarkedAudio
from ..resampling import resample
from .gain_curves import BLOCK, level_at_seam, n_blocks_in, ramped, smoothed, with_gain
from .loudness import curve_to_target, limited, measure
from .splice import spans_of

Span = tuple[float, float]
_FALL_S, _RISE_S, _ROUNDING_S = 0.25, 0.6, 0.05
_HOP_S, _SPEECH_HZ = 0.02, (100, 6000)
_SHORTEST_SOUND_S, _SHORTEST_PAUSE_S = 0.09, 1.0  # a click is no voice, and music that rose between words would pump
_QUIETEST_DB, _UNDER_LOUDEST_DB, _OVER_BACKGROUND_DB, _ALWAYS_HEARD_DB = -62, 30, 10, -35
_BED_LUFS, _BED_UNDER_VOICE_LU = (-32, -16), 2


def voice_spans_s(voice: Tensor, sample_rate: int) -> list[Span]:
    """When [channels, samples] is clearly louder than its own background, or is loud in any case."""
    hop = round(_HOP_S * sample_rate)
    taper = torch.hann_window(2 * hop)
    bins = slice(*(round(hertz * len(taper) / sample_rate) for hertz in _SPEECH_HZ))
    powers = [
        torch.cat([power[:, bins].sum(1) for power in power_spectra(centred(channel, len(taper)), taper, hop)])
        for channel in voice
    ]
    mean_squares = torch.stack(powers).amax(0).numpy() * 2 / len(taper) / float(taper.square().sum())
    levels_db, hop_s = 10 * np.log10(mean_squares + 1e-12), hop / sample_rate
    background_db, loudest_db = np.quantile(levels_db, (0.05, 0.995))
    over_background_db = min(background_db + _OVER_BACKGROUND_DB, _ALWAYS_HEARD_DB)
    least_db = max(_QUIETEST_DB, min(loudest_db - _UNDER_LOUDEST_DB, _ALWAYS_HEARD_DB), over_background_db)
    spans: list[Span] = []
    for sound in spans_of(levels_db > least_db):
        if len(sound) * hop_s > _SHORTEST_SOUND_S:
            goes_on = spans and sound.start * hop_s - spans[-1][1] < _SHORTEST_PAUSE_S
            spans.append((spans.pop()[0] if goes_on else sound.start * hop_s, sound.stop * hop_s))
    return spans


def ducking_curve(music: MarkedAudio, spans_s: Sequence[Span], duck_db: float) -> np.ndarray:
    """It is all the way down from the start of each span to its end, and the fades lie outside."""
    rate, curve_db = music.sample_rate, np.zeros(math.ceil(music.waveform.shape[1] / BLOCK))
    if not spans_s:
        return curve_db
    n_rounded = n_blocks_in(_ROUNDING_S, rate)
    for start_s, end_s in spans_s:
        curve_db[max(0, n_blocks_in(start_s, rate) - n_rounded) : n_blocks_in(end_s, rate) + n_rounded] = -duck_db
    curve_db = smoothed(ramped(curve_db, rate, duck_db / _FALL_S, duck_db / _RISE_S), n_rounded // 2)
    return level_at_seam(curve_db, music.loop, rate, duck_db / _FALL_S)


def mixed_under(
    music: MarkedAudio, sound: MarkedAudio | None, spans_s: Sequence[Span], duck_db: float, lufs: float | None
) -> Tensor:
    """At the music's rate, and as long as the longer. The sound keeps its level, but for peaks over the ceiling.

    The music is ducked in `spans_s` and wherever the sound has a voice. Elsewhere it is at `lufs` or, without that,
    just under the voice.
    """
    rate, tracks, bed_lufs = music.sample_rate, [], float(_BED_LUFS[1])
    if sound:
        tracks.append(resample(sound.waveform, sound.sample_rate, rate))
        if speaks_s := voice_spans_s(tracks[0], rate):
            voice_lufs = measure(stereo_or_more(tracks[0]), rate).lufs
            bed_lufs, spans_s = np.clip(voice_lufs - _BED_UNDER_VOICE_LU, *_BED_LUFS), [*spans_s, *speaks_s]
    bed = stereo_or_more(music.waveform)
    curve_db = curve_to_target(measure(bed, rate), bed_lufs if lufs is None else lufs, music.loop)
    tracks = [*map(stereo_or_more, tracks), with_gain(bed, curve_db + ducking_curve(music, spans_s, duck_db))]
    n_channels, n_samples = (max(track.shape[axis] for track in tracks) for axis in (0, 1))
    padded = (functional.pad(track, (0, n_samples - track.shape[1], 0, n_channels - len(track))) for track in tracks)
    mix = sum(padded, torch.zeros(1))
    return with_gain(mix, limited(measure(mix, rate), 0, None))


def stereo_or_more(waveform: Tensor) -> Tensor:
    return waveform.expand(2, -1) if len(waveform) == 1 else waveform
