"""Beats and bars from the networks' chances, with what music usually does: keep its tempo and its metre."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

FREE_STEP_S = 0.5  # stands in for the beat where there is none
_PERIODS = np.arange(14, 56)  # in frames: 214 to 55 beats a minute
_TEMPO_CHANGE_COST, _MOST_CHANGE_COST = 40.0, 28.0  # for a change by a factor of e; and for any change
_BEAT_COST = 1.8  # beats have a threefold weight in training, and off-beats often look like them
_OTHER_OCTAVE_COST = 4.0  # for each beat at half or twice the commonest tempo
_LEAST_CHANCE, _JUDGED_BEATS, _FEWEST_BEATS, _LONGEST_BRIDGE_BEATS = 0.35, 9, 6, 32
_GRID_REWARD, _ON_GRID_FRAMES, _LEAST_ON_GRID = 4.0, 1.5, 0.6
_FITTED_BEATS, _STEADY_FRAMES = 9, 0.8
_METRE_COSTS = {4: 0.0, 3: 0.05, 2: 0.25, 5: 0.15, 6: 0.15, 7: 0.15}  # for each beat
_METRE_CHANGE_COST, _SHORT_BAR_COST = 12.0, 7.0


def track_beats(logits: np.ndarray) -> np.ndarray:
    """Times in fractional frames, from a logit for each frame. Stretches with no pulse get no beats."""
    rewards = _rewards(logits)
    beats = _best_path(rewards, np.zeros(len(_PERIODS)))
    if len(beats) < _FEWEST_BEATS:
        return np.zeros(0)
    periods = np.diff(beats)
    commonest = np.median(np.repeat(periods, periods))
    is_other_octave = np.abs(np.abs(np.log2(_PERIODS / commonest)) - 1) < 0.12
    expected = _GRID_REWARD * _steady_grid(logits, beats, commonest)
    beats = _best_path(rewards + expected, _OTHER_OCTAVE_COST * is_other_octave)
    chances = _chances(_around(logits, beats, 1).max(1))
    return _refined(logits, beats, chances)[_pulsing(chances, expected[beats] > 0)]


def find_downbeats(logits: np.ndarray, start_chances: np.ndarray) -> np.ndarray:
    """Which beats begin a bar. A bar may be cut short, most cheaply where a section is likely to start."""
    metres, places = np.array([(metre, place) for metre in _METRE_COSTS for place in range(metre)]).T
    is_first, is_last, same_metre = places == 0, places == metres - 1, metres[:, None] == metres
    goes_on = same_metre & (places[:, None] + 1 == places)  # [from, to]
    moves = np.where(goes_on, 0, np.where(is_first, -_METRE_CHANGE_COST * ~same_metre, -np.inf))
    cuts_short = ~is_last[:, None] & is_first
    costs = np.array([_METRE_COSTS[metre] for metre in metres])
    scores, origins = np.zeros(len(metres)), []
    for logit, chance in zip(logits, start_chances, strict=True):
        options = scores[:, None] + moves - cuts_short * _SHORT_BAR_COST * (1 - 0.8 * chance)
        origins.append(options.argmax(0))
        scores = options.max(0) + is_first * logit - costs
    state, path = scores.argmax(), []
    for origin in reversed(origins):
        path.append(state)
        state = origin[state]
    return is_first[path[::-1]]


def is_compound(attacks: np.ndarray, beats: np.ndarray) -> bool:
    """Whether beats divide in three: there are more attacks on both their thirds than on their middles."""

    def strength(share: float) -> float:
        return _around(attacks, np.rint(beats[:-1] + share * np.diff(beats)).astype(int), 1).max(1).mean()

    return len(beats) > 1 and min(strength(1 / 3), strength(2 / 3)) > 1.1 * strength(1 / 2)


def _rewards(logits: np.ndarray) -> np.ndarray:
    """Where nothing is struck a beat costs nothing, or the tempo would slow down to cross a break in fewer of them."""
    struck = _chances(_around(logits, np.arange(len(logits)), _PERIODS[-1] // 2).max(1))
    return (logits.clip(-2.5, 4) - _BEAT_COST) * struck


def _steady_grid(logits: np.ndarray, beats: np.ndarray, period: float) -> np.ndarray:
    """How near each frame is, from 0 to 1, to one unchanging pulse. All 0 unless most of `beats` keep to one.

    Most music is made to a click, so its clear parts tell where the beats of its vague ones are.
    """
    weights, n_fft = _chances(logits[beats]), 16 * len(logits)
    spectrum = np.fft.rfft(np.bincount(beats, weights), n_fft)
    # Twice the tempo, at which beats that were taken on the off-beat agree with the others.
    low, high = (round(2 * n_fft / (period + side)) for side in (1, -1))
    peak = low + np.abs(spectrum[low : high + 1]).argmax()
    period = 2 * n_fft / peak
    turns = np.arange(len(logits)) / period + np.angle(spectrum[peak]) / (4 * np.pi)
    distances = [np.abs((turns + half) % 1 - 0.5) * period for half in (0, 0.5)]
    distance = max(distances, key=lambda each: logits[each < 1].clip(-2.5, 4).mean())
    is_steady = weights @ (np.minimum(*distances)[beats] < _ON_GRID_FRAMES) > _LEAST_ON_GRID * weights.sum()
    return (_ON_GRID_FRAMES - distance).clip(0, 1) * is_steady


def _best_path(rewards: np.ndarray, period_costs: np.ndarray) -> np.ndarray:
    """Viterbi's path through (frame of a beat, frames since the beat before)."""
    ratios = np.abs(np.log(_PERIODS[:, None] / _PERIODS))
    wobbles = np.abs(_PERIODS[:, None] - _PERIODS) == 1  # a steady tempo that lies between two whole periods
    costs = np.where(wobbles, 0.2, (_TEMPO_CHANGE_COST * ratios).clip(max=_MOST_CHANGE_COST))
    costs = (costs + period_costs[:, None]).astype(np.float32)
    n_frames, lead, columns = len(rewards), _PERIODS[-1], np.arange(len(_PERIODS))
    scores = np.zeros((lead + n_frames, len(_PERIODS)), np.float32)
    origins = np.zeros(scores.shape, np.int8)
    for first in range(0, n_frames, _PERIODS[0]):  # frames less than a period apart do not depend on each other
        frames = np.arange(first, min(first + _PERIODS[0], n_frames))
        options = scores[lead + frames[:, None] - _PERIODS] - costs
        origins[lead + frames] = best = options.argmax(2)
        scores[lead + frames] = np.take_along_axis(options, best[..., None], 2)[..., 0] + rewards[frames, None]
    last_frames = np.arange(max(0, n_frames - lead), n_frames)
    endings = np.where(last_frames[:, None] + _PERIODS >= n_frames, scores[lead + last_frames], -np.inf)
    row, column = divmod(int(endings.argmax()), len(columns))
    frame, beats = last_frames[row], []
    while frame >= 0:
        beats.append(frame)
        frame, column = frame - _PERIODS[column], origins[lead + frame, column]
    return np.array(beats[::-1])


