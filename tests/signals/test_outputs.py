"""Signals on stdout, a terminal, the API and in Python."""

import json
from itertools import islice
from pathlib import Path

import pytest
from msgspec.structs import replace
from rich.console import Console

import streammine
from streammine import demo
from streammine.baskets import Baskets
from streammine.model import Signal, TickRecord
from streammine.output.terminal import Digest
from streammine.settings.commands import RunSettings
from streammine.signals.sentences import sentence
from streammine.stream.replay import replay_signals
from tests.signals.shop import as_records, as_text, between, day_of, outline, replay, sales

CHANGES = {"bananas": between(15, 17, 0), "jam": between(19, 99, 7, ["a"])}
BASKETS = sales(22, CHANGES, stores=("a", "b"), a_day=120)
DAILY = ("--window", "28d", "--min-count", 100)


def signal(kind="stopped", items=("BANANAS",), count=0, expected=49.2, since="2017-06-01T00:00:00Z", **fields):
    return Signal(fields.pop("segment", None), kind, items, count, expected, since, since, 1, **fields)


@pytest.mark.parametrize(
    "said, words",
    [
        (signal(), "BANANAS: none sold since 1 June, 49 expected"),
        (
            signal(since="2017-06-01T10:05:30+02:00", segment="7"),
            "BANANAS, at 7: none sold since 10:05:30 on 1 June, 49 expected",
        ),
        (
            signal("rising", count=1200, expected=0.5, since=3000, segments=40),
            "BANANAS, across 40 stores: up since basket 3,000, in 1,200 baskets, none expected",
        ),
        (
            signal("falling", ("1", "2"), 1, names=("tea", "jam")),
            "tea with jam: less often together since 1 June, in 1 basket, 49 expected",
        ),
        (signal("rising", count=67, expected=0, arrival="new"), "BANANAS: new since 1 June, in 67 baskets"),
        (signal("over", was="rising", reason="back"), "BANANAS: the rise of 1 June is over"),
        (
            signal("over", count=135, was="rising", reason="back", until="2017-06-05T00:00:00Z"),
            "BANANAS: up from 1 June to the end of 4 June, in 135 baskets, 49 expected; the rise is over",
        ),
        (
            signal("over", was="stopped", reason="settled", until="2017-07-28T19:01:00Z"),
            "BANANAS: none sold from 1 June to 19:01 on 28 July, 49 expected; it lasts, and is no longer followed",
        ),
        (signal("over", was="falling", reason="withdrawn"), "BANANAS: the fall of 1 June is withdrawn"),
    ],
)
def test_sentences(said, words):
    assert sentence(said) == words


def test_a_terminal_shows_every_signal_once_and_obeys_no_name():
    digest, console = Digest(), Console(width=100)
    digest.add([], TickRecord(1, None, 9, 9, 1, 0, 0, 0, 0), [signal(items=("[red]a\x1b[2J",)), *[signal()] * 20])
    with console.capture() as shown:
        console.print(digest.take())
        digest.add([], TickRecord(2, None, 9, 9, 1, 0, 0, 0, 0))
        console.print(digest.take())
    assert r"! [red]a\x1b[2J: none sold" in shown.get() and shown.get().count("! BANANAS") == 20


@pytest.mark.parametrize(
    "options, finds",
    [
        ({}, True),
        ({"listen": "off"}, False),
        ({"signals": False}, False),
        ({"listen": "0.0.0.0:9470"}, False),
        ({"listen": "0.0.0.0:9470", "web_token": "t"}, True),
        ({"listen": "off", "signals": True}, True),
        ({"listen": "off", "webhook": "https://chat.example.com/x"}, True),
    ],
)
def test_signals_are_looked_for_only_if_they_have_somewhere_to_go(options, finds):
    assert RunSettings(**options).finds_signals is finds


def test_stdout_has_them_before_their_tick_and_only_on_request(start):
    Path("in.jsonl").write_text(as_text(BASKETS))
    asked, served = start("run", "in.jsonl", *DAILY, "--signals"), start("run", "in.jsonl", *DAILY, "--listen", "0")
    assert asked.wait() == served.wait() == 0
    assert served.records == [record for record in asked.records if record["op"] != "signal"]
    records = asked.records
    assert [each["kind"] for each in records if each["op"] == "signal"] == ["stopped", "over", "rising"]
    assert {"added", "updated"} <= {each["op"] for each in records}
    for at, record in enumerate(records):
        tick = next(each for each in records[at:] if each["op"] == "tick")
        assert (record["tick"], record["end"]) == (tick["tick"], tick["end"])


