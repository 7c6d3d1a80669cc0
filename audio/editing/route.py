"""The way through a recording's bars that has a given length and the best joins."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

_N_TICKS, _TICK_RANGE_S = 1500, (0.02, 0.4)


@dataclass(frozen=True)
class Route:
    cost: float
    runs: list[tuple[int, int]]  # the line at which each starts, and that at which it ends


def best_route(
    lines_s: np.ndarray,
    bar_costs: np.ndarray,
    start_costs: np.ndarray,
    join_costs: np.ndarray,
    length_cost: Callable[[np.ndarray], np.ndarray],
    longest_s: float,
    n_least_bars: int,
) -> Route | None:
    """The last line is the end, at which every route arrives. What is not allowed costs infinity.

    Each run but the last has `n_least_bars` or more. This is dynamic programming over the line that has been reached,
    and the time that has been played, in ticks.
    """
    tick_s = float(np.clip(longest_s / _N_TICKS, *_TICK_RANGE_S))
    lines, n_ticks = np.arange(len(lines_s)), int(longest_s / tick_s) + 1
    ticks = np.maximum.accumulate(np.rint(lines_s / tick_s).astype(int) - lines) + lines  # a bar has one at least
    paid = np.append(0, bar_costs.cumsum())
    # The least cost of having just taken up at a line, and of standing at one with a long enough run behind.
    entered, free = np.full((2, n_ticks + 1, len(lines)), np.inf, np.float32)  # the last row is before the start
    left_at, run_starts = np.zeros((2, n_ticks + 1, len(lines)), np.int32)
    entered[0], joins = start_costs, join_costs.astype(np.float32)
    later, far = lines[1:], lines[n_least_bars:]
    for tick in range(1, n_ticks):
        earlier = (tick - np.diff(ticks)).clip(-1)
        free[tick, later], run_starts[tick, later] = (
            free[earlier, later - 1] + bar_costs,
            run_starts[earlier, later - 1],
        )
        first = far - n_least_bars
        arriving = entered[(tick - ticks[far] + ticks[first]).clip(-1), first] + paid[far] - paid[first]
        is_better = arriving < free[tick, far]
        free[tick, far[is_better]], run_starts[tick, far[is_better]] = arriving[is_better], first[is_better]
        if len(reached := np.flatnonzero(np.isfinite(free[tick]))):
            options = free[tick, reached, None] + joins[reached]
            entered[tick], left_at[tick] = options.min(0), reached[options.argmin(0)]

    lengths_s = np.arange(n_ticks)[:, None] * tick_s + lines_s[-1] - lines_s
    totals = entered[:-1] + paid[-1] - paid + length_cost(lengths_s)
    tick, line = divmod(int(totals.argmin()), len(lines))
    if not np.isfinite(cost := float(totals[tick, line])):
        return None
    runs = [(line, len(lines) - 1)]
    while tick:
        end = int(left_at[tick, line])
        line = int(run_starts[tick, end])
        tick -= int(ticks[end] - ticks[line])
        runs.append((line, end))
    return Route(cost, runs[::-1])
