"""What holds for the whole of one input."""

import logging
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from streammine.baskets import Baskets, Batch
from streammine.formats.amounts import AmountReader
from streammine.formats.catalog import load_catalog
from streammine.formats.planning.origin import NO_TIME, InputOrigin
from streammine.formats.planning.plan import Plan
from streammine.formats.records import MAX_NAME_LENGTH, BadRecord, quoted
from streammine.formats.text.spelling import plainly
from streammine.formats.values.descriptions import Descriptions
from streammine.formats.values.items import ItemNames
from streammine.formats.values.times import TimeReader
from streammine.model import ID_SEPARATOR, tidy
from streammine.settings.input import InputSettings

_MAX_PLACES = 20_000


class InputContext(InputOrigin):
    """The settings of one input, and what has been learned of its items and times so far."""

    def __init__(self, settings: InputSettings, name: str, *, needs_time: bool, live: bool = False) -> None:
        # On a live feed, a record's arrival stands in for its time.
        super().__init__(settings, name, needs_own_time=needs_time and not live)
        self.time_matters = needs_time or bool(settings.time_field or settings.time_format)
        self.items = ItemNames(settings, load_catalog(settings))
        self.descriptions = Descriptions()
        self.times = TimeReader(settings)
        self.amounts = AmountReader()
        self.header = b""
        """The header of a table. A pipe stores it, for rows that come without one after a restart."""
        self.plan: Plan | None = None
        """The plan that was announced last."""
        self.is_live = live
        self.files: dict[str, int] = {}
        """If the input is several files that are read as one table: how many of its lines come before each."""
        self.repeated_headers: set[int] = set()
        """The lines at which the header of line items has come again, as it does in `cat *.csv`."""
        self._has_replanned = False
        self._has_respelled = False
        self._new_plan: dict[str, str] = {}
        self._places: dict[str, str] = {}
        """The spelling of each store, till and segment, by its plain form."""
        self._spellings: set[str] = set()

    @property
    def knows_basket_id(self) -> bool:
        """Whether the user or a vendor's layout named the id, so that baskets of one line are no cause for doubt."""
        return bool(self.settings.basket_field or (self.plan and self.plan.fields.vendor))

    @property
    def states_order_net(self) -> bool:
        """Whether the sum that lines give for their order is what is left after its discount."""
        return bool(self.plan and self.plan.fields.pricing and self.plan.fields.pricing.order_net)

    @property
    def has_learned(self) -> bool:
        """Whether some rows have changed how others are read: their plan, dates, stores or items' names."""
        has_renamed = self._has_respelled or self.descriptions.have_differed
        return self._has_replanned or self.times.order.has_learned or has_renamed

    @property
    def seams(self) -> list[int]:
        """The lines after which another export may begin. They part its `files`, or else repeat its header."""
        return list(self.files.values())[1:] or sorted(self.repeated_headers)

    def part_of(self, numbers: np.ndarray) -> np.ndarray:
        """Return how many `seams` come before each of these lines."""
        return np.searchsorted(self.seams, numbers)

    def as_read(self, plan: Plan) -> Plan:
        """Return the plan of a table, less the columns that nothing will ask for."""
        fields = plan.fields
        if self.settings.needs_money_and_customers:
            return plan
        pricing = fields.pricing if fields.conditions else None  # It decides whether a return is a line of its order.
        return replace(plan, fields=replace(fields, pricing=pricing, customer=()))

    def announce(self, plan: Plan) -> None:
        """Tell the log, and the next batch, how the input is read."""
        self._new_plan = self._new_plan or {"input": self.name, **plan.described(self.settings)}
        self._has_replanned |= self.plan not in (None, plan)
        self.plan = plan
        for place in plan.places:
            self._spell(place)
        self.times.order.usual = plan.fields.dates
        if plan.fields.roles():
            self.notice(plan.summary())
        if plan.fields.why_no_money:
            self.notice(plan.fields.why_no_money, logging.WARNING)

    def annotate(self, batch: Batch) -> Batch:
        """Return the batch, with what has been learned since the last one."""
        batch.plan, self._new_plan = self._new_plan, {}
        batch.unreadable_amounts += self.amounts.take_unreadable()
        batch.offsets = self.times.offsets.take()
        self.descriptions.tell(Batch() if self.settings.level else batch)  # A level is its own name.
        batch.baskets = self.with_currencies(batch.baskets)
        return batch

    def with_currencies(self, baskets: Baskets) -> Baskets:
        """Return the baskets, marked with the currencies that the input has had so far."""
        return baskets if baskets.amounts is None else replace(baskets, currencies=self.amounts.currencies)

    def time(self, parts: Iterable[object], *, of_line: bool) -> float | None:
        """Return the time in one value, or in a date and a time of day."""
        matters = of_line or self.time_matters  # A whole basket in a count window can do without.
        try:
            time = self.times.read(*parts, matters=matters)
        except BadRecord:
            if matters:
                raise
            return None
        if time is None and self.needs_own_time:
            raise BadRecord("no_time", f"the record has no time, and {NO_TIME}")
        return time

    def segment(self, value: object) -> str:
        """Return the name of a segment. Raises `BadRecord`."""
        name = "" if value is None or isinstance(value, list | dict) else tidy(str(value))
        if not 0 < len(name) <= MAX_NAME_LENGTH:
            field = quoted(self.settings.segment_field)
            raise BadRecord("no_segment", f"--segment-field {field} is missing, blank or not a name")
        # A live segment outlasts this run, so its name must not hang on the spelling that happens to come first.
        return name if self.is_live else self._spell(name)

    def till(self, key: str) -> str:
        """Return the store and till of a line in one spelling, so that `NORTH` beside `North` splits no order."""
        return ID_SEPARATOR.join(map(self._spell, key.split(ID_SEPARATOR)))

    def _spell(self, place: str) -> str:
        if place in self._spellings:
            return place
        if len(self._places) >= _MAX_PLACES or len(place) > MAX_NAME_LENGTH:
            return self._places.get(plainly(place), place)
        spelling = self._places.setdefault(plainly(place), place)
        self._spellings.add(spelling)
        self._has_respelled |= spelling != place
        return spelling
