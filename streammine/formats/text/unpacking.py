"""Turns what a file or a pipe holds into chunks of UTF-8 text whose lines end with LF."""

import codecs
import csv
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any, BinaryIO, cast

import numpy as np

from streammine.errors import InputError, SettingsError
from streammine.formats.records import quoted
from streammine.formats.text.cells import cell_text

log = logging.getLogger(__name__)

_TITLE_ROWS = 30
GZIP = b"\x1f\x8b"
PARQUET = b"PAR1\x15"
SPREADSHEETS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
KEEP_BAD_BYTES = "streammine.keep"
GZIP_ERRORS = (EOFError, zlib.error, gzip.BadGzipFile)
_CHUNK = 1 << 17
_FILE_CHUNK = 1 << 19
_DETECTED_BYTES = 8 << 20
_ASCII = bytes(range(128))
_JSON = re.compile(rb'\s*(?:\{|\[\s*[\[{"])')
_ENCODINGS = dict.fromkeys(["utf-16", "utf-32", "cp1250", "cp1251", "gb18030", "cp932", "cp949", "big5hkscs"], 1.0)
_ENCODINGS |= {"cp1252": 1.4, "cp1254": 1.41}
"""The weight of each. chardet ranks `£` as it does Polish letters, and Turkish ones as it does Icelandic."""


def _keep_bad_bytes(error: UnicodeError) -> tuple[str, int]:
    """Return what encodes to bytes that are not UTF-8, so that one record is rejected and the rest are read."""
    bad = cast(UnicodeDecodeError, error)
    return "".join(chr(0xDC80 | byte) for byte in bad.object[bad.start : bad.end]), bad.end


codecs.register_error(KEEP_BAD_BYTES, _keep_bad_bytes)


def to_utf8(text: str) -> bytes:
    """Return decoded text as UTF-8 without byte-order marks, of which files that were joined have several."""
    return text.replace("\ufeff", "").encode(errors="surrogateescape")


class Transcoder:
    """Turns the chunks of one stream into UTF-8 without byte-order marks, and CRLF and CR into LF."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self._name = name
        self._encoding = encoding
        self._decoder = codecs.getincrementaldecoder(encoding or "utf-8")(KEEP_BAD_BYTES)
        self._is_utf8 = codecs.lookup(encoding or "utf-8").name == "utf-8"
        self._after_cr = False

    def __call__(self, chunk: bytes, *, final: bool = False) -> bytes:
        text = chunk if self._would_stay(chunk) else self._as_utf8(chunk, final)
        if text:  # A CR ends its line at once, since a live feed cannot wait to see whether an LF follows.
            follows_cr = self._after_cr
            self._after_cr = text.endswith(b"\r")
            text = text.removeprefix(b"\n") if follows_cr else text
        return _with_line_feeds(text) if b"\r" in text else text

    def _would_stay(self, chunk: bytes) -> bool:
        """Return whether it is UTF-8 with no part of a byte-order mark. Bad bytes are kept in any case."""
        return self._is_utf8 and codecs.BOM_UTF8[:1] not in chunk and not self._decoder.getstate()[0]

    def _as_utf8(self, chunk: bytes, final: bool) -> bytes:
        try:
            return to_utf8(self._decoder.decode(chunk, final))
        except UnicodeError as error:
            encoding = self._encoding
            raise InputError(f"{self._name} is not in the encoding {encoding} ({error}); try {encoding}-le") from None


def _with_line_feeds(text: bytes) -> bytes:
    characters = np.frombuffer(text, np.uint8)
    if ((characters[:-1] == ord("\r")) > (characters[1:] == ord("\n"))).any():
        return text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text.replace(b"\r", b"") + b"\n" * text.endswith(b"\r")  # One byte is sought far more quickly than two.


def _peek(file: BinaryIO, size: int = 8) -> bytes:
    start = file.tell()
    data = file.read(size)
    file.seek(start)
    return data


def _gunzipped(file: BinaryIO) -> BinaryIO:
    return cast(BinaryIO, gzip.GzipFile(fileobj=file)) if _peek(file).startswith(GZIP) else file


def as_parquet(file: BinaryIO) -> BinaryIO | None:
    """Return the Parquet that a file holds, or None with the file left as it was."""
    start = file.tell()
    with suppress(*GZIP_ERRORS):
        inner = _gunzipped(file)
        if _peek(inner).startswith(PARQUET):
            return inner
    file.seek(start)
    return None


def unpack(file: BinaryIO, name: str, encoding: str | None) -> Iterator[bytes]:
    """Yield the text of a file, which may be gzipped or a spreadsheet."""
    try:
        file = _gunzipped(file)
        if _peek(file).startswith(SPREADSHEETS):
            yield from map(Transcoder(name, None), _spreadsheet_text(file, name))
            return
        transcode = Transcoder(name, encoding or _encoding_of(_peek(file, _DETECTED_BYTES), name))
        yield from map(transcode, iter(partial(file.read, _FILE_CHUNK), b""))
        yield transcode(b"", final=True)
    except GZIP_ERRORS as error:
        raise InputError(f"{name} is a damaged gzip file: {error}") from None


def _encoding_of(start: bytes, name: str) -> str | None:
    """Return the encoding of a file that starts so, or None for UTF-8."""
    if start.isascii() or _JSON.match(start):
        return None
    # chardet rules UTF-8 out for one damaged byte, which should cost one record and not every accent in the file.
    beyond_ascii = len(start.translate(None, _ASCII))
    if 2 * len(start.decode(errors="ignore").encode().translate(None, _ASCII)) > beyond_ascii:
        return None
    from chardet import detect_all

    ranked = detect_all(
        start, ignore_threshold=True, max_bytes=_DETECTED_BYTES, include_encodings=_ENCODINGS, compat_names=False
    )
    best = max(ranked, key=lambda each: each["confidence"] * _ENCODINGS.get(each["encoding"] or "", 0))
    encoding = best["encoding"]
    if encoding:
        log.info("%s: read as %s; --encoding names another", name, encoding)
    return encoding


def _below_titles(sheet: list[list[Any]]) -> list[list[Any]]:
    """Return the sheet from the first row that fills most of its columns."""
    wide = (at for at, row in enumerate(sheet[:_TITLE_ROWS]) if 2 * row.count("") < len(row))
    return sheet[next(wide, 0) :]


def _same_table(sheet: list[list[Any]], header: list[Any]) -> list[list[Any]]:
    """Return the sheet's table with its columns in the order of this header, or no rows if it has other headings."""
    table = _below_titles(sheet)
    if not table or table[0] == header:
        return table
    if len(set(header)) < len(header) or set(table[0]) != set(header):
        return []
    columns = list(map(table[0].index, header))
    return [[row[column] for column in columns] for row in table]


