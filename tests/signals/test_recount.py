"""Every figure and date of every sentence, recounted from the rows of a raw export."""

import csv
import io
import json
import re
from collections import Counter, defaultdict
from datetime import UTC, datetime, timedelta

import pytest

from streammine.model import Basket
from tests.report.test_report import written
from tests.signals.shop import DAY, MONDAY, SHARES, between, sales
from tests.signals.test_changes import paired

RANGE = ["Peach yoghurt", "Plum yoghurt", "Fig yoghurt"]
CHANGES = {
    "bananas": between(20.6, 57.5, 0),
    "milk": between(24.5, 27.6, 0, ["a"]),
    "jam": between(22, 26.5, 5),
    "beer": between(21, 99, 0.25),
    "kefir": between(0, 30.5, 0),
    "bread": between(58, 99, 0),
    **dict.fromkeys(RANGE, between(56, 99, 5)),
}
MOMENT = r"(?:the end of |\d\d:\d\d(?::\d\d)? on )?\d+ [A-Z][a-z]+"
FIRST = datetime.fromtimestamp(MONDAY, UTC)
FLAGS = ("--input-format", "long", "--segment-field", "Store", "--item-field", "Product")


def price_of(item):
    return 37 * len(item)


def export():
    """Line items in order of time, with wholesale orders, repeated lines, lines taken back, and returns."""
    shares = SHARES | dict.fromkeys(RANGE, 0.05) | {"kefir": 0.15}
    baskets = paired(
        sales(62, CHANGES, stores=("a", "b"), a_day=130, shares=shares), "crisps", "tea", 40, together=True
    )
    packs = [f"pack {number}" for number in range(80)]
    for day, item in (20.7, "bananas"), (23.5, "jam"), (33.5, "beer"), (59.5, RANGE[0]):
        baskets.append(Basket([item, *packs], f"order {day}", MONDAY + round(day * DAY), "b"))
    for number in range(40):  # Were these tested, every pack would be new, and bread would be up.
        baskets.append(Basket(["bread", "jam", *packs], f"trade {number}", MONDAY + 25 * DAY + 1_000 * number, "b"))
    text = io.StringIO()
    rows = csv.writer(text)
    rows.writerow(["Receipt", "Store", "Timestamp", "Product", "Quantity", "Net Sales"])
    for number, basket in enumerate(sorted(baskets, key=lambda each: each.time)):
        extra = [(basket.items[0], 1), ("bananas", 1), ("bananas", -1)] if number % 40 == 0 else []
        time = f"{datetime.fromtimestamp(basket.time, UTC):%F %T}"
        units = 5_000 if basket.id == "order 23.5" else 1 + number % 3
        for item, quantity in [(each, units) for each in basket.items] + extra:
            rows.writerow([basket.id, basket.segment, time, item, quantity, quantity * price_of(item) / 100])
        if number % 150 == 0:
            for item in "bananas", "beer", "tea":
                rows.writerow([f"return {number}", basket.segment, time, item, -1, -price_of(item) / 100])
    return text.getvalue()


class Recount:
    """What a reader with the export and a spreadsheet would find."""

    def __init__(self, text):
        receipts = defaultdict(Counter)
        self.cents = defaultdict(Counter)
        for row in csv.DictReader(io.StringIO(text)):
            time = datetime.fromisoformat(row["Timestamp"]).replace(tzinfo=UTC)
            receipts[time, row["Store"], row["Receipt"]][row["Product"]] += int(row["Quantity"])
            self.cents[time, row["Store"], row["Receipt"]][row["Product"]] += round(100 * float(row["Net Sales"]))
        self.receipts = receipts
        self.baskets = [(time, store, set(+net)) for (time, store, _), net in receipts.items() if +net]
        self.end = self.baskets[-1][0] + timedelta(seconds=1)

    def times(self, signal, items):
        return [time for time, store, held in self.baskets if signal["segment"] in (None, store) and items <= held]

    def lines(self, signal, since, until):
        """The lines of other items, by which trade is measured. Wholesale orders are no guide to that."""
        own = (
            held for time, store, held in self.baskets if signal["segment"] in (None, store) and since <= time < until
        )
        return sum(len(held.difference(signal["items"])) for held in own if len(held) < 50)

    def amounts(self, signal, since, until):
        """What each receipt took for an item, or for two that it holds together."""
        items = signal["items"]
        return [
            sum(cents[item] for item in items) / 100
            for key, cents in self.cents.items()
            if signal["segment"] in (None, key[1]) and since <= key[0] < until
            if len(items) == 1 or all(self.receipts[key][item] > 0 for item in items)
        ]

    def check_money(self, signal, since, until, earlier_count):
        amounts = self.amounts(signal, since, until)
        assert signal["amount"] == round(sum(amounts), 2), signal
        each_basket = sum(self.amounts(signal, FIRST, since)) / max(earlier_count, 1)
        assert signal["expected_amount"] == pytest.approx(signal["expected"] * each_basket, rel=0.05), signal
        gain = signal["amount"] - signal["expected_amount"]
        assert f"takings {'up' if gain > 0 else 'down'} {abs(gain):,.2f}" in signal["text"]
        is_one_order = 0 < gain < 2 * max(amounts, default=0)
        assert signal.get("largest_amount") == (max(amounts) if is_one_order else None), signal
        assert (f"one basket took {max(amounts, default=0):,.2f}" in signal["text"]) == is_one_order

    def check(self, signal):
        """Check a record and its sentence. Its figures run up to the export's end unless it says otherwise."""
        statement, sold = signal["text"].split(": ", 1)[1], self.times(signal, set(signal["items"]))
        since, *later = map(moment, re.findall(MOMENT, statement))
        until = later[0] if later else self.end
        assert since == datetime.fromisoformat(signal["since"]), signal
        stated = re.search(r"in ([\d,]+) basket", statement)
        count = int(stated[1].replace(",", "")) if stated else 0
        assert count == signal["count"] == sum(since <= time < until for time in sold), signal
        if "again after the stop" in statement:
            first_sale = min(time for time in sold if time >= since)
            assert (until, datetime.fromisoformat(signal["until"])) == (first_sale.replace(second=0), first_sale)
        elif later:
            assert until == datetime.fromisoformat(signal["until"]), signal
        exact_until = datetime.fromisoformat(signal["until"]) if later else until
        self.check_money(signal, since, exact_until, sum(time < since for time in sold))
        assert statement.startswith("new") == (sold[0] >= since), signal
        if expected := re.search(r"([\d,]+) expected", statement):
            naive = (
                sum(time < since for time in sold) * self.lines(signal, since, until) / self.lines(signal, FIRST, since)
            )
            assert int(expected[1].replace(",", "")) == pytest.approx(naive, rel=0.3, abs=3), signal

    def check_story(self, story):
        self.check(story["over"] or story)
        if story["over"]:  # Its first record has the count of the tick that said it, which may have been in mid-slide.
            since, end = (datetime.fromisoformat(story[edge]) for edge in ("since", "end"))
            sold = [time for time in self.times(story, set(story["items"])) if since <= time < end]
            assert sum(time < end - timedelta(days=1) for time in sold) <= story["count"] <= len(sold), story


