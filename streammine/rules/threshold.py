"""How many baskets make an itemset frequent: the user's threshold, the automatic one, and one to advise.

The automatic threshold starts at `least_count`, and is steered by the *load* of a count: its rules or its itemsets as
a share of the most that are wanted, whichever is greater. It moves up when the load is over 1 and down when it is
under `LOW_LOAD`, each time to a load of about a half, so that it seldom has to move again.

With a load of 400 / count², a count of 10 is too low, and 28 has a load of 0.51:

>>> higher_count(lambda count: 400 / count**2, too_low=10)
28
"""

import math
from collections.abc import Callable
from fractions import Fraction

from streammine.errors import TooManyPatterns
from streammine.settings.rules import ThresholdSettings

AUTOMATIC_SUPPORT = Fraction(1, 200)
AUTOMATIC_COUNT = 10
_SMALL_INPUT = 100
"""An input that ends with fewer baskets is someone trying the program out, and needs only a tenth of them."""
MAX_RULES = 10_000
MAX_ITEMSETS = 50_000
"""Either of these is a load of 1."""
LOW_LOAD = 0.25
_UNDER_HALF = 0.45
_OVER_HALF = 0.55
_STEP_DOWN = 0.8
"""The threshold feels its way down, since a search at a count that is far too low is slow to fail."""
_QUICK_LIMIT = 200_000
"""A search that fails costs as much as its limit, so those that look for a count to advise get this one."""

LoadAt = Callable[[int], float]
"""Mines at a count, and returns its load."""


def is_automatic(settings: ThresholdSettings) -> bool:
    return settings.min_support is None and settings.min_count is None


def counts_asked(settings: ThresholdSettings, baskets: int) -> dict[str, int]:
    """The least count that each of the user's thresholds asks for, by setting."""
    by_support = None if settings.min_support is None else max(1, math.ceil(settings.min_support * baskets))
    return {name: count for name, count in (("min_count", settings.min_count), ("min_support", by_support)) if count}


def least_count(settings: ThresholdSettings, baskets: int, *, whole_input: int | None = None) -> int:
    """The least count in so many baskets. `whole_input` is the number of baskets in an input that has ended."""
    if not is_automatic(settings):
        return max(counts_asked(settings, baskets).values())
    if whole_input is not None and whole_input < _SMALL_INPUT:
        return max(2, math.ceil(Fraction(baskets, 10)))
    return max(AUTOMATIC_COUNT, math.ceil(AUTOMATIC_SUPPORT * baskets))


def higher_count(load_at: LoadAt, too_low: int) -> int:
    """The count that the automatic threshold moves up to, from one whose load is over 1."""
    high = 2 * too_low
    while (load := load_at(high)) > _OVER_HALF:
        if load > 1:
            too_low = high
        high *= 2
    return _count_at_half_load(load_at, too_low, high, load)


def lower_count(load_at: LoadAt, floor: int, present: int, load: float) -> int:
    """The count that the automatic threshold moves down to, from the `present` one with its low load."""
    count = present - 1  # It may stand just above a large set of items that always sell together.
    while load_at(count) <= 1:
        if count == floor:
            return floor
        count = max(floor, math.floor(_STEP_DOWN * count))
    return _count_at_half_load(load_at, count, present, load)


def _count_at_half_load(load_at: LoadAt, low: int, high: int, high_load: float) -> int:
    """Bisect for the count whose load is nearest a half, where `low` is too low and `high` fits."""
    loads = {high: high_load}
    while high - low > 1 and not _UNDER_HALF <= loads[high] <= _OVER_HALF:
        middle = _between(low, high)
        loads[middle] = load_at(middle)
        if loads[middle] > _OVER_HALF:
            low = middle
        else:
            high = middle
    fitting = (count for count, load in loads.items() if load <= 1)
    return min(fitting, key=lambda count: (abs(math.log(2 * loads[count] + 1e-9)), count))


def count_that_fits(search: Callable[[int, int], object], too_low: int, max_patterns: int, guess: int = 0) -> int:
    """The least count, to within a tenth, at which `search(count, limit)` is quick and stays within `max_patterns`.

    A `guess` that fits is returned as it is, so that a tick which is skipped again need not search again.
    """

    def fits(count: int) -> bool:
        try:
            search(count, min(max_patterns, _QUICK_LIMIT))
        except TooManyPatterns:
            return False
        return True

    if guess > too_low and fits(guess):
        return guess
    high = 2 * too_low
    while not fits(high):
        high *= 2
    while high - too_low > max(1, too_low // 10):
        middle = _between(too_low, high)
        if fits(middle):
            high = middle
        else:
            too_low = middle
    return high


def _between(low: int, high: int) -> int:
    """The count to try next. It is the geometric mean, since patterns multiply as the count falls."""
    return max(low + 1, math.isqrt(low * high))


def too_many(settings: ThresholdSettings, min_count: int, advice: int) -> str:
    """The message for a count that passes `--max-patterns`."""
    return (
        f"a count of {min_count:,} gives more itemsets or rules than --max-patterns ({settings.max_patterns:,}); "
        f"--min-count {advice} would fit"
    )


def out_of(min_count: int, baskets: int) -> str:
    """A phrase such as `3 of the 20 baskets`, which also makes sense where there are too few."""
    if min_count > baskets:
        return f"{min_count:,} baskets (there {'is' if baskets == 1 else 'are'} only {baskets:,})"
    return f"{min_count:,} of the {baskets:,} baskets"
