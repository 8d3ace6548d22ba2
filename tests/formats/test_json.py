import json

import pytest

from streammine.errors import InputError
from streammine.formats.records import MAX_DEPTH, MAX_RECORD_BYTES
from tests.formats.support import DAY, faults, from_file, from_pipe, from_topic, items, times

GOOD = b'["tea","jam"]'


def test_names_are_trimmed_composed_and_otherwise_kept():
    batch = from_file('[" Tea ","cafe\\u0301","007",41,1.50,null,""," "]\n[]\n[null]\n{"items":null}\n\n')
    assert items(batch) == [["007", "1.50", "41", "Tea", "café"]]
    assert (batch.empty, batch.rejected) == (3, [])


def test_an_object_gives_its_id_time_and_segment():
    line = b'{"id": 7, "ts": "2024-01-31T01:00:00+01:00", "store": 12, "items": ["tea"]}'
    (basket,) = from_file(b"\n" + line, "a.jsonl", segment_field="Store").baskets
    assert (basket.id, basket.time, basket.segment) == ("7", DAY, "12")
    assert (basket.source, basket.number, basket.raw) == ("a.jsonl", 2, line)


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b'["tea",', "bad_json"),
        (b'["tea"] ["jam"]', "bad_json"),
        (b'["\\ud800"]', "bad_json"),
        (b"[1e99999999999999999999]", "bad_json"),
        (b'["caf\xe9"]', "bad_encoding"),
        (b'{"items":["tea"],"note":"\xff"}', "bad_encoding"),
        (b"[true]", "bad_item"),
        (b'["tea",["jam"]]', "bad_item"),
        (b'["%s"]' % (b"x" * 1001), "bad_item"),
        (b'"tea"', "no_items"),
        (b'{"items":"tea"}', "no_items"),
        (b'{"things":["tea"]}', "no_items"),
        (b'{"sku":"tea"}', "no_basket_id"),
        (b'{"lines":[{"sku":"tea","qty":"lots"}]}', "bad_quantity"),
        (b'{"items":["tea"],"x":%s}' % (b"[" * MAX_DEPTH + b"]" * MAX_DEPTH), "too_deep"),
        (b"[" * 100_000, "too_deep"),
        (json.dumps(list(range(10_001))).encode(), "too_many_items"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
@pytest.mark.parametrize("read", [from_file, from_pipe])
def test_a_bad_record_is_rejected_whole_and_the_rest_are_read(read, record, reason):
    batch = read(b"\n".join([GOOD, record, GOOD]), encoding="utf-8")
    assert faults(batch) == [(2, reason)]
    assert batch.rejected[0].raw == record
    assert items(batch) == [["jam", "tea"]] * 2


@pytest.mark.parametrize("first", [b'{"items": [', b"[[[[[]]]]]", b'[["tea"', b"starting export"])
def test_a_bad_first_record_does_not_spoil_the_rest(first):
    batch = from_file(b"\n".join([first, GOOD, GOOD]))
    assert (len(batch.rejected), len(batch.baskets)) == (1, 2)


@pytest.mark.parametrize("read", [from_file, from_pipe])
def test_an_endless_line_is_cut_off(read):
    batch = read(b"\n".join([GOOD, b'["' + b"x" * 2 * MAX_RECORD_BYTES, GOOD]))
    assert (faults(batch), len(batch.baskets)) == ([(2, "too_large")], 2)
    assert len(batch.rejected[0].raw) == MAX_RECORD_BYTES + 1


def test_the_longest_real_invoice_is_within_the_limits():
    lines = [{"sku": f"[{at}]", "qty": 1, "tax": {"rate": 20}} for at in range(1_114)]
    assert len(from_file(json.dumps({"lines": lines})).baskets[0].items) == 1_114


@pytest.mark.parametrize("count", [1, 5_000])
@pytest.mark.parametrize("read", [from_file, from_pipe])
def test_input_that_is_all_wrong_ends_with_the_cause(read, count):
    with pytest.raises(InputError, match=r"Line 1: .*\['things'\] with --item-field"):
        read('{"things":["tea"]}\n' * count)


def test_a_topic_that_is_all_wrong_is_only_rejected():
    assert len(from_topic(["{"] * 500).rejected) == 500


def test_a_file_without_times_is_told_so():
    with pytest.raises(InputError, match=r"no time.*--time-field"):
        from_file(GOOD, needs_time=True)


def test_a_live_record_without_a_time_has_its_arrival():
    (basket,) = from_topic([GOOD]).baskets
    assert (basket.time, basket.received) == (None, DAY)


def test_an_unreadable_time_matters_only_to_a_time_window():
    data = '{"items":["tea"],"ts":"soon"}\n{"items":["jam"],"ts":1706659200}'
    assert times(from_file(data)) == [None, DAY]
    assert faults(from_file(data, needs_time=True)) == [(1, "bad_time")]


def test_a_missing_segment_is_rejected():
    batch = from_file('{"items":["tea"],"at":{"store":"a"}}\n{"items":["tea"]}\n["tea"]', segment_field="at.store")
    assert ([basket.segment for basket in batch.baskets], faults(batch)) == (
        ["a"],
        [(2, "no_segment"), (3, "no_segment")],
    )


LINES = [{"sku": "tea", "qty": 2}, {"sku": "jam", "qty": 0.3}, {"sku": "jam", "qty": -0.1}, {"sku": "jam", "qty": -0.2}]


@pytest.mark.parametrize(
    ("record", "settings"),
    [
        ({"lines": LINES}, {}),
        ({"lines": LINES}, {"item_field": "lines[].sku"}),
        ({"lines": LINES}, {"item_field": "lines[].sku", "quantity_field": "lines[].qty"}),
        ({"sale": {"Rows": LINES}}, {"item_field": "sale.rows[].SKU"}),
        ({"bags": [{"rows": LINES[:2]}, {"rows": LINES[2:]}]}, {"item_field": "bags[].rows[].sku"}),
        ({"rows": [{"p": {"code": "tea"}, "n": 1}, {"n": 1}]}, {"item_field": "rows[].p.code", "quantity_field": "n"}),
        ({"items": ["tea", "jam"], "qty": [1, 0]}, {}),
        (LINES, {"item_field": "[].sku"}),
    ],
)
def test_nested_lines_are_netted(record, settings):
    assert items(from_file(json.dumps(record), **settings)) == [["tea"]]


RECORDS = [{"id": 1, "items": ["tea", 'a "]} \\']}, {"id": 2, "items": ["oil"]}]


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2),
        json.dumps([record["items"] for record in RECORDS]),
        "[" + ",\n".join(map(json.dumps, RECORDS)) + "]\n",
        "[\n" + ",\n".join(map(json.dumps, RECORDS)) + "\n]\n",
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        "\n".join(json.dumps([record]) for record in RECORDS),
    ],
)
def test_records_may_span_lines_or_lie_in_one_array(text):
    for batch in (from_file(text), from_pipe(text), from_pipe(text, size=1)):
        assert (items(batch), batch.rejected) == ([['a "]} \\', "tea"], ["oil"]], [])


def test_a_line_may_list_its_own_parts():
    assert items(from_file('{"lines": [{"sku": "meal", "items": ["tea", "bun"]}]}')) == [["meal"]]


def test_an_array_may_hold_numbers():
    assert items(from_file("[[1,2],[3]]")) == [["1", "2"], ["3"]]


def test_an_array_may_be_larger_than_a_record():
    assert len(from_file(json.dumps([["x" * 900]] * 6_000)).baskets) == 6_000


@pytest.mark.parametrize(
    ("text", "fault"),
    [
        ('[\n["tea"],\n["ja', (3, "bad_json")),
        ('[\n["tea"],\n', (3, "bad_json")),
        ('[\n["tea"],\n"jam"\n]', (3, "no_items")),
    ],
)
def test_damage_to_an_array_is_reported(text, fault):
    batch = from_file(text)
    assert (items(batch), faults(batch)) == ([["tea"]], [fault])