def test_the_api_lists_them_with_no_flag_and_after_a_restart(start):
    flags = (*DAILY, "--segment-field", "store", "--listen", "0", "--state", "state.db", "--interval", "100ms")
    first = start("run", *flags)
    first.send(as_text(BASKETS))

    def get(program, path):
        status, body = program.get(path)
        assert status == 200, body
        return json.loads(body)

    first.wait_until(lambda: first.metrics()["baskets_total"] == len(BASKETS))
    first.wait_until(lambda: get(first, "/api/signals")["total"] == 2)
    assert first.metrics()["signals_total:stopped"] == 1 and first.stop() == 0
    second = start("run", *flags)
    second.wait_until(lambda: len(get(second, "/api/segments")["segments"]) == 2)
    answer = get(second, "/api/signals")
    rise, stop = answer["signals"]
    assert (answer["standing"], rise["segment"], rise["over"]) == (1, "a", None)
    assert stop["text"].startswith("bananas, across 2 stores: none sold since 16 January")
    assert stop["over"]["text"].startswith("bananas, across 2 stores: selling again after the stop of 16 January")
    assert get(second, "/api/signals?segment=b")["signals"] == [stop]
    assert get(second, "/api/signals?item=jam")["signals"] == [rise]
    assert get(second, "/api/signals?limit=1") == answer | {"signals": [rise]}
    for query, stores in ("", "ab"), ("&segment=b", "b"):
        slides = get(second, f"/api/counts?item=bananas&item=milk{query}")["slides"]
        sold = [day_of(b) // 1 for b in BASKETS if {"bananas", "milk"} <= set(b.items) and b.segment in stores]
        assert [each["count"] for each in slides] == [sold.count(day) for day in range(-6, 22)]
    assert second.get("/api/counts")[0] == 400


def test_a_miner_gives_them_with_its_changes():
    miner = streammine.Miner(window="28d", min_count=100, signals=True)
    said = miner.add(as_records(BASKETS)).signals + miner.finish().signals
    assert said == replay(BASKETS) and len(said) == 3
    (standing,) = miner.signals()
    assert standing.identity == said[-1].identity
    assert standing.count == sum("jam" in each.items for each in BASKETS if day_of(each) >= day_of(standing.since))
    assert miner.signals().to_pandas()["kind"].tolist() == ["rising"]
    assert streammine.sentence(said[0]).startswith("bananas: none sold")
    with pytest.raises(streammine.SettingsError, match="signals=True"):
        streammine.Miner().signals()


def test_a_stopped_item_is_not_offered_and_is_marked():
    baskets = [
        replace(each, items=each.items + ["cups"] * ("tea" in each.items and day_of(each) < 20)) for each in sales(23)
    ]
    miner = streammine.Miner(window="28d", min_count=100, signals=True)
    miner.add(as_records([each for each in baskets if day_of(each) < 20]))
    assert miner.recommend(["tea"])[0].item == "cups" and miner.bundles()[0].stopped is None
    miner.add(as_records([each for each in baskets if day_of(each) >= 20]))
    assert "cups" not in [offer.item for offer in miner.recommend(["tea"], 99, fill=True)]
    assert (miner.bundles()[0].items, miner.bundles()[0].stopped) == (("cups", "tea"), ("cups",))
    assert [each.item for each in miner.companions(["tea"])[0].companions if each.stopped] == ["cups"]


def test_a_review_tells_the_stories_of_a_period():
    stop, rise = replay_signals(Baskets.of(BASKETS[::-1]), RunSettings().timezone, {"jam": "Plum jam"}, by_segment=True)
    assert outline([stop.signal, stop.over]) == [("bananas", "stopped"), ("bananas", "back")]
    assert (rise.signal.segment, rise.signal.names, rise.over) == ("a", ("Plum jam",), None)
    assert replay_signals(Baskets.none(), RunSettings().timezone) == []


def test_the_demo_has_a_stock_out():
    signals = replay(list(islice(demo.sales(0), 17 * demo.RATE)), window=6 * demo.RATE, slide=demo.RATE)
    assert outline(signals)[:2] == [("bananas", "stopped"), ("bananas", "back")]
