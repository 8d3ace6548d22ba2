"""The offsets from UTC that an input's times name, from which a report finds its time zone."""

from datetime import timedelta

DAY = 86_400


class Offsets:
    """Keeps one time of each day for each offset. None is the offset of a time that names none."""

    def __init__(self) -> None:
        self._times: dict[tuple[timedelta | None, int], float] = {}

    def note(self, offset: timedelta | None, time: float) -> None:
        self._times[offset, 0 if offset is None else int(time // DAY)] = time

    def take(self) -> dict[tuple[timedelta | None, int], float]:
        """The times that have been noted since the last call, by offset and day."""
        times = self._times
        self._times = {}
        return times
