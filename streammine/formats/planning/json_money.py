"""Chooses the money of JSON lines. Their keys only nominate, so the first lines with those keys serve as a table."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from streammine.formats.planning.money import nominees, with_money
from streammine.formats.planning.plan import Fields
from streammine.formats.planning.sample import Sample
from streammine.formats.planning.vendors import VENDORS, Vendor
from streammine.settings.input import InputSettings

_MOST_LINES = 500
_MOST_CHOICES = 100


class JsonPricings:
    """Remembers the choice for each set of nominated keys, so that a line's other keys make no difference."""

    def __init__(self, records: Callable[[], Iterable[Any]]) -> None:
        """`records` gives some of those that are being read, decoded."""
        self._records = records
        self._chosen: dict[object, Fields] = {}

    def with_money(
        self, fields: Fields, keys: Sequence[str], settings: InputSettings, vendor: str | None, *, is_nested: bool
    ) -> Fields:
        """Return the fields of lines that have these keys, with their pricing."""
        layout = VENDORS.get(vendor or "", Vendor())
        if layout.pricings or settings.amount_field or settings.price_field:
            own = Sample(keys)
        elif not (nominated := nominees(keys, fields)):
            return fields
        else:
            choice = fields.item, fields.quantity, is_nested, *nominated
            if choice not in self._chosen and len(self._chosen) < _MOST_CHOICES:
                sample = self._sample(keys, {*nominated[:1], (fields.item or "").split(".")[0]})
                self._chosen[choice] = _with_json_money(fields, sample, settings, Vendor(), is_nested)
            chosen = self._chosen.get(choice, fields)
            return replace(fields, quantity=chosen.quantity, pricing=chosen.pricing, why_no_money=chosen.why_no_money)
        return _with_json_money(fields, own, settings, layout, is_nested)

    def _sample(self, keys: Sequence[str], needed: set[str]) -> Sample:
        rows: list[list[str]] = []
        for record in self._records():
            rows += ([_cell(line.get(key)) for key in keys] for line in _objects_in(record) if needed <= line.keys())
            if len(rows) >= _MOST_LINES:
                break
        return Sample(keys, rows[:_MOST_LINES])


def _with_json_money(
    fields: Fields, sample: Sample, settings: InputSettings, vendor: Vendor, is_nested: bool
) -> Fields:
    fields = with_money(fields, sample, settings, vendor, is_nested=is_nested)
    pricing = fields.pricing
    if pricing and not any("," in cell for cell in sample[pricing.field]):
        return replace(fields, pricing=pricing._replace(decimal_mark="."))  # whatever language its key is in
    return fields


def _objects_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _objects_in(inner)


def _cell(value: Any) -> str:
    return "" if isinstance(value, dict | list | None) else str(value).strip()
