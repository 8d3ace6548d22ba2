"""Each defect of kafka-python that we work around, shown on a real broker beside the way round it.

When one of these fails after an upgrade, the client may have been mended, and the way round can go.
"""

import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, nullcontext

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, OffsetAndMetadata, TopicPartition
from kafka.errors import (
    CorruptRecordError,
    InvalidRecordError,
    KafkaConnectionError,
    KafkaTimeoutError,
    NodeNotReadyError,
)
from kafka.net.compat import KafkaNetClient
from kafka.net.transport import KafkaSSLTransport
from kafka.protocol.admin.client_quotas import AlterClientQuotasRequest

from streammine.errors import SettingsError, StreammineError
from streammine.settings.kafka import KafkaSettings
from streammine.transport.kafka.client import Admin, Consumer, Fenced, Outgoing, ShardWriter, connect, scan
from streammine.transport.kafka.client.errors import client_errors
from streammine.transport.kafka.client.failover import ProducerNetwork
from streammine.transport.outage import Unavailable
from streammine.transport.ports import Heartbeat
from tests.kafka.broker import free_port
from tests.kafka.pipeline import eventually


class Latin1(str):
    """A header's name as a program in C might send it."""

    def encode(self, *_):
        return super().encode("latin-1")


def settings_of(pipeline, **options):
    ends = {"output_topic": pipeline.output, "group": pipeline.group}
    return KafkaSettings(bootstrap_servers=pipeline.address, kafka_option=options, **ends)


def writer_of(pipeline, **options):
    writer = ShardWriter(settings_of(pipeline, **options), 0, Heartbeat())
    writer.take_over()
    return closing(writer)


def producer_of(pipeline, **config):
    producer = KafkaProducer(bootstrap_servers=pipeline.address, transactional_id=f"{pipeline.group}-plain", **config)
    producer.init_transactions()
    return producer


def test_a_commit_succeeds_although_a_batch_expired(pipeline, broker):
    impatient = {"delivery_timeout_ms": 1_500, "request_timeout_ms": 1_000, "linger_ms": 0}
    pipeline.create(pipeline.output)
    with producer_of(pipeline, **impatient) as producer, writer_of(pipeline, **impatient) as writer:
        producer.begin_transaction()
        producer.send(pipeline.output, b"first").get(30)
        writer.begin()
        writer.send([Outgoing(pipeline.output, b"first", None)])
        with broker.frozen():
            lost = producer.send(pipeline.output, b"lost")
            with pytest.raises(Unavailable):
                writer.send([Outgoing(pipeline.output, b"lost", None)])
            eventually(lost.failed)
        producer.commit_transaction()


def test_a_commit_has_no_timeout(pipeline, broker):
    pipeline.create(pipeline.output)
    with (
        producer_of(pipeline, max_block_ms=1_000) as producer,
        writer_of(pipeline, transaction_timeout_ms=3_000) as writer,
    ):
        producer.begin_transaction()
        producer.send(pipeline.output, b"rule").get(30)
        writer.begin()
        writer.send([Outgoing(pipeline.output, b"rule", None)])
        committing = threading.Thread(target=producer.commit_transaction, daemon=True)
        with broker.frozen():
            committing.start()
            with pytest.raises(Unavailable, match="within 3 s"):
                writer.commit()
            assert committing.is_alive()
        committing.join(30)


def test_a_transaction_that_is_slow_to_open_still_gets_its_time(pipeline, broker):
    pipeline.create(pipeline.output)
    with writer_of(pipeline, transaction_timeout_ms=4_000) as writer, ThreadPoolExecutor() as pool:
        writer.write([Outgoing(pipeline.output, b"first", b"key")])
        with broker.frozen():
            writing = pool.submit(writer.write, [Outgoing(pipeline.output, b"rule", b"key")])
            eventually(lambda: writer.is_stalled or writing.done())
        writing.result()
    assert [record.value() for record in pipeline.read(pipeline.output)] == [b"first", b"rule"]


