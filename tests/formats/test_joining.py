"""Line items into baskets."""

import random
from itertools import pairwise

import pytest

from streammine.cli.reading import read_inputs
from streammine.errors import SettingsError, StateError
from streammine.formats import LineFeed, MessageFeed
from streammine.settings.input import InputSettings
from tests.formats.support import DAY, faults, from_file, from_pipe, items, merged, times

HOUR, YEAR = 3600, 365 * 86_400


def table(*lines):
    return "order,ts,item,qty\n" + "".join(f"{order},{DAY + at},{item},{qty}\n" for order, at, item, qty in lines)


def shop(seed):
    """Three tills that number their receipts from 1 each day. Gives the lines in time order, and the baskets."""
    rng = random.Random(seed)
    lines, baskets = [], []
    for day in range(3):
        for number in range(1, 60):
            start = day * 86_400 + 9 * HOUR + number * 100
            names = rng.sample("abcdefgh", rng.randint(1, 4))
            lines += [(number, start + 70 * at, name, 1) for at, name in enumerate(names)]
            if rng.random() < 0.3:
                lines.append((number, start + 70 * len(names), names.pop(), -1))
            baskets += [(DAY + start, sorted(names))] if names else []
    return sorted(lines, key=lambda line: line[1]), baskets


@pytest.mark.parametrize("order", [list, reversed, lambda lines: sorted(lines, key=lambda line: line[2])])
def test_a_file_may_hold_its_lines_in_any_order(order):
    lines, baskets = shop(1)
    batch = from_file(table(*order(lines)))
    assert list(zip(times(batch), items(batch), strict=True)) == baskets
    assert batch.empty == 3 * 59 - len(baskets) > 0


def test_a_live_feed_gives_the_same_baskets():
    lines, baskets = shop(2)
    batch = from_pipe(table(*lines), size=50)
    assert [sale for sale in zip(times(batch), items(batch), strict=True) if sale[1]] == baskets


def from_files(folder, *texts):
    for at, text in enumerate(texts):
        (folder / f"{at}.csv").write_text(text)
    return merged(read_inputs([str(folder / f"{at}.csv") for at in range(len(texts))], InputSettings()))


@pytest.mark.parametrize("seed", range(5))
def test_a_log_may_be_cut_into_files_at_any_lines(seed, tmp_path):
    lines, baskets = shop(seed)
    cuts = [0, *sorted(random.Random(seed).sample(range(len(lines)), 4)), len(lines)]
    batch = from_files(tmp_path, *(table(*lines[start:end]) for start, end in pairwise(cuts)))
    assert list(zip(times(batch), items(batch), strict=True)) == baskets


def test_frequent_voids_do_not_make_the_quantity_look_like_a_till():
    sales = [(0, "tea", 1), (0, "jam", 1), (0, "bun", 1), (60, "jam", -1)]
    lines = [(order, 600 * order + at, item, quantity) for order in range(1, 9) for at, item, quantity in sales]
    assert items(from_file(table(*lines))) == [["bun", "tea"]] * 8


def test_two_stores_files_for_one_day_stay_apart(tmp_path):
    north, south = table((1, 60, "tea", 1), (2, 90, "jam", 1)), table((1, 70, "oil", 1), (2, 99, "egg", 1))
    assert items(from_files(tmp_path, north, south)) == [["tea"], ["oil"], ["jam"], ["egg"]]


def test_lines_over_twelve_hours_apart_are_different_baskets():
    lines = [(1, 0, "tea", 1), (1, 12 * HOUR, "jam", 1), (1, 12 * HOUR + 1, "oil", 1)]
    assert items(from_file(table(*lines))) == [["jam", "tea"], ["oil"]]


@pytest.mark.parametrize("settings", [{}, {"segment_field": "store_id"}])
@pytest.mark.parametrize("read", [from_file, from_pipe])
def test_each_store_numbers_its_own_receipts(read, settings):
    batch = read("store_id,receipt,item\nn,1,tea\ns,1,oil\nn,1,jam\n", **settings)
    assert sorted(items(batch)) == [["jam", "tea"], ["oil"]]
    assert len({(basket.segment, basket.till, basket.id) for basket in batch.baskets}) == 2


def test_a_basket_that_is_too_long_is_rejected_with_all_its_items():
    batch = from_file("order,item\n1,tea\n2,oil\n2,oil\n1,jam\n", max_basket_items=1)
    assert (items(batch), faults(batch)) == ([["oil"]], [(2, "too_many_items")])
    assert batch.rejected[0].raw == b'{"id":"1","items":["tea","jam"]}'


def test_huge_quantities_are_netted_too():
    assert items(from_file(table((1, 0, "tea", 10**20), (1, 0, "tea", -1)))) == [["tea"]]


def test_an_id_that_numbers_the_lines_is_not_trusted(caplog):
    text = "ticket,kuitti,item\n" + "".join(f"{at},{at % 50},tea\n" for at in range(100))
    with pytest.raises(SettingsError, match="--basket-field"):
        from_file(text)
    from_pipe(text)
    assert "--basket-field" in caplog.text
    assert len(from_file(text, basket_field="kuitti").baskets) == 50


def test_an_orders_status_holds_for_lines_that_come_after_a_restart():
    first, second = (LineFeed(InputSettings(), "stdin") for _ in range(2))
    batches = [first.feed(b"order,item,order_status\n1,egg,void\n2,oil,paid\n", 0), first.idle(1)]
    batches += [second.load(first.dump()), second.feed(b"1,bun,\n", 9), second.finish()]
    assert items(merged(batches)) == [["oil"]]


def test_a_pipe_may_go_on_without_its_header():
    first = LineFeed(InputSettings(), "stdin")
    before = [first.feed(b"order,item,date\n1,tea,13/02/2024\n", 0), first.idle(1)]
    for header in (b"", b"order,item,date\n"):
        second = LineFeed(InputSettings(), "stdin")
        second.load(first.dump())
        batch = merged([*before, second.feed(header + b"1,jam,13/02/2024\n2,oil,01/03/2024\n", 9), second.finish()])
        assert (items(batch), times(batch)) == ([["jam", "tea"], ["oil"]], [DAY + 13 * 86_400, DAY + 30 * 86_400])


STORED_V1 = (
    "0178016b599e94589c9d5a523c71cac4998b4b521319171a9e76bc99979cc0c0c070e03490008315c58939a9c5d106b10c47ccaa95f28b"
    "52528b94ac140c7514944a8a410c73033333534b230303a048717629504809689612905758520952500b3714c1f8ff0162f8b2e49cfce4"
    "ece246b825a761322b53122be3d3328b8a4b0e2ccb484d04da7a840100a4c53c36"
)


def test_the_first_stored_format_is_still_read():
    batch = merged([MessageFeed(InputSettings()).load(bytes.fromhex(STORED_V1))])
    assert (items(batch), times(batch)) == ([["tea"]], [DAY])


@pytest.mark.parametrize(("data", "cause"), [(b"\x04", "newer release"), (b"\x01abc", "damaged"), (b"", "damaged")])
def test_stored_baskets_that_cannot_be_read_are_refused(data, cause):
    with pytest.raises(StateError, match=cause):
        MessageFeed(InputSettings()).load(data)


def test_tabs_whose_lines_come_far_apart_cast_no_doubt_on_their_id(caplog):
    from_pipe(table(*((order, turn * HOUR + order, "tea", 1) for turn in range(2) for order in range(100))))
    assert "--basket-field" not in caplog.text
