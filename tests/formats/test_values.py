"""Times and quantities as they are written."""

from datetime import UTC, datetime
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from streammine.errors import SettingsError
from streammine.formats import LineFeed
from streammine.formats.records import BadRecord
from streammine.formats.values.quantities import parse_quantity
from streammine.formats.values.times import TimeReader
from streammine.settings.input import InputSettings
from tests.formats.support import DAY, faults, from_file, from_pipe, from_topic, times

MOMENT = DAY + 14 * 3600 + 5 * 60


def read_time(value, **settings):
    return TimeReader(InputSettings(**settings)).read(value)


@pytest.mark.parametrize(
    "value",
    [
        "2024-01-31T14:05:00Z",
        "2024-01-31 14:05",
        "2024-01-31T15:05:00.000+01:00",
        "2024-01-31 14:05:00 UTC",
        "2024/01/31 14:05",
        "20240131140500",
        20240131140500,
        "202401311405",
        MOMENT,
        str(MOMENT),
        Decimal(f"{MOMENT}.0"),
        MOMENT * 10**3,
        MOMENT * 10**6,
        MOMENT * 10**9,
        "31/01/2024 14:05",
        "31.1.24 14:05:00",
        "31.01.2024 14.05",
        "2024-01-31T14.05.00",
        "14:05 31.01.2024",
        "1/31/2024 2:05 PM",
        "31 Jan 2024 14:05",
        "31-JAN-24 14:05",
        "January 31, 2024 2:05pm",
        "Wed Jan 31 2024 15:05:00 GMT+0100 (Central European Standard Time)",
    ],
)
def test_ways_to_write_one_moment(value):
    assert read_time(value) == MOMENT


@pytest.mark.parametrize(
    ("value", "settings"),
    [
        ("2024-01-31 15:05", {"timezone": "Europe/Berlin"}),
        ("2024-01-31 15:05 CET", {"timezone": "Europe/Berlin"}),
        ("2024-01-31T14:05Z", {"timezone": "Europe/Berlin"}),
        ("24|01|31 1405", {"time_format": "%y|%m|%d %H%M"}),
        ("45322,586805556", {"time_format": "spreadsheet"}),
        ("45322 14:05", {"time_format": "spreadsheet"}),
    ],
)
def test_settings_settle_the_rest(value, settings):
    assert read_time(value, **settings) == MOMENT


@pytest.mark.parametrize(
    "value",
    ["soon", "14:05", "Jan 31", "March 2024", "31/31/2024", "2024-01-31 14:05 IST", "nan", "9999-12-31", True, 10**30],
)
def test_no_part_of_a_time_is_made_up(value):
    with pytest.raises(BadRecord):
        read_time(value)


@pytest.mark.parametrize(
    "cells",
    ["2024-01-31,14:05", "31.01.2024,2:05 PM", "2024-01-31 00:00:00,14:05:00", "20240131,1405", "20240131,140500"],
)
def test_a_date_and_a_time_may_be_two_columns(cells):
    assert times(from_file(f"Date,Time,Transaction,Item\n{cells},1,tea\n")) == [MOMENT]


@pytest.mark.parametrize(("text", "pattern"), [("31012024", "%d%m%Y"), ("1312024", "%m%d%Y"), ("240131", "%y%m%d")])
def test_a_date_in_digits_is_not_taken_for_seconds(text, pattern):
    with pytest.raises(SettingsError, match="may be a date, or count days or seconds"):
        from_file(dated(text))
    assert times(from_file(dated(text), time_format=pattern)) == [DAY]
    assert times(from_file(dated(text), time_format="epoch")) == [int(text)]


def dated(*dates):
    return "order,item,date\n" + "".join(f"1,tea,{date}\n" for date in dates)


def days(batch):
    return [f"{datetime.fromtimestamp(time, UTC):%b %d}" for time in times(batch)]


@pytest.mark.parametrize("read", [from_file, from_pipe])
def test_one_late_date_settles_day_and_month_for_all(read):
    early = ["01/02/2024"] * 10_000
    assert days(read(dated(*early, "13/02/2024"))) == ["Feb 01", "Feb 13"]
    assert days(read(dated(*early, "01/13/2024"))) == ["Jan 02", "Jan 13"]


def test_a_date_in_the_other_order_is_rejected():
    assert faults(from_file(dated("13/02/2024", "02/13/2024"))) == [(3, "bad_time")]


@pytest.mark.parametrize("read", [from_file, from_pipe])
def test_if_nothing_settles_them_the_user_is_asked(read):
    with pytest.raises(SettingsError, match=r"'01/02/2024'.*--time-format day-first"):
        read(dated("01/02/2024", "03/02/2024"))
    with pytest.raises(SettingsError, match="--time-format spreadsheet"):
        read(dated("45322.5"))
    assert days(read(dated("01/02/2024"), time_format="day-first")) == ["Feb 01"]
    assert days(read(dated("01/02/2024"), time_format="month-first")) == ["Jan 02"]


def test_a_live_feed_does_not_wait_long_to_ask():
    feed = LineFeed(InputSettings(), "stdin")
    feed.feed(dated("01/02/2024").encode(), 0)
    with pytest.raises(SettingsError, match="--time-format"):
        feed.idle(3)
    (rejected,) = from_topic(['{"order":1,"sku":"tea","date":"03/04/2024"}']).rejected
    assert "--time-format day-first" in rejected.detail


@pytest.mark.parametrize("settings", [{"time_format": "dd/mm/yyyy"}, {"time_format": "%d%d"}, {"encoding": "rot13"}])
def test_unusable_settings_are_refused(settings):
    with pytest.raises(ValidationError, match="expected"):
        InputSettings(**settings)


@given(
    st.datetimes(datetime(1975, 1, 1), datetime(2060, 1, 1)),
    st.sampled_from(["%d/%m/%Y %H:%M:%S", "%d.%m.%y %I:%M:%S %p", "%d %b %Y %H:%M:%S", "%Y%m%d%H%M%S", "%Y/%m/%d %X"]),
)
def test_what_is_written_is_read_back(moment, pattern):
    moment = moment.replace(microsecond=0, tzinfo=UTC)
    assert read_time(moment.strftime(pattern), time_format="day-first") == moment.timestamp()


@pytest.mark.parametrize(
    ("text", "quantity"),
    [
        ("2", 2),
        (" +2.0 ", 2),
        ("-0,5", -0.5),
        ("0,250", 0.25),
        ("1,234", 1234),
        ("1.234,5", 1234.5),
        ("1,234.5", 1234.5),
        ("1.234.567", 1234567),
        ("1\xa0234,5", 1234.5),
        ("1.2E+1", 12),
        ("(3)", -3),
        ("3-", -3),
        ("\u22123", -3),
        ("2 kg", 2),
    ],
)
def test_ways_to_write_a_quantity(text, quantity):
    assert parse_quantity(text) == quantity


def test_among_semicolons_a_comma_is_decimal():
    assert parse_quantity("1,250", decimal_comma=True) == 1.25


@pytest.mark.parametrize("text", ["nan", "inf", "n/a", "1.2.3", "(3", "1e999", "9" * 99])
def test_what_is_no_quantity(text):
    with pytest.raises(BadRecord, match="not a quantity"):
        parse_quantity(text)
