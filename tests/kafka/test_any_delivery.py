"""Sales with voids, edits and cancellations give the answer of the clean file, however a topic delivers them."""

import json

import pytest

from tests.deliveries import MIN_COUNT, Sales, as_records


@pytest.mark.parametrize(("seed", "times", "window"), [(0, "line", "7d"), (1, "receipt", 1000), (2, "date", "7d")])
def test_a_topic_takes_them_through_restarts(pipeline, seed, times, window):
    sales = Sales(seed, times)
    pipeline.create(pipeline.input, 3)
    flags = ["--min-count", MIN_COUNT, "--window", window, "--basket-gap", "1s"]
    sent = 0
    for part in sales.in_parts(sales.stream(), 3):
        for instance in pipeline.instances:
            instance.kill()
        for line in as_records(part):
            pipeline.send(json.dumps(line), f"{line['till']}{line['order_id']}")
        pipeline.flush()
        sent += len(part)
        pipeline.start(*flags)
        pipeline.until(lambda sent=sent: pipeline.committed_offsets() >= sent)
    pipeline.until(lambda: {key[1:]: counts[:3] for key, counts in pipeline.rules().items()} == sales.rules)
    assert not pipeline.read(pipeline.rejects)
