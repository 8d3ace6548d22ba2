"""Input past a limit is refused quickly, and what lies below one takes little memory."""

import gzip
import io

import pytest

from streammine.errors import InputError
from streammine.formats import LineFeed, read_file
from streammine.formats.joining import orders
from streammine.formats.records import MAX_RECORD_BYTES
from streammine.settings.input import InputSettings
from tests.formats.support import faults, from_file, items


def test_gzip_on_a_pipe_is_unpacked_a_piece_at_a_time():
    feed = LineFeed(InputSettings(), "stdin")
    sizes = [len(feed.feed(gzip.compress(b'["tea","jam"]\n' * 50_000), 0).baskets)]
    while feed.has_more:
        sizes.append(len(feed.feed(b"", 0).baskets))
    assert (sum(sizes), max(sizes) < 10_000) == (50_000, True)


def test_a_basket_has_a_limit_on_its_lines(monkeypatch):
    monkeypatch.setattr(orders, "MAX_BASKET_LINES", 9)
    batch = from_file("order,item\n" + "1,tea\n" * 10 + "2,oil\n")
    assert (items(batch), faults(batch)) == ([["oil"]], [(2, "too_large")])
    assert "--basket-field" in batch.rejected[0].detail


@pytest.mark.parametrize(
    ("start", "filler", "cause"),
    [(b'{\n"log": [', b'{"a": 1}, ', "larger than 4 MiB"), (b"[\n", b"[" * 10, "nested more than 32")],
)
def test_a_json_document_past_a_limit_is_not_read_to_its_end(start, filler, cause):
    data = io.BytesIO(start + filler * MAX_RECORD_BYTES)
    with pytest.raises(InputError, match=cause):
        list(read_file(data, "a", InputSettings()))
    assert data.tell() < 2 * MAX_RECORD_BYTES


def test_an_endless_line_is_rejected_before_it_ends():
    feed = LineFeed(InputSettings(), "stdin")
    assert faults(feed.feed(b'["tea"]\n["' + b"x" * MAX_RECORD_BYTES, 0)) == [(2, "too_large")]
    batch = feed.feed(b'xx"]\n["oil"]\n', 0)
    assert (items(batch), batch.rejected, batch.baskets.at(0).number) == ([["oil"]], [], 3)


def test_a_record_past_a_limit_costs_an_array_only_that_record():
    batch = from_file(b'[\n["tea"],\n["' + b"x" * MAX_RECORD_BYTES + b'"],\n' + b"[" * 99 + b"]" * 99 + b',\n["oil"]]')
    assert (items(batch), faults(batch)) == ([["tea"], ["oil"]], [(3, "too_large"), (4, "too_deep")])
