"""Small files that are read together give what they give one by one."""

import json
import random
from itertools import count, groupby
from operator import itemgetter

import pytest

from streammine.baskets import Batch
from streammine.cli import reading
from streammine.cli.reading import read_inputs
from streammine.errors import StreammineError
from streammine.formats import InputSummary
from streammine.settings.input import InputSettings
from streammine.transport.files import gathering
from tests.formats.support import saved

HEADER = ["order_id", "store", "date", "sku", "description", "qty", "net_sales", "customer_id"]
FILES = 20
IDS = count(1)


def exports(seed):
    """The rows of each file. Files overlap, cut receipts, and come in any order. One has no rows."""
    rng = random.Random(seed)
    lines = []
    for order in range(150):
        head = [order % 70, rng.choice(["North", "South"]), f"2024-01-{1 + order // 20:02} 10:{order % 20:02}"]
        for sku in rng.sample(range(1000, 1020), rng.randint(2, 4)):
            quantity = rng.choice([1, 1, 1, 2, -1])
            lines.append([*head, sku, f"item {sku}", quantity, f"{quantity * 1.25}", f"c{order % 9}"])
    starts = [rng.randrange(len(lines) - 40) for _ in range(FILES)]
    files = [[list(line) for line in lines[start : start + rng.randint(20, 40)]] for start in starts]
    files[3].reverse()
    files[1] = []
    return files


def outcome(paths, caplog):
    caplog.clear()
    summary = InputSummary()
    try:
        batches = list(read_inputs(paths, InputSettings(segment_field="store")))
    except StreammineError as error:
        return str(error)
    for batch in batches:
        summary.add(batch)
    whole = Batch.total(batches)
    stated = whole.baskets.rows[["key", "till", "customer", "last_time", "covered_from", "covered_to"]]
    stated = list(map(repr, stated.tolist()))  # so that NaN equals NaN
    warnings = [record.getMessage() for record in caplog.records if "no sum of money" in record.getMessage()]
    return list(whole.baskets), stated, whole.rejected, summary.account(), summary.names, list(summary.plans), warnings


def as_table(rows):
    return saved([HEADER, *rows])


def as_json_lines(rows):
    return "".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\r\n" for row in rows)


def whole_baskets(rows):
    return [
        (*head, [row[3] for row in own]) for head, own in groupby(sorted(rows, key=itemgetter(2)), itemgetter(0, 1, 2))
    ]


def as_json_baskets(rows, step=1):
    keys = "id", "store", "ts", "items"
    return "".join(json.dumps(dict(zip(keys, each, strict=True))) + "\r\n" for each in whole_baskets(rows)[::step])


def as_lists(rows):
    listed = [[next(IDS), *head[1:], ";".join(f"item {sku}" for sku in skus)] for *head, skus in whole_baskets(rows)]
    return saved([["order_id", "store", "date", "items"], *listed])


def both_ways(texts, tmp_path, monkeypatch, caplog):
    """The outcome, if it is the same, and whether the files were read together."""
    paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
    for number, (path, text) in enumerate(zip(paths, texts, strict=True)):
        path.write_bytes(text.encode()[: -2 if number % 3 else None])
    read_together = reading.read_together
    results = []

    def watched(*given, **options):
        results.append(read_together(*given, **options))
        return results[-1]

    monkeypatch.setattr(reading, "read_together", watched)
    together = outcome(list(map(str, paths)), caplog)
    monkeypatch.setattr(gathering, "_LEAST_TOGETHER", FILES + 1)
    assert together == outcome(list(map(str, paths)), caplog)
    return together, any(results)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("write", [as_table, as_json_lines, as_json_baskets, as_lists])
def test_each_file_still_states_its_own_orders(write, seed, tmp_path, monkeypatch, caplog):
    (baskets, *_), were_together = both_ways(list(map(write, exports(seed))), tmp_path, monkeypatch, caplog)
    assert were_together
    assert len({basket.source for basket in baskets}) == FILES - 1


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("qty", "lots"),
        ("net_sales", "free?"),
        ("store", "NORTH"),
        ("description", "a new name"),
        ("date", "01/02/2024 10:00"),
        ("date", "13/01/2024 10:00"),
    ],
)
def test_a_fault_or_what_could_sway_another_file_stays_in_its_own(column, cell, tmp_path, monkeypatch, caplog):
    files = exports(0)
    for row in files[9]:
        row[HEADER.index(column)] = cell if column != "qty" or row is files[9][4] else 1
    _, were_together = both_ways(list(map(as_table, files)), tmp_path, monkeypatch, caplog)
    assert not were_together


@pytest.mark.parametrize("write", [as_table, as_json_lines])
@pytest.mark.parametrize("receipts", [1, 30], ids=["by row", "by column"])
def test_a_file_may_begin_with_the_receipt_that_ended_the_last(write, receipts, tmp_path, monkeypatch, caplog):
    def lines(order):
        return [[order, "North", "2024-01-01 10:00", sku, f"item {sku}", 1, "1.25", "c1"] for sku in (1000, 1001)]

    orders = (range(number * receipts, (number + 1) * receipts + 1) for number in range(FILES))
    texts = [write([line for order in own for line in lines(order)]) for own in orders]
    (baskets, *_), were_together = both_ways(texts, tmp_path, monkeypatch, caplog)
    assert were_together
    assert [len(basket.items) for basket in baskets] == [2] * FILES * (receipts + 1)


def test_one_file_that_runs_backwards_is_still_read_from_its_end(tmp_path, monkeypatch, caplog):
    texts = [as_json_baskets(rows, step=-1 if number == 9 else 1) for number, rows in enumerate(exports(0))]
    (baskets, *_), _ = both_ways(texts, tmp_path, monkeypatch, caplog)
    times = [basket.time for basket in baskets if basket.source.endswith("/9.txt")]
    assert times[0] == min(times) < max(times)
