"""Lists of patterns or changes that turn into data frames."""

from collections.abc import Iterable
from types import NoneType
from typing import TYPE_CHECKING, Any, TypeVar, cast, get_args

from msgspec import Struct
from msgspec.structs import fields

from streammine.batch.results import CompanionRow, SubstituteRow, companion_rows, substitute_rows
from streammine.model import Added, Rejected, Rule, Signal
from streammine.rules import Companions
from streammine.settings.rules import EXTRA_MEASURES
from streammine.shoppers import Substitutes

if TYPE_CHECKING:
    import pandas
    import polars

Row = TypeVar("Row", bound=Struct)

_MLXTEND_NAMES = {"antecedent": "antecedents", "consequent": "consequents", "items": "itemsets"}


class Results(list[Row]):
    """A plain list, with two ways into a data frame. The columns have mlxtend's names where it has the same one."""

    def __init__(self, kind: type[Struct], rows: Iterable[Row], rejected: Iterable[Rejected] = ()) -> None:
        super().__init__(rows)
        self.rejected = list(rejected)
        """The records that were left out, each with its reason."""
        self.signals: list[Signal] = []
        """From a `Miner` with `signals=True`: those of the same ticks, in order."""
        self._kind = kind

    def to_pandas(self) -> "pandas.DataFrame":
        """Itemsets and the sides of rules are frozensets, as in mlxtend."""
        import pandas

        columns = self._columns()
        for name in columns.keys() & _MLXTEND_NAMES.values():
            columns[name] = list(map(frozenset, columns[name]))
        return pandas.DataFrame(columns)

    def to_polars(self) -> "polars.DataFrame":
        """Itemsets and the sides of rules are sorted lists."""
        import polars

        return polars.DataFrame(self._columns())

    def _columns(self) -> dict[str, list[Any]]:
        """A column for each field. An optional one is left out while it has no values.

        A removed rule has no figures, a bundle's rules are left out, and each companion or substitute has a row.
        """
        kind = self._kind
        rows = cast(list[Any], self)
        if kind is Companions:
            return _columns_of(CompanionRow, list(companion_rows(rows)))
        if kind is Substitutes:
            return _columns_of(SubstituteRow, list(substitute_rows(rows)))
        if kind is Added:  # The rows are changes of any kind, and these two columns come first.
            return {"op": [row.__struct_config__.tag for row in rows], "tick": []} | _columns_of(kind, rows)
        return _columns_of(kind, rows)


def _columns_of(kind: type[Struct], rows: list[Any]) -> dict[str, list[Any]]:
    columns: dict[str, list[Any]] = {}
    for field in fields(kind):
        if field.name == "rules":
            continue
        if field.name == "support" and "baskets" in columns:  # mlxtend puts each side's support before a rule's.
            for side in "antecedent", "consequent":
                counts = zip(columns[f"{side}_count"], columns["baskets"], strict=True)
                columns[f"{side} support"] = [count and count / baskets for count, baskets in counts]
        values = [getattr(row, field.name, None) for row in rows]
        is_optional = NoneType in get_args(field.type) and not (kind is Rule and field.name in EXTRA_MEASURES)
        if not is_optional or any(value is not None for value in values):
            columns[_MLXTEND_NAMES.get(field.name, field.name)] = values
    return columns
