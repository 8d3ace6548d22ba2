r"""How an input is to be read: the settings that the user gave, and those that were found for the rest.

A `Plan` is made once, from the first rows, and the readers then follow it and guess no more. It has three parts:

- The *shape* says what a record is, such as one line item or a whole basket. The header says how to cut it.
- `Fields` gives each *role*, such as the item or the time, its column. A setting comes first, then a vendor's known
  layout, and then a usual name whose cells bear it out.
- Each `Condition` tells sales from other rows. It comes from --where, or from a column that is a known status.

>>> from streammine.formats.planning.origin import InputOrigin
>>> from streammine.formats.planning.text import plan_text
>>> rows = b"Receipt;SKU;Qty;Status\n7;tea;1;paid\n7;jam;2;paid\n8;tea;1;cancelled\n"
>>> plan = plan_text(rows, InputOrigin(InputSettings(), "sales.csv", needs_own_time=False))
>>> plan.delimiter, plan.summary()
(';', "line items: basket 'Receipt', item 'SKU', quantity 'Qty'")
>>> [plan.fields.conditions[0].objection(status) for status in ("paid", "cancelled")]
[None, "whose 'Status' is 'cancelled'"]
"""

from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, NamedTuple

from streammine.formats.planning.names import SITE, STATUS, STORE, language_of, meaning, present
from streammine.formats.planning.pricing import Pricing
from streammine.formats.records import Verdict, quoted
from streammine.formats.text.spelling import simplify
from streammine.formats.values.lists import ListNotes
from streammine.formats.values.quantities import writes_decimal_comma
from streammine.model import tidy
from streammine.settings.input import NONE, InputSettings
from streammine.settings.values import format_extent

Shape = Literal["JSON", "line items", "one-hot table", "lists of items", "one item a cell", "baskets", "FIMI"]
_ROLES = ("basket", "till", "item", "name", "quantity", "time", "segment")
_RETURNS = frozenset(("return", "refund", "credit"))


class Condition(NamedTuple):
    """A record is kept if its field has one of the values or, when `negated`, none of them."""

    field: str
    values: frozenset[str]
    negated: bool
    asked: str | None = None
    """The --where that it came from. None for one that tells sales from other rows by default."""
    is_of_order: bool = False
    """The field is a column of line items that speaks of the whole order, and may be filled on one row only."""

    @property
    def cancels(self) -> bool:
        """Whether the field is a status, so that a whole basket which fails takes its earlier version out."""
        status = STATUS.get(meaning(self.field))
        return status is not None and status.about != "row"

    def objection(self, value: object) -> str | None:
        """Return why a record with this value is left out, or None if it is kept until its order is known."""
        return None if self.is_of_order and not value else self._objection(value)

    def verdict(self, cell: str) -> Verdict:
        return Verdict(bool(cell), self._objection(cell))

    def overrules_blank(self, cell: str) -> bool:
        """Return whether this cell changes what becomes of the order's other rows, here or in an earlier export."""
        objects = bool(self._objection(cell))
        return objects != bool(self._objection("")) or (objects and bool(cell) and self.cancels)

    @property
    def strikes_line(self) -> bool:
        """Whether it is the status of one line, so that a line which fails takes its earlier version out."""
        return self.cancels and not self.is_of_order

    def marks_return(self, value: object) -> bool:
        """Return whether a row with this value is a return of its own, whose money comes off the item's."""
        status = STATUS.get(meaning(self.field))
        is_of_rows = status is not None and status.about == "row" and not self.asked
        return is_of_rows and not _RETURNS.isdisjoint(meaning(str(value)).split())

    def _objection(self, value: object) -> str | None:
        text = "" if value is None or value == [] else "list" if isinstance(value, list | dict) else str(value)
        word = tidy(text, fold_case=True) if self.asked else meaning(text)
        if (word in self.values) != self.negated:
            return None
        if self.asked:
            return f"outside --where {quoted(self.asked)}"
        if self.negated:
            return f"whose {quoted(self.field)} is {quoted(simplify(text)) if word else 'blank'}"
        return f"whose {quoted(self.field)} is {'filled in' if '' in self.values else 'no sale'}"


