"""The money of signals, as sales are amended, returned and stored."""

import dataclasses
import json

import pytest
from msgspec.structs import replace

from streammine.baskets import Baskets
from streammine.model import CANCELLED, Basket
from streammine.output.chat import chat_message
from tests.signals.shop import DAY, MONDAY, NOW, between, day_of, new_miner, replay, sales


def priced(baskets):
    return [replace(each, amounts=[100 + int(each.id) % 7] * len(each.items)) for each in baskets]


def cents(baskets, item):
    return sum(each.amounts[each.items.index(item)] for each in baskets if item in each.items)


def standing(miner, more):
    *_, tick = *miner.add(more, NOW), *miner.flush(NOW)
    (story,) = tick.stories
    return story.signal


def restarted(miner):
    other = new_miner(durable=True)
    other.restore({key: value for key, value in miner.take_entries().items() if value}, [])
    return other


def test_a_standing_amount_follows_amendments_cancellations_and_a_restart():
    baskets = priced(sales(34, {"jam": between(30, 99, 5)}))
    miner = new_miner(durable=True)
    signal = standing(miner, baskets)
    since = [each for each in baskets if "jam" in each.items and day_of(each) >= day_of(signal.since)]
    taken = cents(since, "jam")
    assert signal.amount == taken / 100
    assert signal.expected_amount == pytest.approx(signal.expected * 1.03, rel=0.01)
    assert json.loads(chat_message([signal], "https://example.org/hook"))["amount"] == signal.amount

    dearer = replace(since[5], amounts=[amount + 90_000 for amount in since[5].amounts])
    signal = standing(miner, [dearer])
    assert (signal.amount, signal.largest_amount) == ((taken + 90_000) / 100, cents([dearer], "jam") / 100)
    for signal in standing(miner, [replace(dearer, status=CANCELLED)]), standing(restarted(miner), []):
        assert (signal.amount, signal.largest_amount) == ((taken - cents([since[5]], "jam")) / 100, None)


def test_a_return_neither_ends_a_stop_nor_is_lost_when_it_leaves_the_window():
    baskets = priced(sales(62, {"bananas": between(25, 99, 0)}))
    returned = Basket(["bananas"], "r", MONDAY + 27.5 * DAY, quantities=[-1.0], amounts=[-135])
    miner = new_miner(durable=True)
    for signal in standing(miner, sorted([*baskets, returned], key=day_of)), standing(restarted(miner), []):
        assert (signal.kind, signal.count, signal.amount) == ("stopped", 0, -1.35)


def test_across_stores_with_count_windows():
    baskets = priced(sales(34, {"jam": between(30, 99, 5)}, stores=("a", "b", "c")))
    miner = new_miner(window=5_000, slide=200, segment_field="store")
    *_, tick = *miner.add(baskets, NOW), *miner.flush(NOW)
    (story,) = tick.chain_stories
    since = [each for each in baskets if "jam" in each.items][-story.signal.count :]
    assert story.signal.amount == cents(since, "jam") / 100


def test_a_second_currency_takes_the_money_out_of_a_standing_signal():
    baskets = priced(sales(34, {"jam": between(30, 99, 5)}))
    miner = new_miner(durable=True)
    euros = dataclasses.replace(Baskets.of(baskets[:-1]), currencies=frozenset(["EUR"]))
    pounds = dataclasses.replace(Baskets.of(baskets[-1:]), currencies=frozenset(["GBP"]))
    assert standing(miner, euros).amount > 0
    restarted = new_miner(durable=True)
    restarted.restore({key: value for key, value in miner.take_entries().items() if value}, [])
    assert standing(miner, pounds).amount is None
    assert standing(restarted, pounds).amount is None


def test_money_changes_no_other_figure():
    baskets = sales(40, {"jam": between(30, 34, 5)})
    bare = [replace(each, amount=None, expected_amount=None) for each in replay(priced(baskets))]
    assert bare == replay(baskets) != []
