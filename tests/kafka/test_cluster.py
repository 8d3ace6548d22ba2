"""Three brokers, of which one fails. faults.py makes the same faults a hundred times over."""

import pytest

from streammine.settings.kafka import ConnectionSettings
from streammine.transport.kafka.client import Admin, connect
from tests.kafka.cluster import GROUP, TRANSACTION, Cluster
from tests.kafka.faults import Chain, freeze, kill, stop
from tests.kafka.pipeline import Pipeline

CLIENTS_TIMEOUT = 30
"""Seconds that a request to a lost broker would wait. The closer limit is in faults.py, which runs alone."""


@pytest.fixture(scope="module")
def cluster(kafka_tools, compiled, tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster"), session_ms=5_000) as running:
        yield running


@pytest.fixture
def pipeline(cluster, tmp_path):
    with Pipeline(cluster.address, tmp_path) as made:
        yield made


def test_check_reports_the_topics_that_cannot_survive_a_loss(pipeline):
    pipeline.create(pipeline.input, copies=1)
    pipeline.create(pipeline.output, copies=2, cleanup_policy="compact")
    pipeline.create(pipeline.state, copies=3, cleanup_policy="compact", min_insync_replicas=3)
    pipeline.create(pipeline.rejects, copies=3)
    warnings = [line for line in pipeline.command("check").stderr.splitlines() if "cannot survive" in line]
    expected = ["it has 1 replica(s)", "it has 2 replica(s) and needs 2", "--add-config min.insync.replicas=2"]
    assert all(words in warning for words, warning in zip(expected, warnings, strict=True)), warnings
    for name in (pipeline.input, pipeline.output, pipeline.state, pipeline.rejects):
        pipeline.delete(name)


def test_mining_starts_and_goes_on_while_any_broker_is_down(cluster, pipeline):
    chain = Chain(cluster, pipeline)
    only_the_first = ConnectionSettings(bootstrap_servers=cluster.brokers[0].address)
    connect(Admin, only_the_first).close()
    with chain.selling():
        with freeze(cluster.brokers[0]):
            connect(Admin, only_the_first).close()  # It goes to a broker that the first had named.
            cluster.wait_until_dropped(cluster.brokers[0])
            chain.start_mining()
        cluster.wait_until_whole()
        topics = pipeline.admin.list_topics(timeout=30).topics
        for name in (pipeline.output, pipeline.state, pipeline.rejects):
            assert {len(partition.replicas) for partition in topics[name].partitions.values()} == {3}

        assert chain.suffer(stop, cluster.coordinator(TRANSACTION, f"{pipeline.group}-0")) < CLIENTS_TIMEOUT
        assert chain.suffer(freeze, cluster.coordinator(GROUP, pipeline.group)) < CLIENTS_TIMEOUT
        assert chain.suffer(kill, cluster.coordinator(TRANSACTION, f"{pipeline.group}-0")) < CLIENTS_TIMEOUT
    chain.check_topics()
