"""Reads the baskets that versions 1 and 2 of the stored formats kept as objects, on their way to a window."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from streammine.baskets.columns import Baskets
from streammine.model import CANCELLED, Basket, Operation, OrderStatus, Quantity


class LineOfVersion2(Struct, array_like=True):
    """A line item that has a key of its own."""

    code: str
    quantity: Quantity
    time: float | None


class BasketOfVersion2(Struct):
    """A whole basket or, with a `series`, some line items. The id of those begins with their till."""

    items: list[str]
    id: str | None = None
    time: float | None = None
    segment: str | None = None
    received: float | None = None
    source: str = ""
    number: int = 0
    till: str | None = None
    cancelled: bool = False
    quantities: dict[str, Quantity] | None = None
    series: str | None = None
    keyed_lines: dict[str, LineOfVersion2 | None] | None = None
    replaces: "BasketOfVersion2 | None" = None


def migrate_baskets(old: Iterable[BasketOfVersion2], of_lines: Operation = Operation.ADD) -> Baskets:
    """The same changes in today's form. `of_lines` is what those that are line items do."""
    return Baskets.of([basket for each in old for basket in _changes(each, of_lines)])


def _changes(old: BasketOfVersion2, of_lines: Operation) -> Iterator[Basket]:
    operation = Operation.WHOLE if old.series is None else of_lines

    def basket(net: dict[str, Quantity], time: float | None, line_key: str | None = None) -> Basket:
        return Basket(
            items=list(net),
            id=old.id or None,
            time=time,
            segment=old.segment,
            received=old.received,
            source=old.source,
            number=old.number,
            till=old.till if old.series is None else None,
            status=CANCELLED if old.cancelled else OrderStatus(),
            operation=operation,
            quantities=None if old.series is None else list(map(float, net.values())),
            line_key=line_key,
        )

    net: dict[str, Quantity] = dict.fromkeys(old.items, 1) if old.quantities is None else old.quantities
    if old.series is None:
        net = {code: quantity for code, quantity in net.items() if quantity > 0}
    if net or not old.keyed_lines:
        yield basket(net, old.time)
    for key, line in (old.keyed_lines or {}).items():
        yield basket({line.code: line.quantity} if line else {}, line.time if line else None, key)
