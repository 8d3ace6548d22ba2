"""Values that wait for their turn, in memory while they are few and otherwise on disk."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Generic, NewType, Self, TypeVar

from streammine.errors import no_temporary_room

_KEPT_IN_MEMORY = 1 << 20
Value = TypeVar("Value")
Ticket = NewType("Ticket", int)


class Spool(Generic[Value]):
    """A temporary file with no name, which nothing else can read and which is gone however the process ends."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_KEPT_IN_MEMORY)  # noqa: SIM115
        self._size = 0

    def put(self, value: Value) -> Ticket:
        with _needing_disk():
            ticket = Ticket(self._file.seek(self._size))
            pickle.dump(value, self._file, pickle.HIGHEST_PROTOCOL)
            self._size = self._file.tell()
        return ticket

    def get(self, ticket: Ticket) -> Value:
        with _needing_disk():
            self._file.seek(ticket)
            value: Value = pickle.load(self._file)
        return value

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with _needing_disk():
            self._file.close()


@contextmanager
def _needing_disk() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise no_temporary_room(error) from None