def _spreadsheet_text(file: BinaryIO, name: str) -> Iterator[bytes]:
    """Yield the longest sheet as CSV, and with it those that carry on the same table under the same headings."""
    try:
        from python_calamine import CalamineError, CalamineWorkbook
    except ImportError:
        raise SettingsError(f"{name} is a spreadsheet, which needs: pip install 'streammine[xlsx]'") from None
    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(skip_empty_area=False)
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise InputError(f"{name} is not a spreadsheet that can be read ({error}); unpack it if it is a zip") from None
    longest = max(sheets.values(), key=len, default=[])
    header = next(iter(_below_titles(longest)), [])
    tables = {title: _same_table(sheet, header) for title, sheet in sheets.items()}
    read = [title for title, table in tables.items() if table]
    skipped = [title for title, sheet in sheets.items() if sheet and title not in read]
    if skipped:
        log.warning("%s: the sheets %s are skipped: they lack the headings of %s", name, quoted(skipped), quoted(read))
    rows = longest if len(read) == 1 else list(chain.from_iterable(tables.values()))
    for start in range(0, len(rows), 1_000):
        csv.writer(text := io.StringIO()).writerows(map(cell_text, row) for row in rows[start : start + 1_000])
        yield text.getvalue().encode()


class PipeUnpacker:
    """Gives the text of a pipe, which may be gzipped, a bounded piece at a time."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self._name = name
        self._transcode = Transcoder(name, encoding)
        self._unread = b""
        self._is_gzip: bool | None = None
        """None until enough bytes have come to tell."""
        self._member: zlib._Decompress | None = None
        """The gzip member that has begun and not ended. A pipe may carry several, one after another."""
        self.has_more = False
        """Whether `read` has more to give without another chunk."""

    def read(self, chunk: bytes = b"") -> bytes:
        self._unread += chunk
        if self._is_gzip is None and not GZIP.startswith(self._unread[:3]):
            self._is_gzip = self._unread.startswith(GZIP)
        if self._is_gzip is False:
            chunk = self._unread
            self._unread = b""
            return self._transcode(chunk)
        if not (self._is_gzip and (self._unread or self._member)):
            return b""
        member = self._member or zlib.decompressobj(zlib.MAX_WBITS | 16)
        try:
            piece = member.decompress(self._unread, _CHUNK)
        except zlib.error as error:
            raise InputError(f"{self._name} is damaged gzip: {error}") from None
        self._member, self._unread = (None, member.unused_data) if member.eof else (member, member.unconsumed_tail)
        self.has_more = bool(self._unread) or (len(piece) == _CHUNK and not member.eof)
        return self._transcode(piece)

    def finish(self) -> bytes:
        if self._member:
            raise InputError(f"{self._name} is gzip that ends too soon")
        return self._transcode(self._unread, final=True)
