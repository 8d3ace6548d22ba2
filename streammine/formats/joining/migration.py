"""Reads the half-built baskets that a live feed stored in versions 1 and 2."""

from msgspec import Struct

from streammine.formats.records import LineItem, Verdict
from streammine.model import Quantity


class _Line(Struct, array_like=True):
    item: str
    quantity: Quantity
    id: str
    time: float | None
    segment: str | None
    received: float | None = None
    source: str = ""
    number: int = 0
    raw: bytes = b""
    key: str | None = None
    till: str | None = None
    status: tuple[Verdict, ...] = ()


class HalfBuiltBasket(Struct, array_like=True):
    """The lines of one basket that had not been passed on."""

    lines: list[_Line]

    def line_items(self) -> list[LineItem]:
        return [LineItem(**{name: getattr(line, name) for name in line.__struct_fields__}) for line in self.lines]
