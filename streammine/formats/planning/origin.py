"""What is known of an input before any of it is read."""

import logging
import shlex
from collections.abc import Mapping
from pathlib import PurePath

from streammine.settings.input import InputSettings

log = logging.getLogger(__name__)

NO_TIME = "a time window needs the time of each basket: name it with --time-field, or give --window a number of baskets"
_MAX_NOTICES = 10


class InputOrigin:
    """The name and the settings of one input, and what the log has been told of it."""

    def __init__(self, settings: InputSettings, name: str, *, needs_own_time: bool) -> None:
        self.settings = settings
        self.name = name
        self.needs_own_time = needs_own_time
        self.earlier_items: Mapping[str, str] = {}
        """The column of items in the tables before this input, by their column of receipts."""
        self._notices: set[str] = set()

    @property
    def suffix(self) -> str:
        """The `.csv` of `Sales.CSV.gz`."""
        return PurePath(self.name.lower().removesuffix(".gz")).suffix

    def notice(self, message: str, level: int = logging.INFO) -> None:
        """Log a message about this input, once."""
        if message not in self._notices and len(self._notices) < _MAX_NOTICES:
            self._notices.add(message)
            log.log(level, "%s: %s", self.name, message)

    def command(self, *flags: str) -> str:
        """Return a command that mines this input with these flags."""
        return shlex.join(["streammine", "mine", self.name if self.suffix else "FILE", *flags])
