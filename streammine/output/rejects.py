"""Reports rejected records: a few in the log, and all of them in a file if asked."""

import base64
import logging
import os
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO, Self

import msgspec

from streammine.errors import SettingsError, StreammineError
from streammine.model import Rejected, place_of
from streammine.output.text import counted
from streammine.output.throttle import Throttle

log = logging.getLogger(__name__)

_LONGEST_DETAIL = 300


def encode_rejected(rejected: Rejected) -> bytes:
    """One line of the rejects file. A record that is not UTF-8 is kept in base64, so that no byte is lost."""
    entry = {name: getattr(rejected, name) for name in ("reason", "detail", "source", "number")}
    try:
        entry["record"] = rejected.raw.decode()
    except UnicodeDecodeError:
        entry["record_base64"] = base64.b64encode(rejected.raw).decode()
    return msgspec.json.encode(entry) + b"\n"


def _open_to_append(path: Path) -> BinaryIO:
    """A new file is for its owner alone, since a record may say who bought."""
    return open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600))


class RejectTotal(msgspec.Struct):
    """How many records were rejected for one reason, and the place and the fault of the last."""

    reason: str
    count: int
    last: str


class RejectLog:
    """Counts, logs and stores rejected records. Leaving its `with` block logs the totals."""

    def __init__(self, path: Path | None = None) -> None:
        self.totals: Counter[str] = Counter()
        self.throttle = Throttle()
        self._path = path
        self._last: dict[str, str] = {}
        if path:
            try:
                _open_to_append(path).close()
            except OSError as error:
                raise SettingsError(f"cannot open the rejects file {path}: {error.strerror}") from None

    def add(self, records: Sequence[Rejected]) -> None:
        for record in records:
            where = place_of(record.source, record.number)
            detail = record.detail[:_LONGEST_DETAIL]
            kind = f"rejected ({record.reason})"
            self._last[record.reason] = f"{where}: {detail}"
            self.totals[record.reason] += 1
            self.throttle.log(logging.WARNING, kind, f"{where} {kind}: {detail}")
        if records and self._path:
            try:
                # Opened each time, so that the file can be rotated.
                with _open_to_append(self._path) as file:
                    file.write(b"".join(map(encode_rejected, records)))
            except OSError as error:
                raise StreammineError(f"cannot write to the rejects file {self._path}: {error.strerror}") from None

    def by_reason(self) -> list[RejectTotal]:
        """The totals, with the commonest reason first. Any thread may ask."""
        return [RejectTotal(reason, count, self._last[reason]) for reason, count in self.totals.copy().most_common()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.totals:
            reasons = ", ".join(f"{number:,} {reason}" for reason, number in self.totals.most_common())
            kept = f"they are in {self._path}" if self._path else "--rejects FILE would keep them"
            log.warning("rejected %s in all (%s); %s", counted(self.totals.total(), "record"), reasons, kept)