def test_read_committed_raises_on_what_compaction_leaves(pipeline):
    pipeline.create(pipeline.output, cleanup_policy="compact")
    partition = TopicPartition(pipeline.output, 0)
    pipeline.send(b"kept", b"key", topic=pipeline.output)
    with writer_of(pipeline) as crashed:
        crashed.begin()
        crashed.send([Outgoing(pipeline.output, b"aborted", b"key")])
    with writer_of(pipeline):
        pass
    pipeline.configure(pipeline.output, segment_ms=100, min_cleanable_dirty_ratio=0, delete_retention_ms=100)

    def the_client_raises():
        pipeline.send(b"filler", b"other", topic=pipeline.output)
        pipeline.flush()
        with KafkaConsumer(bootstrap_servers=pipeline.address, isolation_level="read_committed") as consumer:
            consumer.assign([partition])
            consumer.seek(partition, 0)
            try:
                while consumer.poll(timeout_ms=1_000):
                    pass
            except RuntimeError as error:
                return "StopIteration" in str(error)

    eventually(the_client_raises)
    values = [record.value for record in scan(settings_of(pipeline), [partition]) if record.key == b"key"]
    assert values == [b"kept"]


def test_after_an_error_in_a_record_the_next_poll_never_returns(pipeline):
    """So we take raw bytes, and drop a consumer that has raised."""
    pipeline.create(pipeline.input)
    pipeline.send(b"not a number")
    pipeline.flush()
    partition = TopicPartition(pipeline.input, 0)
    with pytest.warns(DeprecationWarning):
        consumer = KafkaConsumer(bootstrap_servers=pipeline.address, value_deserializer=int)
    with consumer:
        consumer.assign([partition])
        consumer.seek(partition, 0)
        with pytest.raises(ValueError, match="not a number"):
            consumer.poll(timeout_ms=30_000)
        polling = threading.Thread(target=consumer.poll, daemon=True)
        polling.start()
        polling.join(1)
        spinning = polling.is_alive()
        consumer.pause(partition)
        polling.join(30)
    assert spinning


def test_a_join_that_completes_between_two_polls_is_thrown_away(pipeline):
    pipeline.create(pipeline.input)
    with KafkaConsumer(pipeline.input, bootstrap_servers=pipeline.address, group_id=pipeline.group) as consumer:

        def joined_after_a_short_poll():
            consumer.poll(timeout_ms=0)
            time.sleep(0.2)
            return consumer.group_metadata().generation_id > 0

        eventually(joined_after_a_short_poll)
        consumer.poll(timeout_ms=0)
        assert not consumer.assignment()
        eventually(lambda: consumer.poll(timeout_ms=1_000) or consumer.assignment())


def test_a_member_that_has_left_keeps_its_assignment_and_is_not_fenced(pipeline):
    pipeline.create(pipeline.input)
    partition = TopicPartition(pipeline.input, 0)
    brief = {"max_poll_interval_ms": 1_500, "session_timeout_ms": 1_500, "heartbeat_interval_ms": 100}
    consumer = KafkaConsumer(pipeline.input, bootstrap_servers=pipeline.address, group_id=pipeline.group, **brief)
    with consumer, producer_of(pipeline) as producer:
        eventually(lambda: consumer.poll(timeout_ms=1_000) or consumer.assignment())
        eventually(lambda: consumer.group_metadata().generation_id == -1)
        assert consumer.assignment() == {partition}
        producer.begin_transaction()
        producer.send_offsets_to_transaction({partition: OffsetAndMetadata(7)}, consumer.group_metadata())
        producer.commit_transaction()

    with writer_of(pipeline) as former, writer_of(pipeline), pytest.raises(Fenced):
        former.write([Outgoing(pipeline.input, b"late", None)])


def test_a_header_that_is_not_utf8_blocks_its_partition(pipeline):
    pipeline.create(pipeline.input)
    partition = TopicPartition(pipeline.input, 0)
    with KafkaProducer(bootstrap_servers=pipeline.address) as producer:
        producer.send(pipeline.input, b"sale", headers=[(Latin1("café"), b"x")]).get(30)
    with KafkaConsumer(bootstrap_servers=pipeline.address) as consumer:
        consumer.assign([partition])
        consumer.seek(partition, 0)
        with pytest.raises(CorruptRecordError):
            consumer.poll(timeout_ms=30_000)
    assert [record.value for record in scan(settings_of(pipeline), [partition])] == [b"sale"]


