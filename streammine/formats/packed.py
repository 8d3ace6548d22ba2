"""Many records in one buffer."""

from collections.abc import Iterator, Sequence
from typing import overload

import numpy as np
from numpy.typing import NDArray


class PackedRecords(Sequence[bytes]):
    r"""Records that each lie between two bounds, and are followed there by a line feed.

    >>> records = PackedRecords.of_lines(b"tea\n\njam\n")
    >>> records.bounds.tolist(), list(records[1:])
    ([0, 4, 5, 9], [b'', b'jam'])
    """

    def __init__(self, data: bytes, bounds: NDArray[np.int64]) -> None:
        self.data = data
        self.bounds = bounds

    @classmethod
    def of(cls, records: Sequence[bytes]) -> "PackedRecords":
        if isinstance(records, PackedRecords):
            return records
        lengths = np.fromiter(map(len, records), np.int64, len(records))
        return cls(b"\n".join([*records, b""]), np.append(0, np.cumsum(lengths + 1)))

    @classmethod
    def of_lines(cls, text: bytes) -> "PackedRecords":
        """The lines that end in this text."""
        ends = np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n"))
        return cls(text, np.append(0, ends + 1))

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.bounds) - 1

    @property
    def first_bytes(self) -> NDArray[np.uint8]:
        """The first byte of each record, or the line feed of an empty one."""
        return np.frombuffer(self.data, np.uint8).take(self.bounds[:-1])

    def holding(self, part: bytes) -> NDArray[np.bool_]:
        """Which records hold these bytes, which must not have a line feed."""
        if part[:1] not in self.data or part not in self.data:  # One byte is sought far more quickly.
            return np.zeros(len(self), bool)
        return np.array([part in record for record in self], bool)

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __iter__(self) -> Iterator[bytes]:
        return map(self.data.__getitem__, map(slice, self.bounds[:-1].tolist(), (self.bounds[1:] - 1).tolist()))

    @overload
    def __getitem__(self, at: int) -> bytes: ...
    @overload
    def __getitem__(self, at: slice) -> Sequence[bytes]: ...
    def __getitem__(self, at: int | slice) -> bytes | Sequence[bytes]:
        places = range(len(self))[at]
        if isinstance(places, int):
            return self.data[self.bounds[places] : self.bounds[places + 1] - 1]
        if places.step != 1 or not places:
            return [self[place] for place in places]
        return PackedRecords(self.data, self.bounds[places.start : places.stop + 1])
