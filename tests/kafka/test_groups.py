"""Several instances, and several partitions."""

import json

from confluent_kafka import Producer

from tests.kafka import shop

KEYED = ["--segment-field", "store", "--keyed-by-segment"]


def shards(*instances):
    return sorted(instance.metric("owned_shards") for instance in instances)


def store_number(basket):
    return int(basket["store"].removeprefix("store-"))


def test_windows_follow_their_partitions_as_instances_join_and_leave(pipeline):
    pipeline.create(pipeline.input, 4)
    with pipeline.under_load(stores=9):
        first = pipeline.start(*KEYED)
        pipeline.until(lambda: shards(first) == [4] and first.metric("ticks_total") > 9)
        second, third = pipeline.start(*KEYED), pipeline.start(*KEYED)
        pipeline.until(lambda: shards(first, second, third) == [1, 1, 2])
        first.stop()
        pipeline.until(lambda: shards(second, third) == [2, 2])
        second.kill()
        pipeline.until(lambda: shards(third) == [4])
    pipeline.expect(by_store=True)
    pipeline.expect_each_bad_record_once()


def test_with_one_window_one_instance_works_and_the_other_stands_by(pipeline):
    sold = shop.some(2_000, stores=5)
    pipeline.create(pipeline.input, 3)
    pipeline.sell(sold[:1_000])
    worker = pipeline.start()
    pipeline.expect()
    standby = pipeline.start()
    pipeline.until(lambda: standby.is_ready() and "standing by" in standby.log)
    pipeline.until(lambda: (worker.metric("owned_shards"), standby.metric("owned_shards")) == (1, 0))
    worker.kill()
    pipeline.sell(sold[1_000:])
    pipeline.expect()
    assert standby.metric("restores_total") >= 1


def test_skewed_and_idle_partitions_lose_nothing_while_catching_up(pipeline):
    """Sixty days through a window of three. One partition has most, one a trickle, one stops early, one has none."""
    sold = shop.some(40_000, stores=40, step=130)
    early = shop.START + 10 * shop.DAY

    def partition(basket):
        store = store_number(basket)
        return 0 if store == 0 else 1 if store < 8 else 2 if store < 16 and basket["ts"] < early else 3

    pipeline.create(pipeline.input, 5)
    pipeline.sell(sold, partition)
    instance = pipeline.start("--window", "3d", "--slide", "1d")
    pipeline.expect(days=3)
    assert instance.metric("baskets_total") == len(sold)
    assert pipeline.read(pipeline.rejects) == []


def test_an_open_transaction_upstream_holds_nothing_up_and_counts_only_if_committed(pipeline):
    sold = shop.some(900)
    pipeline.create(pipeline.input, 2)
    till = Producer(pipeline.client | {"transactional.id": f"{pipeline.group}-till"})
    till.init_transactions(30)

    def send_uncommitted(baskets):
        till.begin_transaction()
        for basket in baskets:
            till.produce(pipeline.input, json.dumps(basket), partition=1)
        till.flush(30)

    send_uncommitted(sold[300:600])
    pipeline.sell(sold[:300], lambda basket: 0)
    instance = pipeline.start()
    pipeline.expect()
    pipeline.until(lambda: instance.metric("lag_records") == 300)
    pipeline.until(lambda: "[1]: 300 records wait behind a transaction" in instance.log)
    till.abort_transaction(30)
    send_uncommitted(sold[600:])
    till.commit_transaction(30)
    pipeline.sold += sold[600:]
    pipeline.expect()
    pipeline.until(lambda: instance.metric("lag_records") == 0)


def test_one_window_takes_up_added_partitions(pipeline):
    sold = shop.some(600)
    pipeline.create(pipeline.input, 1)
    pipeline.sell(sold[:300])
    pipeline.start()
    pipeline.expect()
    pipeline.grow(pipeline.input, 2)
    pipeline.sell(sold[300:], lambda basket: 1)
    pipeline.expect()


def test_a_changed_partition_count_stops_a_keyed_run_until_it_is_reset(pipeline):
    sold = shop.some(1_200, stores=2)
    pipeline.create(pipeline.input, 2)
    pipeline.sell(sold[:600], store_number)
    instance = pipeline.start(*KEYED)
    pipeline.expect(by_store=True)
    before = pipeline.rules()
    pipeline.grow(pipeline.input, 3)
    pipeline.sell(sold[600:], lambda basket: store_number(basket) + 1)
    assert instance.wait() == 2
    assert "partition count" in instance.log
    assert pipeline.rules() == before

    again = pipeline.start(*KEYED)
    assert again.wait() == 2
    assert "streammine reset" in again.log
    pipeline.until(lambda: pipeline.command("reset", "--yes").returncode == 0)
    pipeline.start("--segment-field", "store")
    pipeline.expect(by_store=True)


