"""A rule is four counts, and these measures follow from them.

Of 100 baskets, 20 hold tea, 25 hold jam and 10 hold both. For tea => jam:

>>> table = Contingency(both=np.array([10.0]), left=np.array([20.0]), right=np.array([25.0]), total=np.array([100.0]))
>>> measure("confidence", table).item(), measure("lift", table).item()
(0.5, 2.0)
>>> at_least("support", table, Fraction(1, 10)).item()
True
"""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from streammine.mining.arrays import Flags, Values


class Contingency(NamedTuple):
    """For rules X => Y, the baskets with both sides, with X, with Y, and in all. Each is a column of floats."""

    both: Values
    left: Values
    right: Values
    total: Values


def _chi_squared(t: Contingency) -> Values:
    spread = t.left * t.right * (t.total - t.left) * (t.total - t.right)
    excess = t.total * (t.both * t.total - t.left * t.right) ** 2
    return np.divide(excess, spread, out=np.zeros(len(spread)), where=spread > 0)  # type: ignore[no-any-return]


def _conviction(t: Contingency) -> tuple[Values, Values]:
    """Infinite at a confidence of 1, as in mlxtend, even where the right side is in every basket."""
    missed = t.total * (t.left - t.both)
    return np.where(missed == 0, t.left, t.left * (t.total - t.right)), missed


# `settings/rules.py` lists the names of the measures, and `model.Rule` has a field for each.
# These are ratios of whole numbers, kept apart so that a threshold can be compared with them exactly.
RATIOS: dict[str, Callable[[Contingency], tuple[Values, Values]]] = {
    "support": lambda t: (t.both, t.total),
    "confidence": lambda t: (t.both, t.left),
    "lift": lambda t: (t.both * t.total, t.left * t.right),
    "kulczynski": lambda t: (t.both * (t.left + t.right), 2 * t.left * t.right),
    "imbalance_ratio": lambda t: (abs(t.left - t.right), t.left + t.right - t.both),
    "all_confidence": lambda t: (t.both, np.maximum(t.left, t.right)),
    "max_confidence": lambda t: (t.both, np.minimum(t.left, t.right)),
    "leverage": lambda t: (t.both * t.total - t.left * t.right, t.total * t.total),
    "conviction": _conviction,
}
_OTHERS: dict[str, Callable[[Contingency], Values]] = {
    "cosine": lambda t: np.sqrt(t.both**2 / (t.left * t.right)),
    "chi_squared": _chi_squared,
}


def measure(name: str, table: Contingency) -> Values:
    """The measure of this name for each rule."""
    return _divide(*RATIOS[name](table)) if name in RATIOS else _OTHERS[name](table)


def _divide(above: Values, below: Values) -> Values:
    with np.errstate(divide="ignore"):
        return above / below


def compare(ratio: Callable[..., tuple[Values, Values]], table: Contingency, bound: Fraction) -> Values:
    """The sign of `ratio(table) - bound`, exactly: floats decide all but the near ties, and whole numbers those."""
    values = _divide(*ratio(table))
    signs: Values = np.sign(values - float(bound))
    near = np.flatnonzero(np.isclose(values, float(bound), rtol=1e-9, atol=1e-12))
    above, below = ratio(Contingency(*(column[near].astype(np.int64).astype(object) for column in table)))
    signs[near] = np.sign(above * bound.denominator - below * bound.numerator)
    return signs


def at_least(name: str, table: Contingency, bound: Fraction) -> Flags:
    """Which rules reach the bound in one of the `RATIOS`, exactly."""
    return compare(RATIOS[name], table, bound) >= 0
