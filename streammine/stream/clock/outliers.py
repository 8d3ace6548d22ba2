"""Tells wrong clocks from right ones by their distance alone, where all the times are at hand."""

import numpy as np

from streammine.mining.arrays import Values


def main_period(times: Values, longest_gap: float) -> tuple[float, float]:
    """The first and the last of the times that no longer gap parts from their median.

    >>> main_period(np.array([52.0, 1.0, 50.0, 55.0, 99.0]), longest_gap=10)
    (50.0, 55.0)
    """
    times = np.sort(times)
    periods = np.cumsum(np.diff(times, prepend=times[0]) > longest_gap)
    main = times[periods == periods[len(times) // 2]]
    return float(main[0]), float(main[-1])