@dataclass(frozen=True)
class Fields:
    """Which field or column holds what. One that a setting names stays as given if the input lacks it."""

    basket: tuple[str, ...] = ()
    till: tuple[str, ...] = ()
    """The store and the till. Each numbers its own receipts."""
    item: str | None = None
    name: str | None = None
    """The item's display name, which also stands in for a blank item."""
    category: str | None = None
    quantity: str | None = None
    time: tuple[str, ...] = ()
    segment: str | None = None
    conditions: tuple[Condition, ...] = ()
    item_separator: str | None = None
    vendor: str | None = None
    dates: str | None = None
    """The vendor's order of day and month."""
    no_codes: frozenset[str] = frozenset()
    """What stands in the column of items where a line has no code."""
    code_ending: str = ""
    """What follows every code in that column, and is no part of it."""
    pricing: Pricing | None = None
    why_no_money: str | None = None
    """Why there is no pricing, though some column seems to hold money."""
    customer: tuple[str, ...] = ()
    """The first of these that is filled says who bought."""
    currency: str | None = None
    """That of a whole record, whose lines have the pricing."""
    discounts: tuple[str | None, str | None] = (None, None)
    """What a whole record takes off all its lines, as a sum and in percent."""

    def code_in(self, cell: str) -> str:
        """Return the code in a cell of the column of items, or a blank."""
        code = cell.strip().removesuffix(self.code_ending)
        return "" if code in self.no_codes else code

    def roles(self) -> dict[str, tuple[str, ...]]:
        """Return the fields that are in use, by the word that their setting begins with."""
        roles = {role: getattr(self, role) for role in _ROLES}
        return {role: (names,) if isinstance(names, str) else names for role, names in roles.items() if names}

    @cached_property
    def shared_by_lines(self) -> list[str]:
        """The fields that tell which basket a line item is in."""
        return list(filter(None, (*self.basket, *self.till, *self.time, self.segment)))

    @cached_property
    def order_conditions(self) -> list[Condition]:
        return [each for each in self.conditions if each.is_of_order]

    @cached_property
    def item_fields(self) -> list[str]:
        """The fields that tell what a line's item is: its code, its display name and its category."""
        return list(filter(None, (self.item, self.name, self.category)))

    @property
    def goods(self) -> list[str]:
        """The fields of the item and its quantity."""
        return list(filter(None, (self.item, self.quantity)))

    @cached_property
    def names(self) -> list[str]:
        """Every field that the baskets are made from, once each."""
        names = [name for names in self.roles().values() for name in names]
        return list(dict.fromkeys(filter(None, [*names, self.category, *(each.field for each in self.conditions)])))

    @cached_property
    def all_names(self) -> list[str]:
        """The same, and those of the money and the customer."""
        of_money = self.pricing.names if self.pricing else filter(None, [self.currency, *self.discounts])
        return list(dict.fromkeys([*self.names, *of_money, *self.customer]))

    def all_roles(self) -> dict[str, tuple[str, ...]]:
        """Return the roles with those of the money and the customer, which no basket depends on."""
        roles = self.roles()
        if self.pricing:
            roles["price" if self.pricing.is_per_unit else "amount"] = (self.pricing.field,)
        if self.customer:
            roles["customer"] = self.customer[:1]
        return roles


class Unread(NamedTuple):
    """Columns that the plan does not read, though they may turn out to undo a sale."""

    statuses: tuple[str, ...] = ()
    numbers: tuple[str, ...] = ()

    @property
    def columns(self) -> tuple[str, ...]:
        return self.statuses + self.numbers


