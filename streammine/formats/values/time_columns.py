"""Reads the usual forms of time by column, to the same effect as `TimeReader`."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streammine.formats.arrays import flags
from streammine.formats.values.offsets import DAY, Offsets
from streammine.formats.values.times import EARLIEST, LATEST
from streammine.settings.input import DATE_ORDERS, InputSettings

_QUARTER_HOUR = 900
"""A time zone changes its offset only at a multiple of this."""
_EPOCH = datetime(1970, 1, 1)
_CLOCK = r"^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"
_ISO_FORMS = (_CLOCK + r"(Z|[-+]\d\d:\d\d)$", _CLOCK + "$")
_SUFFIX = re.compile(r"Z$|[-+][\d:]+$")
_EPOCH_UNITS = (1, 1_000)
"""Seconds and milliseconds. With ten digits of seconds, no such number could be a date."""


def usual_times(
    columns: list[pa.Array], count: int, settings: InputSettings, named: Offsets, *, are_numbers: bool
) -> np.ndarray:
    """Return the times that are in ISO 8601 or count from 1970, and NaN for the others."""
    times = np.full(count, np.nan)
    if columns and not are_numbers:
        texts = pc.binary_join_element_wise(*columns, " ")
        for form in _ISO_FORMS:
            fits = flags(pc.match_substring_regex(texts, form))
            if fits.any() and (found := iso_times(texts.filter(fits), settings, named)) is not None:
                times[fits] = found
            if fits.all():
                break
    elif len(columns) == 1 and settings.time_format in (None, "epoch"):
        numbers = np.asarray(pc.if_else(pc.equal(columns[0], ""), "nan", columns[0]).cast("float64"))
        for unit in _EPOCH_UNITS:
            fits = (numbers >= 1e9 * unit) & (numbers < 1e10 * unit)
            times[fits] = numbers[fits] / unit
    return times


def iso_times(texts: pa.Array, settings: InputSettings, named: Offsets) -> pa.Array | None:
    """Return the times if Arrow can read them all, as ISO 8601 with an offset throughout or with none."""
    for zone in (None, "UTC") if settings.time_format in (None, *DATE_ORDERS) else ():
        with suppress(pa.ArrowInvalid):
            texts[:1].cast(kind := pa.timestamp("us", zone))  # It fails far more quickly on one.
            seconds = np.asarray(texts.cast(kind).cast("int64")) / 1e6
            if seconds.min() < EARLIEST + 86_400 or seconds.max() > LATEST - 86_400:
                return None
            if not zone and str(settings.timezone) != "UTC":
                quarters, places = np.unique(seconds // _QUARTER_HOUR * _QUARTER_HOUR, return_inverse=True)
                offsets = (settings.timezone.utcoffset(_EPOCH + timedelta(seconds=at)) for at in quarters.tolist())
                seconds -= np.array([offset.total_seconds() if offset else 0 for offset in offsets])[places]
            if zone:
                _note_offsets(named, texts, seconds)
            else:
                named.note(None, seconds[0])
            return pa.array(seconds)
    return None


def _note_offsets(named: Offsets, texts: pa.Array, times: np.ndarray) -> None:
    """Note times in ISO 8601, each of which ends in an offset."""
    is_left = ~np.isnan(times)
    while is_left.any():
        (suffix,) = _SUFFIX.findall(texts[int(is_left.argmax())].as_py())
        offset = datetime.fromisoformat(f"2000-01-01T00:00{suffix}").utcoffset()
        has_suffix = flags(pc.ends_with(texts, suffix))
        is_left &= ~has_suffix
        own = times[has_suffix]
        _, firsts = np.unique((own / DAY).astype(np.int64), return_index=True)
        for time in own[firsts].tolist():
            named.note(offset, time)
