"""What a stretch of input turned out to hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import timedelta

from streammine.baskets.columns import Baskets
from streammine.model import Rejected


@dataclass(slots=True)
class Batch:
    """Baskets, bad records, and what was learned of the input on the way."""

    baskets: Baskets = field(default_factory=Baskets.none)
    rejected: list[Rejected] = field(default_factory=list)
    empty: int = 0
    """How many baskets had no items."""
    unreadable_amounts: int = 0
    """How many lines count with an amount of 0, since theirs could not be read."""
    left_out: dict[str, int] = field(default_factory=dict)
    """How many rows were not counted, by a phrase that says why."""
    names: dict[str, str] = field(default_factory=dict)
    """Display names that the input gives its items. A later one takes the place of an earlier."""
    categories: dict[str, str] = field(default_factory=dict)
    plan: dict[str, str] = field(default_factory=dict)
    """How the input is read, as labels and values, in the first batch after that was decided."""
    offsets: dict[tuple[timedelta | None, int], float] = field(default_factory=dict)
    """The offsets from UTC that its times have named, as `Offsets` keeps them."""

    @classmethod
    def total(cls, batches: Iterable["Batch"]) -> "Batch":
        """All that the batches hold, in their order."""
        total = cls()
        parts = []
        for batch in batches:
            parts.append(batch.baskets)
            total.rejected += batch.rejected
            total.empty += batch.empty
            total.unreadable_amounts += batch.unreadable_amounts
            for reason, rows in batch.left_out.items():
                total.leave_out(reason, rows)
            total.names |= batch.names
            total.categories |= batch.categories
            total.offsets |= batch.offsets
            total.plan = total.plan or batch.plan
        total.baskets = Baskets.concatenate(parts)
        return total

    @property
    def is_blank(self) -> bool:
        """Whether it says nothing at all."""
        return not any(getattr(self, name) for name in self.__slots__)

    def leave_out(self, reason: str, rows: int = 1) -> None:
        self.left_out[reason] = self.left_out.get(reason, 0) + rows