def test_records_with_a_wrong_key_or_partition_are_rejected_and_stop_nothing(pipeline):
    sold, strays = shop.some(300), shop.some(3, seed=1)
    pipeline.create(pipeline.input, 2)
    pipeline.sell(sold[:200], lambda basket: 0)
    pipeline.start(*KEYED)
    pipeline.expect(by_store=True)
    for basket, key, partition in zip(strays, ["till-7", None, "store-0"], [0, 0, 1], strict=True):
        pipeline.bad.append(json.dumps(basket).encode())
        pipeline.send(pipeline.bad[-1], key, partition)
    pipeline.sell(sold[200:], lambda basket: 0)
    pipeline.expect(by_store=True)
    pipeline.expect_each_bad_record_once()
    headers = sorted((dict(record.headers()) for record in pipeline.read(pipeline.rejects)), key=lambda h: h["detail"])
    assert {each["reason"] for each in headers} == {b"wrong_key"}
    for each, words in zip(headers, [b"no key", b"the key 'till-7'", b"in partitions 0 and 1"], strict=True):
        assert words in each["detail"]


def owner_of(store, *instances):
    (owner,) = (each for each in instances if store in json.loads(each.get("/api/segments")[1])["segments"])
    return owner


def test_a_store_that_begins_to_reach_a_second_instance_keeps_one_owner(pipeline):
    sold = shop.some(900, stores=2)
    pipeline.create(pipeline.input, 2)
    both = pipeline.start(*KEYED), pipeline.start(*KEYED)
    pipeline.until(lambda: shards(*both) == [1, 1])
    pipeline.sell(sold[:300], store_number)
    pipeline.expect(by_store=True)
    assert all(json.loads(each.get("/api/rules")[1])["shards"] == {"own": 1, "total": 2} for each in both)

    for basket in sold[300:600]:
        pipeline.bad.append(json.dumps(basket | {"store": "store-0"}).encode())
        pipeline.send(pipeline.bad[-1], "store-0", 1)
    pipeline.sell(sold[600:], store_number)
    pipeline.expect(by_store=True)
    pipeline.expect_each_bad_record_once()
    assert "the segment 'store-0' is in partitions 0 and 1" in owner_of("store-1", *both).log
    assert owner_of("store-0", *both) is not owner_of("store-1", *both)
    for record in pipeline.read(pipeline.output):
        shard = json.loads(record.key())["segment"].removeprefix("store-")
        assert dict(record.headers())["shard"].decode() == f"{shard}/2"
    assert "will carry on" in pipeline.command("check", *KEYED).stderr


def test_of_two_instances_that_meet_a_new_store_at_once_one_gets_it(pipeline):
    sold = shop.some(1_200, stores=4)
    pipeline.create(pipeline.input, 2)
    both = pipeline.start(*KEYED), pipeline.start(*KEYED)
    pipeline.until(lambda: shards(*both) == [1, 1])
    for basket in sold:
        pipeline.send(json.dumps(basket), basket["store"], 0)
    pipeline.sell(sold, lambda basket: 1)
    pipeline.bad = [json.dumps(basket).encode() for basket in sold]
    pipeline.expect(by_store=True)
    pipeline.expect_each_bad_record_once()
    writers = {(json.loads(each.key())["segment"], *each.headers()) for each in pipeline.read(pipeline.output)}
    assert len(writers) == 4


def test_a_forgotten_store_may_come_back_in_another_partition(pipeline):
    sold = shop.some(4_000, stores=2, step=200)
    pipeline.create(pipeline.input, 2)
    pipeline.sell(sold[:300], lambda basket: 0)
    pipeline.start(*KEYED, "--forget-after", "2d")
    pipeline.expect(by_store=True)
    pipeline.sold = [basket for basket in pipeline.sold if store_number(basket) == 0]
    pipeline.sell([basket for basket in sold[300:3_700] if store_number(basket) == 0], lambda basket: 0)
    pipeline.expect(by_store=True)
    pipeline.sell(sold[3_700:], store_number)
    pipeline.expect(by_store=True)


def test_check_finds_a_segment_that_is_split(pipeline):
    sold = shop.some(200, stores=2)
    pipeline.create(pipeline.input, 2)
    pipeline.sell(sold, store_number)
    assert "2 segments" in pipeline.command("check", *KEYED).stderr
    pipeline.sell(sold[:20], lambda basket: 0)
    done = pipeline.command("check", *KEYED)
    assert done.returncode == 2
    assert "the segment 'store-1' is in partitions 0 and 1" in done.stderr


def test_rules_from_other_shards_are_refused_until_reset_removes_them(pipeline):
    pipeline.create(pipeline.input, 2)
    pipeline.sell(shop.some(400, stores=2), store_number)
    whole = pipeline.start("--segment-field", "store", "--group", f"{pipeline.group}-earlier")
    pipeline.expect(by_store=True)
    whole.stop()
    keyed = pipeline.start(*KEYED)
    assert keyed.wait() == 2
    assert "rules from a run with other shards" in keyed.log
    pipeline.until(lambda: pipeline.command("reset", *KEYED, "--yes").returncode == 0)
    assert pipeline.rules() == {}
    pipeline.start(*KEYED)
    pipeline.expect(by_store=True)
