"""The start of a stream, kept until there is enough of it to plan by."""

import io
import re
from itertools import accumulate, islice

from streammine.errors import InputError
from streammine.formats.records import MAX_RECORD_BYTES
from streammine.formats.text.unpacking import PARQUET, SPREADSHEETS

SAMPLE_LINES = 500
_SAMPLE_BYTES, _LEAST_SAMPLE_LINES = 1 << 18, 5
"""A sample of long lines ends at this size, but has enough of them to tell a header from its rows."""
_JSON_LINE = re.compile(rb'\s*(\{.*\}|\[\s*["\d].*\])\s*\n')
_CONTROLS = bytes([*range(9), *range(14, 26)])


class Head:
    """A buffer that knows how many whole lines it holds, and the number of the first."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.data = bytearray()
        self.whole_lines = 0
        self.first_number = 1

    def add(self, data: bytes) -> None:
        self.data += data
        self.whole_lines += data.count(b"\n")

    @property
    def is_full(self) -> bool:
        return self.whole_lines >= SAMPLE_LINES or len(self.data) > MAX_RECORD_BYTES

    @property
    def opens_with_json(self) -> bool:
        """Whether the first line is a whole JSON record, by the look of it."""
        return self.whole_lines > 0 and bool(_JSON_LINE.match(self.data))

    def sample(self, *, final: bool) -> bytes:
        """Return the first lines. An unfinished one is among them only if it is the last of all, or very long."""
        lines = list(islice(io.BytesIO(self.data), SAMPLE_LINES))
        if not (final or lines[-1].endswith(b"\n") or len(lines[-1]) > _SAMPLE_BYTES):
            lines.pop()
        fitting = sum(end <= _SAMPLE_BYTES for end in accumulate(map(len, lines)))
        sample = b"".join(lines[: max(fitting, _LEAST_SAMPLE_LINES)])
        self._refuse_binary(sample)
        return sample

    def take(self, size: int | None = None) -> bytes:
        """Remove and return so many bytes, or all of them."""
        data = bytes(self.data[:size])
        del self.data[:size]
        self.first_number += (lines := data.count(b"\n"))
        self.whole_lines -= lines
        return data

    def _refuse_binary(self, sample: bytes) -> None:
        if sample.startswith((PARQUET, *SPREADSHEETS)):
            raise InputError(f"{self._name} is Parquet, a spreadsheet or a zip archive, which a pipe cannot carry")
        # Random bytes are 8% control characters. Text has a stray few, and fixed-width exports pad with NUL.
        unpadded = re.sub(rb"\0\0+", b"", sample)
        if len(unpadded) - len(unpadded.translate(None, _CONTROLS)) > max(4, len(sample) // 25):
            advice = "If it is UTF-16, give --encoding utf-16; if it is packed other than by gzip, unpack it"
            raise InputError(f"{self._name} is not UTF-8 text. {advice}")