@dataclass(frozen=True, slots=True)
class Plan:
    """All that a reader needs to know about one input."""

    shape: Shape
    fields: Fields = Fields()
    delimiter: str | None = None
    """None for JSON, for FIMI, and for a table that is not text."""
    header: tuple[str, ...] = ()
    header_text: bytes = b""
    skipped_lines: int = 0
    """How many lines come before the data, the header included."""
    order_columns: tuple[str, ...] = ()
    """Columns of line items in which a blank takes the value from the row above, unless that is another order's."""
    item_columns: tuple[int, ...] = ()
    """The positions of the items in a one-hot table, a table with one item a cell, or baskets beside remarks."""
    counts_follow: bool = False
    """Items in a list are written as `tea x 2`."""
    notes: ListNotes | None = None
    """How a list of items is told from the notes in it."""
    places: tuple[str, ...] = ()
    """The stores, tills and segments of the first rows, the commonest first."""
    unread: Unread = field(default_factory=Unread)
    quoted_rows: bool = False
    """A spreadsheet saved each row as one quoted cell."""
    only_numbers: bool = False
    """In FIMI, a line with anything but numbers is bad."""
    json_lines: bool = True
    """False for JSON whose records may span lines, or share one."""
    wrapper: tuple[str, ...] = ()
    """The path to the array that holds the JSON records, if an object is around it."""
    provisional: bool = False
    """Each line so far holds one item, which would read the same in several formats."""

    @property
    def columns(self) -> list[str]:
        """The columns that a block must have: those that are read, and those that the audit looks at."""
        return list(dict.fromkeys([*self.fields.all_names, *self.unread.columns]))

    @property
    def suits_columns(self) -> bool:
        """Whether it is a table of line items that each have their id, and so can be read by column."""
        return self.shape == "line items" and self.fields.basket[0] not in self.order_columns

    @property
    def has_decimal_comma(self) -> bool:
        """Whether `1,234` is a decimal, as it is between semicolons, or under a name from a language that has it so."""
        return self.delimiter == ";" or _names_decimal_commas(self.fields.quantity or "")

    def summary(self) -> str:
        """Return the plan in one line, for the log."""
        roles = ", ".join(f"{role} {' + '.join(map(quoted, names))}" for role, names in self.fields.all_roles().items())
        return f"{self.fields.vendor or self.shape}: {roles}"

    def described(self, settings: InputSettings) -> dict[str, str]:
        """Return labels and their values. The labels that are flags give the same plan when they are typed."""
        fields = self.fields
        usual = [each for each in self.fields.conditions if not each.asked]
        is_timed = self.shape == "line items" and fields.time

        def is_typable(role: str) -> bool:
            """A flag names a net amount, or a price that is not yet discounted, and says no more of it."""
            return role != "amount" or not (fields.pricing and (fields.pricing.discount or fields.pricing.surcharge))

        values = {
            "layout": fields.vendor,
            "shape": self.shape,
            "records are in": ".".join(self.wrapper),
            "data starts at": self.skipped_lines and f"line {self.skipped_lines + 1}",
            "--delimiter": not self.quoted_rows and ("tab" if self.delimiter == "\t" else self.delimiter),
            **{f"--{role}-field": ",".join(names) for role, names in fields.all_roles().items() if is_typable(role)},
            "amounts are": fields.pricing and fields.pricing.described(),
            "--item-separator": fields.item_separator,
            "--time-format": settings.time_format,
            "--basket-span": is_timed and (format_extent(settings.basket_span) if settings.basket_span else NONE),
            "--where": " and ".join(settings.where),
            "sales are told by": ", ".join(dict.fromkeys(quoted(each.field) for each in usual)),
            "store": next(iter(present(fields.till[:1], STORE + SITE)), None),
            "categories are in": fields.category and quoted(fields.category),
        }
        return {label: str(value) for label, value in values.items() if value}


@lru_cache(maxsize=16)
def _names_decimal_commas(column: str) -> bool:
    return writes_decimal_comma(language_of(column))
