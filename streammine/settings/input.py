"""How records become baskets. Whatever is left unset is found from the input itself."""

import codecs
import csv
import math
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, PlainValidator, field_validator, model_validator

from streammine.model import SAME_VISIT
from streammine.settings.values import Duration, FeedSettings, parse_duration

InputFormat = Literal["json", "basket", "fimi", "long", "onehot"]
DATE_ORDERS = ("day-first", "month-first", "year-first")
NAMED_TIME_FORMATS = (*DATE_ORDERS, "epoch", "days", "spreadsheet")
NONE = "none"
"""The value that turns down what would be found unaided."""


def parse_where(text: str) -> tuple[str, bool, list[str]]:
    """Return the field of `Status=Closed,Paid` or `Void?!=true`, whether the test is `!=`, and the values."""
    name, equals, values = text.partition("=")
    if not (equals and name.removesuffix("!").strip()):
        raise ValueError("expected a condition such as 'Status=Closed,Paid' or 'Void?!=true', or none")
    listed = next(csv.reader([values.removeprefix("=")], skipinitialspace=True), [])
    return name.removesuffix("!").strip(), name.endswith("!"), listed or [""]


def _parse_span(value: object) -> timedelta | None:
    return None if value in (None, NONE) else parse_duration(value)


class InputSettings(FeedSettings):
    """Input"""

    input_format: InputFormat | None = Field(default=None, description="The shape of the input, if not found unaided.")
    encoding: str | None = Field(
        default=None, description="Such as windows-1252. A file's is detected; a pipe or a topic is UTF-8."
    )
    delimiter: str | None = Field(default=None, description="What separates cells: one character, or 'tab'.")
    basket_field: str | None = Field(
        default=None, description="Field or column that identifies a basket, or several: member,date."
    )
    till_field: str | None = Field(
        default=None,
        description="Fields, such as store,till, that each number their own baskets, or 'none'.",
    )
    item_field: str | None = Field(default=None, description="Field, column or path of the items: sku, lines[].sku.")
    name_field: str | None = Field(default=None, description="Field or column of the items' display names, or 'none'.")
    item_separator: str | None = Field(
        default=None, min_length=1, description="What separates the items, if one cell lists them all, or 'none'."
    )
    time_field: str | None = Field(default=None, description="Field or column of the time, two (date,time), or 'none'.")
    quantity_field: str | None = Field(default=None, description="Field or column of the quantity, or 'none'.")
    amount_field: str | None = Field(default=None, description="Field or column of a line's net amount, or 'none'.")
    price_field: str | None = Field(
        default=None, description="Field or column of the unit price, where there is no amount, or 'none'."
    )
    customer_field: str | None = Field(default=None, description="Field or column of who bought, or 'none'.")
    time_format: str | None = Field(
        default=None,
        description="day-first, month-first, year-first, epoch, days, spreadsheet, or a pattern: '%d/%m/%Y %H:%M'.",
    )
    where: tuple[str, ...] = Field(
        default=(),
        title="CONDITION",
        description="Keep only such records: 'Status=Closed,Paid', 'Void?!=true'. 'none' also keeps what is no sale.",
    )
    basket_span: Annotated[timedelta | None, PlainValidator(_parse_span)] = Field(
        default=timedelta(seconds=SAME_VISIT),
        description="Line items with one id that lie further apart are different baskets. 'none' joins them all.",
    )
    basket_gap: Duration = Field(
        default=timedelta(minutes=5),
        description="On a live feed, a basket of line items first counts after this long.",
    )
    ignore_item: tuple[str, ...] = Field(default=(), description="Leave out this item, or those that match: 'BAG*'.")
    max_basket_items: int = Field(default=10_000, ge=1, le=100_000, description="Reject a basket with more items.")
    fold_case: bool = Field(default=False, description="Read item names in lower case, so that Tea is tea.")
    catalog: Path | None = Field(default=None, description="A table of item codes with their names and categories.")
    level: str | None = Field(default=None, description="Mine this column of --catalog in place of the items.")

    @property
    def needs_money_and_customers(self) -> bool:
        """Whether the result may depend on them. If not, a reader can save itself their columns."""
        return True

    @property
    def same_visit(self) -> float:
        """--basket-span in seconds."""
        return self.basket_span.total_seconds() if self.basket_span else math.inf

    @field_validator("where")
    @classmethod
    def _conditions_are_well_formed(cls, conditions: tuple[str, ...]) -> tuple[str, ...]:
        conditions = tuple(" ".join(text.splitlines()) for text in conditions)
        for text in set(conditions) - {NONE}:
            parse_where(text)
        return conditions

    @field_validator("encoding")
    @classmethod
    def _encoding_is_known(cls, encoding: str | None) -> str | None:
        if encoding is None:
            return None
        try:
            "".encode(encoding).decode(encoding, "replace")
            return codecs.lookup(encoding).name
        except (LookupError, ValueError):
            raise ValueError("expected a text encoding such as utf-8, utf-16 or windows-1252") from None

    @field_validator("delimiter")
    @classmethod
    def _delimiter_is_one_character(cls, delimiter: str | None) -> str | None:
        if delimiter in ("tab", r"\t"):
            return "\t"
        if delimiter is not None and (len(delimiter) != 1 or not delimiter.isascii() or delimiter in '"\r\n\0'):
            raise ValueError("expected one ASCII character such as ';', or 'tab'")
        return delimiter

    @field_validator("time_format")
    @classmethod
    def _time_format_is_usable(cls, pattern: str | None) -> str | None:
        if pattern is None or pattern in NAMED_TIME_FORMATS:
            return pattern
        day = datetime(2001, 2, 3, tzinfo=UTC)
        try:
            # Python deprecates reading a date with no year. These two years have the same weekdays.
            has_year = day.strftime(pattern) != day.replace(year=2007).strftime(pattern)
            if has_year and datetime.strptime(day.strftime(pattern), pattern).date() == day.date():
                return pattern
        except Exception:  # strptime lets the errors of its regular expressions through
            pass
        raise ValueError(f"expected {', '.join(NAMED_TIME_FORMATS)}, or a pattern with a whole date: '%d/%m/%Y %H:%M'")

    @model_validator(mode="after")
    def _level_has_a_catalog(self) -> Self:
        if self.level and not self.catalog:
            raise ValueError("--level names a column of the catalog, so it needs --catalog")
        return self
