"""Substitutes and comparisons of the live window, and the substitutes in a stop's signal."""

import time

import msgspec
import pytest

import streammine
from streammine.baskets import Baskets
from streammine.cli.app import app
from streammine.formats import InputSummary, MemoryFeed
from streammine.output.chat import _record_with_text
from streammine.settings.commands import RunSettings
from streammine.stream import StreamMiner
from streammine.stream.detection import DetectorGroup
from tests.report.test_report import written
from tests.shoppers.shop import DAYS, LAST_WEEK, OUT_FROM, lines
from tests.web.shop import Shop

WINDOW = {"window": "28d", "slide": "1d", "min_count": 10_000}


def last_four_weeks():
    return lines()[lines().timestamp >= "2024-01-29"]


def read(sales, settings):
    summary = InputSummary()
    batches = list(MemoryFeed(settings).table(list(sales), [sales[name] for name in sales]))
    for batch in batches:
        summary.add(batch)
    return Baskets.concatenate([batch.baskets for batch in batches]), summary.categories


def served_shop(**options):
    shop = Shop(**WINDOW, **options)
    baskets, categories = read(lines(), shop.latest.settings)
    shop.miner.learn_names({}, categories)
    return shop.sell(baskets).flush()


def test_a_miner_gives_what_its_window_would_as_a_file():
    miner = streammine.Miner(**WINDOW)
    with pytest.raises(streammine.InputError, match="no baskets yet"):
        miner.compare()
    miner.add(lines()[lines().timestamp < "2024-01-06"])
    miner.flush()
    with pytest.raises(streammine.InputError, match="no weeks before"):
        miner.compare()
    miner.add(lines()[lines().timestamp >= "2024-01-06"])
    miner.finish()
    assert miner.compare() == streammine.compare(last_four_weeks(), LAST_WEEK) != []
    assert miner.substitutes() == streammine.mine(last_four_weeks(), patterns="substitutes") != []
    assert [each.item for each in miner.substitutes("plain")] == ["plain"]


def test_the_api_gives_the_same_and_pools_the_stores():
    def as_json(records):
        return msgspec.json.decode(msgspec.json.encode(records))

    sales = last_four_weeks()
    with served_shop(segment_field="store").serving() as client:
        week = client.json("/api/compare")
        assert week["focus"]["spec"] == LAST_WEEK
        assert week["differences"] == as_json(streammine.compare(sales, LAST_WEEK))
        store = client.json("/api/compare", focus="store=SOUTH", limit=1)
        assert (store["total"], store["differences"]) == (2, as_json(streammine.compare(sales, "store=south", top=1)))
        apart = streammine.compare(sales, LAST_WEEK, segment_field="store")
        north = client.json("/api/compare", segment="north")["differences"]
        assert north == as_json([each for each in apart if each.segment == "north"]) != []
        assert client.json("/api/substitutes", item="plain") in as_json(streammine.mine(sales, patterns="substitutes"))
        assert client.json("/api/substitutes", item="salt") == {"item": "salt", "substitutes": []}
        for focus, message in {"till=1": "keeps only store", "store=east": "no basket", "x": "expected a"}.items():
            refusal = client.get("/api/compare", focus=focus)
            assert (refusal.status, message in refusal.text) == (400, True)


def check_stand_in(signal, sales, until):
    [greek] = signal.substitutes
    since = sales[(sales.timestamp >= signal.since[:19]) & (sales.timestamp < until[:19])]
    assert (greek.item, greek.count) == ("greek", (since.sku == "greek").sum())
    assert 1.5 < greek.count / greek.expected < 2.6  # It has taken all of plain's sales.
    told = f"Substitutes meanwhile: greek in {greek.count} baskets, {greek.expected:.0f} expected"
    assert streammine.sentence(signal).endswith(told)


@pytest.mark.parametrize("segment_field", [None, "store"])
def test_a_stop_names_its_substitutes_with_their_sales_up_to_now(segment_field):
    sales = lines(out_until=DAYS - 3)
    miner = streammine.Miner(**WINDOW, signals=True, segment_field=segment_field)
    said = []
    for day, own in sales.groupby(sales.receipt // 120):
        said += miner.add(own).signals + miner.flush().signals
        if day == OUT_FROM + 5:
            [standing] = [each for each in miner.signals() if each.items == ("plain",) and each.segment is None]
            check_stand_in(standing, sales, "2024-02-21")
    [over] = [each for each in said if each.items == ("plain",) and each.was == "stopped" and each.segment is None]
    check_stand_in(over, sales, over.until)
    assert next(each for each in said if each.items == ("plain",) and each.kind == "stopped").substitutes

    hostile = msgspec.structs.replace(over.substitutes[0], name="<!channel>")
    assert "<" not in _record_with_text([msgspec.structs.replace(over, substitutes=(hostile,))])["text"]


def test_categories_and_a_stops_substitutes_outlast_restarts_and_the_window():
    settings = RunSettings(**WINDOW | {"window": "8d"})
    sales, entries = lines(out_until=DAYS), {}
    sales = sales[sales.timestamp >= "2024-02-01"]
    for number, (_, own) in enumerate(sales.groupby(sales.receipt // 120)):
        miner = StreamMiner(settings, durable=True, detectors=DetectorGroup())
        miner.restore(entries, [])
        baskets, categories = read(own, settings)
        miner.learn_names({}, {} if number else categories)
        ticks = [*miner.add(baskets, time.time()), *miner.flush(time.time())]
        entries = {key: value for key, value in (entries | miner.take_entries()).items() if value is not None}
    [story] = [story for story in ticks[-1].stories if story.signal.items == ("plain",)]
    check_stand_in(story.signal, sales, "2024-03")


@pytest.mark.parametrize("flags", [(), ("--amount-field", "none")])
def test_the_report_names_a_stops_substitutes_too(flags):
    sales = lines(out_until=DAYS)
    sales.to_csv("sales.csv", index=False)
    with pytest.raises(SystemExit):
        app(["report", "sales.csv", "--output", "r.html", *flags])
    [stop] = [each for each in written()["signals"] if each["items"] == ["plain"]]
    assert "none to the end. Substitutes meanwhile: greek" in str(written()["briefings"][""])
    check_stand_in(msgspec.convert(stop, streammine.Signal), sales, "2024-03")