def _pulsing(chances: np.ndarray, is_on_grid: np.ndarray) -> np.ndarray:
    """Which beats to keep: those among likely ones, and breaks between such stretches that are short or in time."""
    nearby = sliding_window_view(np.pad(chances, _JUDGED_BEATS // 2, "reflect"), _JUDGED_BEATS).mean(1)
    is_clear = nearby > _LEAST_CHANCE
    near_clear = np.convolve(is_clear, np.ones(_JUDGED_BEATS))[_JUDGED_BEATS // 2 :][: len(chances)] > 0
    sure = np.nonzero(near_clear & (chances > _LEAST_CHANCE))[0]
    kept = np.zeros(len(chances), bool)
    is_break = (np.diff(sure) > _LONGEST_BRIDGE_BEATS) & (np.diff((~is_on_grid).cumsum()[sure]) > 0)
    for run in np.split(sure, np.nonzero(is_break)[0] + 1):
        if len(run) >= _FEWEST_BEATS and chances[run].mean() > 0.6:
            kept[run[0] : run[-1] + 1] = True
    return kept


def _refined(logits: np.ndarray, beats: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """Each beat at the centre of its peak, and then on a line through its neighbours wherever they are steady."""
    weights = _chances(_around(logits, beats, 2)) ** 2 + 1e-4
    times = beats + weights @ np.arange(-2, 3) / weights.sum(1) * (chances > _LEAST_CHANCE)
    if len(times) >= _FITTED_BEATS:
        numbers = np.arange(len(times))
        windows = (numbers - _FITTED_BEATS // 2).clip(0, len(times) - _FITTED_BEATS)[:, None] + np.arange(_FITTED_BEATS)
        trust = chances[windows] + 1e-3
        trust /= trust.sum(1, keepdims=True)
        mean_number, mean_time = ((trust * each).sum(1, keepdims=True) for each in (windows, times[windows]))
        x, y = windows - mean_number, times[windows] - mean_time
        slopes = (trust * x * y).sum(1, keepdims=True) / (trust * x * x).sum(1, keepdims=True)
        is_steady = (trust * (y - slopes * x) ** 2).sum(1) < _STEADY_FRAMES**2 / 4
        times = np.where(is_steady, (mean_time + slopes * (numbers[:, None] - mean_number))[:, 0], times)
    return times.clip(0, len(logits) - 1)


def _around(values: np.ndarray, frames: np.ndarray, reach: int) -> np.ndarray:
    return sliding_window_view(np.pad(values, reach, constant_values=-20), 2 * reach + 1)[frames]


def _chances(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits))


def usual_bpm(beat_lengths_s: np.ndarray) -> float:
    """From the beats near the median length, so that a skipped beat or a stretch at another tempo has no say."""
    typical_s = np.quantile(beat_lengths_s, 0.5, method="lower")
    return float(60 / beat_lengths_s[np.abs(beat_lengths_s / typical_s - 1) < 0.08].mean())