def moment(words):
    clock, _, day = words.removeprefix("the end of ").rpartition(" on ")
    midnight = datetime.strptime(f"{day} 2024 Z", "%d %B %Y %z") + timedelta(days=words.startswith("the end"))
    return midnight + timedelta(
        seconds=sum(int(part) * 60 ** (2 - at) for at, part in enumerate(re.findall(r"\d+", clock)))
    )


def check_all(stories, recount):
    for story in stories:
        recount.check_story(story)
    assert {
        (story["segment"], *story["items"], story["kind"], story["over"] and story["over"]["reason"])
        for story in stories
    } - {("b", "crisps", "tea", "rising", "settled")} == {  # That store may show it a day before the chain does.
        (None, "bananas", "stopped", "back"),
        ("a", "milk", "stopped", "back"),
        (None, "jam", "rising", "back"),
        (None, "beer", "falling", "settled"),
        (None, "kefir", "rising", "settled"),
        (None, "crisps", "tea", "rising", "settled"),
        (None, "bread", "stopped", None),
        *((None, item, "rising", None) for item in RANGE),
    }


def sizes(stories):
    return [abs(each["amount"] - each["expected_amount"]) for each in (story["over"] or story for story in stories)]


def check_range(text, members):
    assert {each["items"][0] for each in members} == set(RANGE)
    count, expected = (sum(each[figure] for each in members) for figure in ("count", "expected"))
    gain = sum(each["amount"] - each["expected_amount"] for each in members)
    figures = f"{count:,} sales in all, {expected:,.0f} expected, takings up {gain:,.2f}"
    assert text.removesuffix("; it lasts to the end").endswith(f"up since about 26 February, {figures}")


def test_in_the_report(command):
    text = export()
    assert command(text, "report", "--output", "r.html", *FLAGS)[0] == 0
    report = written()
    check_all(report["signals"], Recount(text))
    assert sizes(report["signals"]) == sorted(sizes(report["signals"]), reverse=True)
    (line,) = (each for each in report["signal_lines"] if len(each["rows"]) > 1)
    check_range(line["text"], [report["signals"][row] for row in line["rows"]])
    assert [product["item"] for product in report["products"] if product.get("stopped")] == ["bread"]


def test_live(start):
    text = export()
    flags = ("--window", "28d", "--min-count", 200, "--listen", "0", "--interval", "100ms", "--basket-gap", "200ms")
    program = start("run", *flags, *FLAGS)

    def get(path):
        return json.loads(program.get(path)[1])

    def wait_for_ticks(baskets):
        program.wait_until(lambda: program.metrics()["baskets_total"] == baskets)
        program.wait_until(
            lambda: sum(get(f"/api/status?segment={store}")["tick"]["seen"] for store in "ab") == baskets
        )

    sent = 0
    for pause in "2024-01-26 13", "2024-02-15 16", None:
        stop = text.rindex("\n", 0, text.index(pause)) + 1 if pause else len(text)
        program.send(text[sent:stop])
        sent, recount = stop, Recount(text[:stop])
        wait_for_ticks(len(recount.baskets))
        stories = get("/api/signals")["signals"]
        assert stories
        for story in stories:
            recount.check_story(story)
    check_all(stories, recount)
    assert sizes(stories[:4]) == sorted(sizes(stories[:4]), reverse=True) and not stories[3]["over"]
    assert get("/api/signals?sort=newest")["signals"][0]["items"] == ["bread"]
    (line,) = (each["range"] for each in get("/api/signals?ranges=true")["signals"] if "range" in each)
    check_range(line["text"], line["members"])
    offered = [each["item"] for each in get("/api/recommend?segment=a&item=tea&fill=true&limit=99")["items"]]
    assert "milk" in offered and "bread" not in offered
    companions = get("/api/companions?segment=a&item=tea&limit=99")["companions"]
    assert [each["item"] for each in companions if each.get("stopped")] == ["bread"]
