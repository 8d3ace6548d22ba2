"""Nothing on a pipe waits for a buffer to fill."""

from itertools import chain

import pytest

from streammine.errors import SettingsError
from streammine.formats import LineFeed
from streammine.formats.context import InputContext
from streammine.settings.input import InputSettings
from tests.formats.support import faults, from_pipe, items, merged


def trickle(lines, **settings):
    """What comes of each line within a second, when they are ten seconds apart."""
    feed = LineFeed(InputSettings(**settings), "stdin")
    return [[feed.feed(f"{line}\n".encode(), 10 * at), feed.idle(10 * at + 1)] for at, line in enumerate(lines)]


def test_json_comes_at_once_and_a_partial_line_waits():
    feed = LineFeed(InputSettings(), "stdin", needs_time=True)
    (basket,) = feed.feed(b'["tea"]\n["ja', 7.0).baskets
    assert (basket.items, basket.received) == (["tea"], 7.0)
    assert items(feed.idle(99)) == []
    assert items(feed.feed(b'm"]\n', 100)) == [["jam"]]


@pytest.mark.parametrize("lines", [["41", "1,2", "3,4"], ["41", "1 2", "3 4"], ["41", "1;2", "3;4"]])
def test_a_first_line_of_one_item_leaves_the_format_open(lines):
    batches = list(map(merged, trickle(lines)))
    assert list(map(items, batches)) == [[["41"]], [["1", "2"]], [["3", "4"]]]
    assert [batch.baskets[0].number for batch in batches] == [1, 2, 3]


def test_a_line_that_ends_with_cr_does_not_wait_for_an_lf():
    feed = LineFeed(InputSettings(input_format="basket"), "stdin")
    batches = [feed.feed(chunk, 0) for chunk in (b"tea,jam\r", b"\noil\r")]
    assert [[basket.number for basket in batch.baskets] for batch in batches] == [[1], [2]]


def test_a_steady_trickle_is_not_held_back():
    feed = LineFeed(InputSettings(), "stdin")
    assert [len(feed.feed(b"tea,jam\n", at * 0.3).baskets) for at in range(4)] == [0, 0, 3, 1]


def test_a_header_may_come_long_before_its_rows():
    lines = ["order,item,ts", "1,tea,0", "1,jam,5", "2,oil,9999"]
    assert items(merged(chain(*trickle(lines, time_format="epoch")))) == [["jam", "tea"], ["oil"]]
    assert items(merged(chain(*trickle(["tea,jam", "1,0"], input_format="onehot")))) == [["tea"]]


@pytest.mark.parametrize("lines", [["tea,jam"] + ["1,0"] * 30, ["Kuitti,Tuote"] + [f"{at},tea" for at in range(30)]])
def test_a_table_that_came_too_slowly_to_tell_is_stopped(lines):
    with pytest.raises(SettingsError, match="--input-format"):
        trickle(lines)


def test_a_stray_quote_holds_nothing_for_long():
    feed = LineFeed(InputSettings(input_format="basket"), "stdin")
    assert items(feed.feed(b'tea,jam\n"oil\nbun\n', 0)) == [["jam", "tea"]]
    batch = feed.idle(6)
    assert (faults(batch), items(batch)) == ([(2, "bad_row")], [["bun"]])


def test_a_bad_last_line_is_only_rejected_after_lines_of_one_item():
    feed = LineFeed(InputSettings(), "stdin")
    batch = merged([feed.feed(b"41\n", 0), feed.idle(1), feed.feed(b"\xff\n", 2), feed.finish()])
    assert (items(batch), faults(batch)) == ([["41"]], [(2, "bad_encoding")])


def test_what_neighbouring_lines_share_is_read_once(monkeypatch):
    read = []
    monkeypatch.setattr(InputContext, "time", lambda _, parts, of_line: read.extend(parts))
    batch = from_pipe("order,item,ts\n1,tea,a\n1,jam,a\n2,oil,a\n2,oil,b\n")
    assert (items(batch), read) == ([["jam", "tea"], ["oil"]], ["a", "a", "b"])
