"""Chooses the two sides of a comparison, and says what is wrong with a choice that leaves one empty."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from streammine.errors import InputError
from streammine.mining.arrays import Flags
from streammine.settings.focus import Spec
from streammine.shoppers.differences import Comparer, Comparison
from streammine.shoppers.purchases import Purchases


class EmptySide(InputError):
    """One side of a comparison has no baskets."""


class Sides(NamedTuple):
    """A focus and what it is held against, which never includes the focus."""

    focus: Spec
    against: Spec | None
    zone: ZoneInfo

    @property
    def focus_conditions(self) -> tuple[str, ...]:
        return () if self.focus.is_period else (self.focus.text,)

    @property
    def against_conditions(self) -> tuple[str, ...]:
        own = () if not self.against or self.against.is_period else (self.against.text,)
        return own if self.focus.is_period else (*own, self.focus.opposite)

    def compare(
        self, focus: Sequence[Purchases], against: Sequence[Purchases], min_customers: int, segment: str | None = None
    ) -> Comparison:
        """Apply the periods to the orders that meet each side's conditions, and compare. Raises `InputError`."""
        needs_time = self.focus.is_period or (self.against and self.against.is_period)
        if needs_time and _are_untimed([*focus, *against]):
            raise InputError("a period needs the time of each basket, and they have none: name it with --time-field")
        chosen = [part.where(self._within(part, self.focus)) for part in focus]
        others = [part.where(self._within(part, self.against) & self._outside_focus(part)) for part in against]
        if not _has_baskets(chosen):
            raise EmptySide(f"no basket is in the focus, {self.focus.text}{self._dates_hint(focus, self.focus)}")
        if not (_has_baskets(others) or self.against):
            raise EmptySide(f"every basket is in the focus, {self.focus.text}, so none is left to compare it with")
        if self.against and not _has_baskets(others):
            hint = self._dates_hint(against, self.against)
            raise EmptySide(f"no basket is in {self.against.text} and outside the focus{hint}")
        comparer = Comparer(Purchases.pooled([*chosen, *others]), min_customers, segment)
        comparison = comparer.compare(np.arange(sum(map(len, chosen))))
        return replace(comparison, focus_is=self.focus.text, against_is=self.against.text if self.against else None)

    def _within(self, part: Purchases, spec: Spec | None) -> Flags:
        return part.between(*spec.period(self.zone)) if spec and spec.is_period else np.ones(len(part), np.bool_)

    def _outside_focus(self, part: Purchases) -> Flags:
        """An order with no time is not known to be outside a period."""
        if not self.focus.is_period:
            return np.ones(len(part), np.bool_)
        return ~(self._within(part, self.focus) | np.isnan(part.times))

    def _dates_hint(self, parts: Sequence[Purchases], spec: Spec) -> str:
        if not spec.is_period or _are_untimed(parts) or not _has_baskets(parts):
            return ""
        times = np.concatenate([part.times for part in parts])
        first = datetime.fromtimestamp(np.nanmin(times), self.zone).date()
        last = datetime.fromtimestamp(np.nanmax(times), self.zone).date()
        return f": the baskets run from {first} to {last}"


def _has_baskets(parts: Sequence[Purchases]) -> bool:
    return any(len(part.sold.items) for part in parts)


def _are_untimed(parts: Sequence[Purchases]) -> bool:
    return _has_baskets(parts) and all(np.isnan(part.times).all() for part in parts)
