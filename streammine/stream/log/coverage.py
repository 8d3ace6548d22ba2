"""What a log keeps, in four bytes, of the input that gave an order its lines.

For a file that is its *coverage*: how long before the order it began, and how long after it ended. Each of the two is
kept in *steps* that grow with the distance, from a few seconds at a minute to a few minutes at a day. No steps means
that it is not known. A pipe's end is not known while it runs, so for a pipe the log keeps its number, negated.
"""

import math

from streammine.mining.jit import inline

_BITS = 15
_MOST_STEPS = (1 << _BITS) - 1
_STEPS_PER_ROOT = 4
"""So the most steps are two years."""


@inline
def steps_in(seconds: float) -> int:
    return min(1 + int(_STEPS_PER_ROOT * math.sqrt(seconds)), _MOST_STEPS) if 0 <= seconds < math.inf else 0


@inline
def coverage_of(steps_before: int, steps_after: int) -> int:
    return steps_before << _BITS | steps_after


@inline
def before(coverage: int) -> int:
    return max(coverage, 0) >> _BITS


@inline
def after(coverage: int) -> int:
    return max(coverage, 0) & _MOST_STEPS