def test_a_wrong_password_looks_like_a_timeout(broker):
    """test_security.py shows that we tell it as it is."""
    login = {"sasl_mechanism": "PLAIN", "sasl_plain_username": "nobody", "sasl_plain_password": "mistyped"}
    tls = {"security_protocol": "SASL_SSL", "ssl_cafile": str(broker.certificate)}
    with pytest.raises(KafkaTimeoutError):
        KafkaProducer(bootstrap_servers=broker.secure_address, bootstrap_timeout_ms=2_000, **login, **tls)


def test_a_request_fails_while_a_quota_is_exceeded(pipeline):
    pipeline.create(pipeline.input)
    quota = AlterClientQuotasRequest(
        entries=[([("client-id", pipeline.group)], [("request_percentage", 0.01, False)])], validate_only=False
    )
    with KafkaAdminClient(bootstrap_servers=pipeline.address) as admin:
        admin._manager.run(admin._manager.send, quota)

    def the_client_fails():
        try:
            with KafkaAdminClient(bootstrap_servers=pipeline.address, client_id=pipeline.group) as plain:
                for _ in range(20):
                    plain.describe_topics([pipeline.input])
        except NodeNotReadyError:
            return True

    eventually(the_client_fails)
    with connect(Admin, settings_of(pipeline, client_id=pipeline.group)) as admin:
        assert all(admin.find(pipeline.input) for _ in range(2))


@pytest.mark.parametrize(
    ("error", "kind"),
    [
        (KafkaTimeoutError(), Unavailable),
        (ConnectionResetError(), Unavailable),
        (InvalidRecordError(), SettingsError),
        (KeyError("endpoint_type"), StreammineError),
    ],
)
def test_only_an_outage_is_retried(error, kind):
    with pytest.raises(StreammineError) as raised, client_errors():
        raise error
    assert raised.type is kind


def test_a_revocation_list_raises(broker):
    config = KafkaSSLTransport.DEFAULT_CONFIG | {"ssl_crlfile": str(broker.certificate)}
    with pytest.raises(TypeError):
        KafkaSSLTransport._build_ssl_context(config)


def test_one_silent_bootstrap_server_takes_all_the_time(broker, monkeypatch):
    """test_cluster.py has the frozen broker that this socket stands for."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        servers = f"127.0.0.1:{silent.getsockname()[1]},{broker.address}"
        monkeypatch.setattr(random, "shuffle", lambda _: None)
        monkeypatch.setattr(random, "choice", lambda choices: choices[0])
        with pytest.raises(KafkaTimeoutError):
            KafkaProducer(bootstrap_servers=servers, bootstrap_timeout_ms=2_000)
        with connect(Admin, KafkaSettings(bootstrap_servers=servers, input_topic="a")) as admin:
            assert admin.brokers_up == 1


@pytest.mark.parametrize("kind", [KafkaNetClient, ProducerNetwork])
def test_waiting_for_a_stopped_coordinator_raises_where_the_producer_expects_false(kind):
    outcome = pytest.raises(KafkaConnectionError) if kind is KafkaNetClient else nullcontext()
    with closing(kind(bootstrap_servers=f"127.0.0.1:{free_port()}")) as network, outcome:
        assert network.await_ready("bootstrap-0") is False


def test_a_failed_connection_leaves_a_thread_behind():
    nowhere, before = f"127.0.0.1:{free_port()}", set(threading.enumerate())
    with pytest.raises(Unavailable, match="no connection"):
        connect(
            Consumer,
            KafkaSettings(bootstrap_servers=nowhere, input_topic="a", kafka_option=["bootstrap_timeout_ms=200"]),
        )
    assert set(threading.enumerate()) <= before
    with pytest.raises(KafkaTimeoutError):
        KafkaConsumer(bootstrap_servers=nowhere, bootstrap_timeout_ms=200)
    assert set(threading.enumerate()) - before
