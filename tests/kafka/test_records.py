"""What comes in and what goes out, as other programs write and read it."""

import json
import random
import subprocess
import time
from zlib import crc32

from confluent_kafka import Producer

from tests.kafka import shop
from tests.kafka.broker import VERSION, java
from tests.kafka.pipeline import PATIENCE, STREAMMINE, counts_of

CODECS = ["gzip", "snappy", "lz4", "zstd"]


def test_other_clients_read_the_output(pipeline):
    started = time.time()
    pipeline.create(pipeline.input)
    pipeline.start("--window", 300)
    for basket in (sold := shop.some(900)):
        pipeline.producer.produce(pipeline.input, json.dumps(basket), timestamp=basket["ts"] * 1000)
        pipeline.sold.append(basket)
        if len(pipeline.sold) in (300, len(sold)):
            pipeline.flush()
            pipeline.expect(window=300)

    records = pipeline.read(pipeline.output)
    assert any(record.value() is None for record in records)
    assert all(started - 1 <= record.timestamp()[1] / 1000 <= time.time() for record in records)
    for record in filter(lambda record: record.value(), records):
        rule = json.loads(record.value())
        identity = {name: rule[name] for name in ("segment", "antecedent", "consequent")}
        assert record.key().decode() == json.dumps(identity, separators=(",", ":"), ensure_ascii=False)
        assert rule["op"] in ("added", "updated")

    command = java(
        "kafka.tools.ConsoleConsumer" if str(VERSION) < "3.8" else "org.apache.kafka.tools.consumer.ConsoleConsumer",
        *["--bootstrap-server", pipeline.address, "--topic", pipeline.output, "--from-beginning"],
        *["--isolation-level", "read_committed", "--property" if VERSION else "--formatter-property", "print.key=true"],
        *["--max-messages", len(records)],
    )
    printed = subprocess.run(command, capture_output=True, check=True, timeout=PATIENCE).stdout
    latest = dict(line.split(b"\t") for line in printed.splitlines() if b"\t" in line)
    assert counts_of(filter(None, map(json.loads, latest.values()))) == shop.batch_rules(sold, window=300)


def test_every_codec_and_envelope_is_read(pipeline):
    sold = shop.some(1_000)
    envelopes = [
        lambda basket: json.dumps(basket).encode(),
        lambda basket: json.dumps({"schema": {"type": "struct"}, "payload": basket}).encode(),
        lambda basket: json.dumps({"before": None, "after": basket, "op": "c", "source": {}}).encode(),
        lambda basket: b"\0\0\0\0\7" + json.dumps(basket).encode(),
    ]
    pipeline.create(pipeline.input)
    for at, codec in enumerate(CODECS):
        producer = Producer(pipeline.client | {"compression.type": codec, "linger.ms": 1_000})
        for number, basket in enumerate(sold[at * 200 : at * 200 + 200]):
            producer.produce(pipeline.input, envelopes[number % len(envelopes)](basket))
        assert producer.flush(PATIENCE) == 0
    # Java frames these codecs differently, and the broker uses Java's to recompress.
    for at, codec in enumerate(CODECS):
        pipeline.configure(pipeline.input, compression_type=codec)
        pipeline.until(lambda: pipeline.configs(pipeline.input)["compression.type"] == codec)  # noqa: B023
        pipeline.sell(sold[800 + at * 50 : 850 + at * 50])
    pipeline.sold = sold
    pipeline.start("--kafka-option", "compression.type=zstd")
    pipeline.expect()


def test_bad_records_go_whole_to_the_rejects_topic_and_block_nothing(pipeline):
    sold = shop.some(400)
    huge = b"{" + random.Random(0).randbytes(3_000_000)
    bad = [b"\xef\xbb\xbf{not json", b"\xff\xfe", b'{"ts": 1}', b"\0\0\0\0\7\2\6tea", huge]
    pipeline.create(pipeline.input, max_message_bytes=5_000_000)
    pipeline.sell(sold[:200])
    for value in [*bad, None, b""]:
        pipeline.send(value, b"key")
    pipeline.producer.produce(pipeline.input, json.dumps(sold[200]), headers=[("trace", None)])
    pipeline.sold.append(sold[200])
    pipeline.sell(sold[201:])
    pipeline.start()
    pipeline.expect()

    found = {}
    for record in pipeline.read(pipeline.rejects):
        headers = dict(record.headers())
        assert headers["source"] == f"{pipeline.input}[0]".encode()
        assert headers["reason"]
        assert headers["detail"]
        found[int(headers["offset"])] = found.get(int(headers["offset"]), b"") + record.value()
    # Checksums, since a failed comparison of so many bytes takes minutes to describe.
    assert {at: crc32(value) for at, value in found.items()} == dict(enumerate(map(crc32, bad), 200))


