"""A run carries on from the state and output topics that an earlier release left.

Each sample has the last value of every key, after that release had run with the flags below on the first part of the
records. `topics-v1-read-ahead` is from 0.2.0, killed in a backlog, and the others are from 0.1.0.
"""

import base64
import gzip
import json
from pathlib import Path

from tests.kafka import shop

WINDOW = ["--window", "2d", "--slide", "1d"]
LINE_FLAGS = [*WINDOW, "--basket-field", "receipt", "--segment-field", "store", "--keyed-by-segment"]
SOLD = shop.some(900, stores=2, step=240)
LINES = [
    {"receipt": n, "ts": each["ts"], "store": each["store"], "sku": sku, "qty": 1}
    for n, each in enumerate(SOLD)
    for sku in dict.fromkeys(each["items"])
]
CUT = next(at for at in range(1_500, len(LINES)) if LINES[at]["receipt"] == LINES[at - 1]["receipt"])
"""In the middle of a receipt."""
STUCK = SOLD[:200] + [each | {"ts": each["ts"] + 1_440 * shop.DAY} for each in SOLD[200:230]]
"""The last 30 were ten months ahead of the machine, and 0.1.0 followed them."""

MIXED_FLAGS = ["--window", "7d", "--slide", "1d"]
MIXED_SALES = shop.some(1_500, stores=2, step=240)
MIXED_SALES.insert(385, {"ts": shop.START + 4 * shop.DAY, "store": "store-0", "items": ["tea", "jam"]})
"""That one waits for the window to reach it."""
CARD = "4929-0000"


def mixed_records(partition):
    """Whole baskets in partition 0, and line items in partition 1."""
    for n, each in enumerate(MIXED_SALES):
        if each["store"] == "store-0" and partition == 0:
            yield each | {"card": CARD}
        elif each["store"] == "store-1" and partition == 1:
            head = {"receipt_id": n, "ts": each["ts"], "store": each["store"], "card": CARD}
            yield from (head | {"sku": sku, "qty": 1} for sku in dict.fromkeys(each["items"]))


def sample_of(name):
    return json.loads(gzip.decompress(Path(__file__).with_name(f"{name}.json.gz").read_bytes()))


def state_of(name):
    return {each["key"].encode(): base64.b64decode(each["value"]) for each in sample_of(name)["state"]}


def send(pipeline, records):
    for record in records:
        pipeline.send(json.dumps(record), record["store"], int(record["store"][-1]))
    pipeline.flush()


def leave_as_released(pipeline, name, records):
    """Fill the topics from a sample. The input that it had read expires, so only the state can tell of it."""
    sample = sample_of(name)
    pipeline.create(pipeline.input, 2)
    send(pipeline, records)
    for partition in range(2):
        pipeline.expire(pipeline.input, partition)
    for topic, held in [(pipeline.state, sample["state"]), (pipeline.output, sample["output"])]:
        pipeline.create(topic, 1 + max((each["partition"] for each in held), default=0), cleanup_policy="compact")
        for each in held:
            value = base64.b64decode(each["value"])
            if each["key"] == "checkpoint":
                checkpoint = json.loads(value)
                assert checkpoint["version"] == 1
                value = json.dumps(checkpoint | {"input_topic": pipeline.input, "input_topic_id": "None"})
            pipeline.producer.produce(topic, value, each["key"], each["partition"], headers=each["headers"])
    pipeline.flush()


def test_windows_and_half_built_baskets_carry_on_and_can_be_amended(pipeline):
    leave_as_released(pipeline, "topics-v1-lines", LINES[:CUT])
    voided = LINES[CUT - 200]
    send(pipeline, [voided | {"qty": -1}, *LINES[CUT:]])
    pipeline.sold = [
        each | {"items": [item for item in each["items"] if (n, item) != (voided["receipt"], voided["sku"])]}
        for n, each in enumerate(SOLD)
    ]
    pipeline.sold = [each for each in pipeline.sold if each["items"]]
    assert voided["ts"] >= shop.START + shop.DAY, "it is in the last window"
    first = pipeline.start(*LINE_FLAGS, "--basket-gap", "1s")
    pipeline.expect(days=2, by_store=True)
    first.stop()
    second = pipeline.start(*LINE_FLAGS, "--min-confidence", "0.5")
    pipeline.expect(days=2, by_store=True, min_confidence="0.5")
    assert (second.metric("baskets_total"), pipeline.read(pipeline.rejects)) == (0, [])


def test_a_window_that_a_wrong_clock_left_stuck_comes_back(pipeline):
    leave_as_released(pipeline, "topics-v1-stuck", STUCK)
    pipeline.sold = SOLD[230:500]
    send(pipeline, pipeline.sold)
    instance = pipeline.start(*WINDOW)
    pipeline.expect(days=2)
    assert instance.metric('rejected_total{reason="late"}') == 0


def test_baskets_that_were_read_ahead_count_once_and_their_records_are_dropped(pipeline):
    state = state_of("topics-v1-read-ahead")
    assert CARD.encode() in state[b"pending/0"]
    offsets = json.loads(state[b"checkpoint"])["offsets"]
    partitions = [(list(mixed_records(number)), offsets[str(number)]) for number in range(2)]
    leave_as_released(pipeline, "topics-v1-read-ahead", [each for sent, read in partitions for each in sent[:read]])
    send(pipeline, [each for sent, read in partitions for each in sent[read:]])
    pipeline.sold = MIXED_SALES
    pipeline.start(*MIXED_FLAGS, "--basket-gap", "1s")
    pipeline.expect(days=7)
    assert not [key for key in pipeline.table(pipeline.state) if key.startswith(b"pending/")]
    assert pipeline.read(pipeline.rejects) == []
