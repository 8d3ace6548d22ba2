"""The offsets from UTC that an input's times name, from which a report finds its time zone."""

import re
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.formats.arrays import flags

_DAY = 86_400
_SUFFIX = re.compile(r"Z$|[-+][\d:]+$")


class Offsets:
    """Keeps one time of each day for each offset. None is the offset of a time that names none."""

    def __init__(self) -> None:
        self._times: dict[tuple[timedelta | None, int], float] = {}

    def note(self, offset: timedelta | None, time: float) -> None:
        self._times[offset, 0 if offset is None else int(time // _DAY)] = time

    def note_column(self, texts: pa.Array, times: np.ndarray) -> None:
        """Note times in ISO 8601, each of which ends in an offset."""
        is_left = ~np.isnan(times)
        while is_left.any():
            (suffix,) = _SUFFIX.findall(texts[int(is_left.argmax())].as_py())
            offset = datetime.fromisoformat(f"2000-01-01T00:00{suffix}").utcoffset()
            has_suffix = flags(pc.ends_with(texts, suffix))
            is_left &= ~has_suffix
            own = times[has_suffix]
            _, firsts = np.unique((own / _DAY).astype(np.int64), return_index=True)
            for time in own[firsts].tolist():
                self.note(offset, time)

    def take(self) -> dict[tuple[timedelta | None, int], float]:
        """The times that have been noted since the last call, by offset and day."""
        times = self._times
        self._times = {}
        return times
