"""How many baskets hold an itemset, slide by slide."""

import math
from collections.abc import Collection, Sequence
from functools import cached_property

import numpy as np
from msgspec import Struct

from streammine.mining.arrays import Flags, Values
from streammine.mining.itemsets import Itemsets
from streammine.stream.calendar import AnyCalendar
from streammine.stream.window import WindowSnapshot

MAX_SLIDES = 2_000
"""A window of more slides is counted in equal groups of them."""


class SlideCount(Struct, frozen=True):
    """One slide: its bounds as times or as values of `seen`, its baskets, and how many of them hold the itemset."""

    start: str | int
    end: str | int
    baskets: int
    count: int


class Slides:
    """A window at one tick, with the slide of each basket. It costs nothing until read, and any thread may read it."""

    def __init__(
        self,
        window: WindowSnapshot,
        item_names: Sequence[str],
        span: tuple[float, float],
        calendar: AnyCalendar,
    ) -> None:
        """`span` holds the first stamp that the window can hold, and the one after its last."""
        self.window = window
        self._item_names = item_names
        self._span = span
        self._calendar = calendar

    def counts(self, items: Collection[str]) -> list[SlideCount]:
        """The count of the itemset in each slide, oldest first. It costs the whole window."""
        edges = self._edges
        slides = self._slide_of_basket
        is_held = holding(self.window.baskets(), items, self._item_names)
        sizes, counts = (np.bincount(rows, minlength=len(edges)).tolist() for rows in (slides, slides[is_held]))
        labels = [self._calendar.format(edge) for edge in edges.tolist()]
        return list(map(SlideCount, labels, labels[1:], sizes, counts))

    @cached_property
    def _edges(self) -> Values:
        start, end = self._span
        group = max(1, math.ceil((end - start) / self._calendar.slide_length / MAX_SLIDES))
        return slide_edges(start, end, self._calendar, group)

    @cached_property
    def _slide_of_basket(self) -> np.ndarray:
        return np.searchsorted(self._edges[1:-1], self.window.stamps(), side="right").astype(np.int16)


def slide_edges(start: float, end: float, calendar: AnyCalendar, group: int = 1) -> Values:
    """The stamps from `start` to `end` at which a slide ends, or a group of so many."""
    edges = [start]
    while edges[-1] < end:
        edges.append(min(end, calendar.end_after(edges[-1] + (group - 1) * calendar.slide_length)))
    return np.array(edges)


def holding(baskets: Itemsets, items: Collection[str], item_names: Sequence[str]) -> Flags:
    """Whether each basket holds all the items. A freed id may still bear one of their names, but is in no basket."""
    wanted = set(items)
    is_wanted = np.fromiter(map(wanted.__contains__, item_names[:]), np.bool_)
    rows = np.searchsorted(baskets.starts, np.flatnonzero(is_wanted[baskets.items]), side="right") - 1
    is_held: Flags = np.bincount(rows, minlength=baskets.size) == len(wanted)
    return is_held
