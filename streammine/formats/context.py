"""What holds for the whole of one input."""

import logging
from collections.abc import Iterable
from pathlib import PurePath

from streammine.formats.planning.plan import Plan
from streammine.formats.records import MAX_NAME_LENGTH, BadRecord, quoted
from streammine.formats.values.descriptions import Descriptions
from streammine.formats.values.items import ItemNames
from streammine.formats.values.times import TimeReader
from streammine.model import Batch, tidy
from streammine.settings.input import InputSettings

log = logging.getLogger(__name__)

NO_TIME = "a time window needs the time of each basket: name it with --time-field, or give --window a number of baskets"
_MAX_NOTICES = 10


class InputContext:
    """The settings of one input, and what has been learned of its items and times so far."""

    def __init__(self, settings: InputSettings, name: str, *, needs_time: bool, live: bool = False) -> None:
        self.settings = settings
        self.name = name
        self.needs_own_time = needs_time and not live  # On a live feed, a record's arrival stands in.
        self.time_matters = needs_time or bool(settings.time_field or settings.time_format)
        self.items = ItemNames(settings)
        self.descriptions = Descriptions()
        self.times = TimeReader(settings)
        self.header = b""
        """The header of a table. A pipe stores it, for rows that come without one after a restart."""
        self._notices: set[str] = set()
        self._new_plan: dict[str, str] = {}

    @property
    def suffix(self) -> str:
        """The `.csv` of `Sales.CSV.gz`."""
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    def notice(self, message: str, level: int = logging.INFO) -> None:
        """Log a message about this input, once."""
        if message not in self._notices and len(self._notices) < _MAX_NOTICES:
            self._notices.add(message)
            log.log(level, "%s: %s", self.name, message)

    def announce(self, plan: Plan) -> None:
        """Tell the log, and the next batch, how the input is read."""
        self._new_plan = self._new_plan or {"input": self.name, **plan.described(self.settings)}
        self.times.usual_order = plan.fields.dates
        if plan.fields.roles():
            self.notice(plan.summary())

    def annotate(self, batch: Batch) -> Batch:
        """Return the batch, with what has been learned since the last one."""
        batch.plan, self._new_plan = self._new_plan, {}
        self.descriptions.tell(Batch() if self.settings.level else batch)  # A level is its own name.
        return batch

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
        return name
