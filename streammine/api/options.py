"""The settings as keyword arguments.

`streammine.settings` defines and checks them. They are listed again here only for editors and type checkers, which
cannot derive the keywords, or the looser types that they take, from a model. A test keeps the two lists equal.
"""

from collections.abc import Iterable, Mapping
from datetime import date, timedelta
from fractions import Fraction
from pathlib import Path
from typing import Literal, TypedDict, TypeVar, cast, get_origin
from zoneinfo import ZoneInfo

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from streammine.errors import SettingsError, did_you_mean
from streammine.formats.text.cells import cell_text
from streammine.formats.values.json import is_nested
from streammine.settings.batch import Algorithm
from streammine.settings.input import InputFormat
from streammine.settings.rules import Measure
from streammine.settings.values import SettingsGroup

Model = TypeVar("Model", bound=SettingsGroup)
Number = float | str | Fraction
"""A number may be written as 0.005 or as "0.5%"."""
Items = str | int | Iterable[str | int]


class _RuleOptions(TypedDict, total=False):
    min_support: Number | None
    min_count: int | None
    min_confidence: Number
    max_consequent: int
    max_length: int | None
    keep_redundant: bool
    max_patterns: int

    min_lift: Number | None
    min_adjusted_lift: Number | None
    min_leverage: Number | None
    min_conviction: Number | None
    min_kulczynski: Number | None
    max_imbalance_ratio: Number | None
    antecedent_has: Items
    antecedent_lacks: Items
    consequent_has: Items
    consequent_lacks: Items
    min_improvement: Number | None
    significance: Number | None
    min_customers: int
    top: int | None
    sort: Measure | Literal["value"]


class _InputOptions(TypedDict, total=False):
    input_format: InputFormat | None
    basket_field: str | None
    till_field: str | None
    item_field: str | None
    name_field: str | None
    item_separator: str | None
    where: str | Iterable[str]
    basket_span: str | timedelta | None
    time_field: str | None
    quantity_field: str | None
    amount_field: str | None
    price_field: str | None
    customer_field: str | None
    segment_field: str | None
    max_segments: int
    time_format: str | None
    timezone: str | ZoneInfo
    ignore_item: Items
    max_basket_items: int
    fold_case: bool
    catalog: str | Path | None
    level: str | None
    skip_bad: bool


class CompareOptions(_InputOptions, total=False):
    from_: str | date | None
    to: str | date | None
    top: int | None
    min_customers: int


class MineOptions(_RuleOptions, _InputOptions, total=False):
    from_: str | date | None
    to: str | date | None
    algorithm: Algorithm
    chunk_size: int | None
    spark: str | None


class MinerOptions(_RuleOptions, _InputOptions, total=False):
    window: int | str | timedelta
    slide: int | str | timedelta | None
    forget_after: str | timedelta | None
    trend: bool
    signals: bool
    tolerance: Number
    hysteresis: Number


def validate(model: type[Model], options: Mapping[str, object]) -> Model:
    """The settings that these keyword arguments give. Raises `SettingsError`."""
    lists = {name for name, field in model.model_fields.items() if get_origin(field.annotation) is tuple}
    try:
        return model.model_validate(
            {name: as_list(value) if name in lists else value for name, value in options.items()}
        )
    except ValidationError as error:
        raise SettingsError("; ".join(_in_words(each, model) for each in error.errors())) from None


def as_list(value: object) -> list[str]:
    """Items as text, spelt as in a basket. One item may stand for a list of one, and None for an empty list."""
    if value is None:
        return []
    return list(map(cell_text, cast(Iterable[object], value))) if is_nested(value) else [cell_text(value)]


def _in_words(error: ErrorDetails, model: type[SettingsGroup]) -> str:
    name = "".join(map(str, error["loc"][:1]))
    if error["type"] == "extra_forbidden":
        return f"unknown setting {name}{did_you_mean(name, model.model_fields)}"
    return f"{name}: {error['msg'].removeprefix('Value error, ')}".removeprefix(": ")
