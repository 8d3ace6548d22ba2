"""What is created, what is refused, and the commands `check` and `reset`."""

import json

import pytest

from streammine.errors import SettingsError
from streammine.settings.kafka import ConnectionSettings
from streammine.transport.kafka.client import Admin, TopicSpec, connect
from tests.kafka import shop
from tests.kafka.broker import free_port


def test_check_writes_nothing_and_a_run_creates_the_topics(pipeline):
    pipeline.create(pipeline.input)
    pipeline.sell(shop.some(300))
    before = pipeline.topics()
    done = pipeline.command("check")
    assert done.returncode == 0
    assert done.stderr.count("will be created") == 3
    assert "300 baskets" in done.stderr
    assert pipeline.topics() == before

    pipeline.start()
    pipeline.expect()
    policies = [
        pipeline.configs(name)["cleanup.policy"] for name in (pipeline.output, pipeline.state, pipeline.rejects)
    ]
    assert policies == ["compact", "compact", "delete"]
    assert f"holds {len(pipeline.rules())} rules" in pipeline.command("check").stderr


def test_a_topic_is_made_without_the_tuning_that_a_cluster_refuses(pipeline):
    spec = TopicSpec("state", pipeline.state, 1, {"cleanup.policy": "compact"}, {"segment.bytes": "1"})
    with connect(Admin, ConnectionSettings(bootstrap_servers=pipeline.address)) as admin:
        admin.create([spec])
        with pytest.raises(SettingsError, match="cannot create the state topic"):
            admin.create([spec._replace(name=pipeline.output, configs={"segment.bytes": "1"})])
    assert pipeline.configs(pipeline.state)["cleanup.policy"] == "compact"


def test_a_missing_input_and_harmful_topics_are_refused_with_the_fix(pipeline):
    pipeline.create(pipeline.output, cleanup_policy="compact,delete")
    pipeline.create(pipeline.rejects, max_message_bytes=10_000)
    done = pipeline.command("run", "--listen", "off")
    assert done.returncode == 2
    assert f"the input topic {pipeline.input} does not exist" in done.stderr
    assert f"--topic {pipeline.output} --add-config cleanup.policy=compact" in done.stderr
    assert f"--topic {pipeline.rejects} --add-config max.message.bytes=" in done.stderr
    assert not {pipeline.input, pipeline.state} & pipeline.topics().keys()


def test_check_reports_every_problem(pipeline):
    pipeline.create(pipeline.input, 3, cleanup_policy="compact")
    pipeline.create(pipeline.state, 2, cleanup_policy="delete")
    pipeline.create(pipeline.output, cleanup_policy="compact")
    pipeline.send(b"paid", b"order-1", topic=pipeline.output)
    pipeline.send(b"tea;jam", b"store-0")
    pipeline.flush()
    done = pipeline.command("check", "--segment-field", "store", "--keyed-by-segment")
    problems = [line for line in done.stderr.splitlines() if line.startswith("problem")]
    expected = ["is compacted", "has 2 partitions", "cleanup.policy=delete", "would be rejected", "other than rules"]
    assert done.returncode == 2
    assert len(problems) == len(expected)
    assert all(words in problem for words, problem in zip(expected, problems, strict=True)), problems


def test_with_no_broker_check_fails_and_run_waits(pipeline):
    nowhere = ["--bootstrap-servers", f"127.0.0.1:{free_port()}", "--kafka-option", "bootstrap_timeout_ms=500"]
    done = pipeline.command("check", *nowhere)
    assert done.returncode == 1
    assert "no connection to 127.0.0.1" in done.stderr
    instance = pipeline.start(*nowhere)
    pipeline.until(lambda: "will keep trying" in instance.log)
    assert (instance.get("/healthz")[0], instance.get("/readyz")[0]) == (200, 503)
    instance.stop()


def test_changed_thresholds_publish_only_the_difference(pipeline):
    pipeline.create(pipeline.input)
    pipeline.sell(shop.some(1_000))
    first = pipeline.start()
    pipeline.expect()
    first.stop()
    old_rules, old_records = pipeline.rules(), len(pipeline.read(pipeline.output))
    pipeline.start("--min-confidence", "0.6")
    pipeline.expect(min_confidence="0.6")
    new_records = pipeline.read(pipeline.output)[old_records:]
    assert [record.value() for record in new_records] == [None] * (len(old_rules) - len(pipeline.rules()))
    assert new_records


def test_a_window_that_the_state_cannot_serve_needs_a_reset_which_asks_first(pipeline):
    pipeline.create(pipeline.input)
    pipeline.sell(shop.some(1_000))
    first = pipeline.start("--window", 300)
    pipeline.expect(window=300)
    assert "stop them first" in pipeline.command("reset", "--yes").stderr
    first.stop()

    refused = pipeline.start("--window", "2d")
    assert refused.wait() == 2
    assert "streammine reset" in refused.log
    assert pipeline.command("reset", input="n\n").returncode == 1
    assert pipeline.state in pipeline.topics()
    assert pipeline.command("reset", input="y\n").returncode == 0
    pipeline.start("--window", "2d")
    pipeline.expect(days=2)


@pytest.mark.parametrize("fault", ["newer", "new input"])
def test_state_that_cannot_be_used_is_refused_with_the_way_out(pipeline, fault):
    pipeline.create(pipeline.input)
    pipeline.sell(shop.some(200))
    first = pipeline.start()
    pipeline.expect()
    first.stop()
    if fault == "newer":
        pipeline.send(json.dumps({"version": 3}), b"checkpoint", topic=pipeline.state)
        pipeline.flush()
    else:
        pipeline.delete(pipeline.input)
        pipeline.create(pipeline.input)
    cause = "a newer streammine" if fault == "newer" else "an earlier topic"
    second = pipeline.start()
    assert second.wait() == (1 if fault == "newer" else 2)
    assert cause in second.log
    assert "streammine reset" in second.log
    assert cause in pipeline.command("check").stderr


def test_reset_leaves_a_topic_that_is_not_state(pipeline):
    pipeline.create(pipeline.state)
    pipeline.send(b"paid", b"order-1", topic=pipeline.state)
    pipeline.flush()
    assert pipeline.command("reset", "--yes").returncode == 2
    assert pipeline.state in pipeline.topics()


def test_input_that_expired_unread_is_reported(pipeline):
    sold = shop.some(900)
    pipeline.create(pipeline.input)
    pipeline.sell(sold[:300])
    first = pipeline.start()
    pipeline.expect()
    first.stop()
    pipeline.sell(sold[300:])
    pipeline.expire(pipeline.input, offset=500)
    del pipeline.sold[300:500]
    second = pipeline.start()
    pipeline.expect()
    (report,) = pipeline.read(pipeline.rejects)
    assert dict(report.headers())["reason"] == b"input_expired"
    assert "offsets 300 to 499 were deleted" in second.log
