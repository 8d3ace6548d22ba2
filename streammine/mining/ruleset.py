"""Rules in flat arrays."""

from fractions import Fraction
from typing import NamedTuple, Self

import numpy as np

from streammine.mining.arrays import Counts, Flags, Ids, Rows
from streammine.mining.itemsets import Itemsets, append, items_at, starts_of
from streammine.mining.jit import inline
from streammine.mining.measures import Contingency
from streammine.mining.workspace import Workspace

_LARGEST_COUNT = 2**31


class Rules(NamedTuple):
    """Rules X => Y with their counts. Each is one set of tagged items, so it is found and copied as an itemset is.

    The tag is the lowest bit: `2 * item` is in the antecedent, and `2 * item + 1`, listed last, in the consequent.
    """

    sides: Itemsets
    antecedent_counts: Counts
    consequent_counts: Counts

    @classmethod
    def none(cls) -> Self:
        return cls(Itemsets.of([]), np.zeros(0, np.int32), np.zeros(0, np.int32))

    @classmethod
    def of_pairs(cls, antecedents: Ids, consequents: Ids, counts: Counts, totals: Counts) -> Self:
        """Rules with one item on each side. `totals` has every item's count."""
        items = np.column_stack([2 * antecedents, 2 * consequents + 1]).ravel().astype(np.uint32)
        sides = Itemsets(np.arange(0, len(items) + 1, 2), items, counts.astype(np.int32))
        return cls(sides, totals[antecedents], totals[consequents])

    @property
    def size(self) -> int:
        return len(self.antecedent_counts)

    @property
    def itemsets(self) -> Itemsets:
        """Each rule's two sides together."""
        return self.sides._replace(items=self.sides.items >> np.uint32(1))

    @property
    def in_consequent(self) -> Flags:
        """Whether each entry of `sides.items` is in its consequent."""
        return (self.sides.items & 1).astype(np.bool_)

    def side(self, *, consequent: bool) -> Itemsets:
        """The consequents, or the antecedents, with their counts."""
        chosen = self.in_consequent == consequent
        counts = self.consequent_counts if consequent else self.antecedent_counts
        return Itemsets(starts_of(chosen.astype(np.int64))[self.sides.starts], self.itemsets.items[chosen], counts)

    def contingency(self, baskets: int) -> Contingency:
        both, left, right = (
            c.astype(float) for c in (self.sides.counts, self.antecedent_counts, self.consequent_counts)
        )
        return Contingency(both, left, right, np.full(self.size, float(baskets)))

    def take(self, rows: Rows) -> "Rules":
        return Rules(self.sides.take(rows), self.antecedent_counts[rows], self.consequent_counts[rows])

    def copy(self) -> "Rules":
        return Rules(self.sides.copy(), self.antecedent_counts.copy(), self.consequent_counts.copy())


def tag_sides(sides: Itemsets) -> Itemsets:
    """Antecedents and consequents by turns, joined as `Rules.sides` holds them."""
    tags = np.repeat(np.arange(sides.size, dtype=np.uint32) & 1, sides.lengths)
    return Itemsets(sides.starts[::2].copy(), sides.items << np.uint32(1) | tags, sides.counts[::2].copy())


class ConfidenceThreshold(NamedTuple):
    """A least confidence, in a form that a kernel can compare exactly without overflow."""

    numerator: int
    denominator: int
    margin: int

    @classmethod
    def of(cls, confidence: Fraction) -> Self:
        if confidence.denominator <= _LARGEST_COUNT:
            return cls(confidence.numerator, confidence.denominator, margin=0)
        # No ratio of two counts lies between the two fractions, so all that matters is on which side this one fell.
        nearest = confidence.limit_denominator(_LARGEST_COUNT)
        return cls(nearest.numerator, nearest.denominator, margin=int(nearest < confidence))


@inline
def is_confident(least: ConfidenceThreshold, count: int, antecedent_count: int) -> bool:
    return count * least.denominator >= antecedent_count * least.numerator + least.margin


class RuleBuffer(NamedTuple):
    """The arrays that kernels write rules to."""

    sides: Itemsets
    antecedent_counts: Counts
    consequent_counts: Counts
    """Those of each consequent's last item."""
    item_counts: Counts
    size: Rows

    @classmethod
    def allocate(cls, limit: int, items: int, workspace: Workspace) -> Self:
        return cls(
            Itemsets.allocate(limit, workspace, "rule"),
            workspace.empty("antecedent counts", limit, np.int32),
            workspace.empty("consequent counts", limit, np.int32),
            workspace.empty("item counts", items, np.int32),
            np.zeros(1, np.int64),
        )

    def result(self) -> Rules:
        size = self.size.item()
        return Rules(self.sides.first(size), self.antecedent_counts[:size], self.consequent_counts[:size])


@inline
def write_rule(found: RuleBuffer, items: Ids, split: int, count: int, antecedent_count: int) -> None:
    """Add a rule whose antecedent is the first `split` items."""
    row = found.size[0]
    found.size[0] = append(found.sides, row, items, count)
    found.antecedent_counts[row] = antecedent_count
    found.consequent_counts[row] = found.item_counts[items[-1]]
    written = items_at(found.sides, row)
    for at in range(len(written)):
        written[at] = 2 * written[at] + (at >= split)