def test_a_tick_too_large_for_one_transaction(pipeline):
    pipeline.create(pipeline.input)
    pipeline.sell([{"store": "store-0", "items": [f"item-{n}" for n in range(110)]}] * shop.MIN_COUNT)
    pipeline.start("--max-length", 2)
    pipeline.until(lambda: len(pipeline.rules()) == 110 * 109)


def test_feed_then_run_gives_what_mine_gives(pipeline):
    path = pipeline.folder / "sales.jsonl"
    path.write_text("".join(json.dumps(basket) + "\n" for basket in shop.some(2_000, stores=7)))
    to_input = ["--bootstrap-servers", pipeline.address, "--input-topic", pipeline.input]
    assert "Sent 2,000 baskets" in pipeline.command("feed", path, "--segment-field", "store", kafka=to_input).stderr
    assert pipeline.topics()[pipeline.input] == 6
    mined = pipeline.command("mine", path, "--segment-field", "store", kafka=["--min-count", shop.MIN_COUNT]).stdout
    expected = counts_of(map(json.loads, mined.splitlines()))
    assert len({segment for segment, *_ in expected}) == 7
    pipeline.start("--segment-field", "store", "--keyed-by-segment")
    pipeline.until(lambda: pipeline.rules() == expected)


def test_feed_carries_tills_amendments_and_cancellations(pipeline):
    """Two tills give out the same numbers at the same times, and the second half has dates alone."""
    sold = [
        {"id": n // 2, "ts": shop.START + (n // 2 + 1 if n < 200 else 0), "till": n % 2, "items": basket["items"]}
        for n, basket in enumerate(shop.some(400))
    ]
    amended = [basket | {"items": ["tea", "soup"]} for basket in sold[:40]]
    emptied = [basket | {"items": []} for basket in sold[40:80:3]]
    deleted = [{"op": "d", "before": basket, "after": None} for basket in sold[300:340:3]]
    path = pipeline.folder / "sales.jsonl"
    path.write_text("".join(json.dumps(record) + "\n" for record in sold + amended + emptied + deleted))
    pipeline.command("feed", path, kafka=["--bootstrap-servers", pipeline.address, "--input-topic", pipeline.input])
    gone = {*range(40), *range(40, 80, 3), *range(300, 340, 3)}
    pipeline.sold = amended + [basket for n, basket in enumerate(sold) if n not in gone]
    pipeline.start()
    pipeline.expect()


def test_feed_carries_money_and_customers_who_are_the_same_in_every_run_and_shard(pipeline):
    """Each customer shops in all four stores, on two days that are fed one by one."""
    to_input = ["--bootstrap-servers", pipeline.address, "--input-topic", pipeline.input, "--segment-field", "Store"]
    for day in 1, 20:
        rows = ["Order,Date,Store,Email,Item,Qty,Price"]
        for n in range(200):
            head = f"{day}-{n},2024-03-{day:02} 10:00,s{n % 4},ann{n // 4}@example.org"
            rows += [f"{head},tea,2,1.25", f"{head},jam,1,4.00", f"{head},jam,-1,3.00"]
        rows += [f"{day}-back,2024-03-{day:02} 10:00,s0,,tea,-1,1.25"]
        (path := pipeline.folder / "sales.csv").write_text("\n".join(rows) + "\n")
        pipeline.command("feed", path, kafka=to_input)
    assert not any(b"ann" in record.value() for record in pipeline.read(pipeline.input))
    instance = pipeline.start("--segment-field", "Store", "--keyed-by-segment", "--window", "28d")
    pipeline.until(lambda: instance.metric("window_baskets") == 400)

    def totals():
        focus = json.loads(instance.get("/api/compare")[1]).get("focus", {})
        return [focus.get(name) for name in ("baskets", "amount", "customers")]

    pipeline.until(lambda: totals()[0] == 200)
    assert totals() == [200, 200 * 3.5 - 1.25, 50]


def test_feed_fails_if_it_is_cut_short(pipeline):
    command = [*STREAMMINE, "feed", "--bootstrap-servers", pipeline.address, "--input-topic", pipeline.input]
    with subprocess.Popen(command, stdin=subprocess.PIPE) as feeding:
        feeding.stdin.write(b'["tea", "jam", "bun", "milk", "eggs", "soup", "rice", "oil", "salt"]\n' * 30_000)
        feeding.stdin.flush()
        feeding.terminate()
        assert feeding.wait(PATIENCE) == 143


def test_feed_sends_the_demo_until_stopped(pipeline):
    command = [*STREAMMINE, "feed", "--demo", "--bootstrap-servers", pipeline.address, "--input-topic", pipeline.input]
    with subprocess.Popen(command) as feeding:
        try:
            pipeline.until(lambda: len(pipeline.read(pipeline.input)) > 100)
        finally:
            feeding.terminate()
    assert feeding.returncode == 0
    assert all(record.key().decode() == json.loads(record.value())["store"] for record in pipeline.read(pipeline.input))


def test_kafka_to_a_pipe_writes_nothing_to_kafka(pipeline):
    pipeline.create(pipeline.input, 2)
    pipeline.sell(shop.some(500, stores=4))
    topics, path = pipeline.topics(), pipeline.folder / "changes.jsonl"
    with path.open("w") as out:
        pipeline.start(kafka=["--bootstrap-servers", pipeline.address, "--input-topic", pipeline.input], stdout=out)
    pipeline.until(lambda: '"seen":500' in path.read_text())
    latest = {}
    for change in filter(lambda line: line["op"] != "tick", map(json.loads, path.read_text().splitlines())):
        latest[repr((change["antecedent"], change["consequent"]))] = change
    assert counts_of(rule for rule in latest.values() if rule["op"] != "removed") == shop.batch_rules(pipeline.sold)
    assert pipeline.topics() == topics


def test_a_file_to_kafka_starts_by_comparing_with_the_topic(pipeline):
    """Partitions are added between the runs, and no rule is left behind in its old one."""
    sold, path = shop.some(2_000), pipeline.folder / "sales.jsonl"
    to_output = ["--bootstrap-servers", pipeline.address, "--output-topic", pipeline.output, "--group", pipeline.group]

    def run(baskets):
        path.write_text("".join(json.dumps(basket) + "\n" for basket in baskets) + "{bad\n")
        assert pipeline.start(path, kafka=to_output).wait() == 0
        assert pipeline.rules() == shop.batch_rules(baskets)
        return pipeline.read(pipeline.output)

    pipeline.create(pipeline.output, 2, cleanup_policy="compact")
    pipeline.send(b"{}", b'{"segment": null, "antecedent": ["old"], "consequent": ["rule"]}', topic=pipeline.output)
    pipeline.flush()
    run(sold[:400])
    pipeline.grow(pipeline.output, 3)
    records = run(sold[1_600:])
    assert len({(record.key(), record.partition()) for record in records}) == len({each.key() for each in records})
    assert len(run(sold[1_600:])) == len(records)
    assert [record.value().strip() for record in pipeline.read(pipeline.rejects)] == [b"{bad"] * 3


def test_a_pipe_to_kafka_waits_out_an_outage_but_not_a_rival(pipeline, broker):
    sold = shop.some(900)
    to_output = ["--bootstrap-servers", pipeline.address, "--output-topic", pipeline.output, "--group", pipeline.group]
    short = ["--kafka-option", "transaction_timeout_ms=3000"]
    instance = pipeline.start(*short, kafka=to_output, stdin=subprocess.PIPE)

    def type_in(baskets):
        instance.process.stdin.write("".join(json.dumps(basket) + "\n" for basket in baskets).encode())
        instance.process.stdin.flush()
        pipeline.sold += baskets

    type_in(sold[:300])
    pipeline.expect()
    with broker.frozen():
        type_in(sold[300:600])
        pipeline.until(lambda: "will keep trying" in instance.log and not instance.is_ready())
    pipeline.expect()

    assert pipeline.start(kafka=to_output, stdin=subprocess.DEVNULL).wait() == 0
    type_in(sold[600:])
    assert instance.wait() == 1
    assert "another run" in instance.log
    instance.process.stdin.close()
