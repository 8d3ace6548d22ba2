"""Three real brokers on loopback. Each is also a controller, so any one of them may be lost."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient
from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from tests.kafka.broker import Broker, free_port
from tests.kafka.pipeline import eventually

PROPERTIES = """
offsets.topic.replication.factor=3
offsets.topic.num.partitions=3
transaction.state.log.replication.factor=3
transaction.state.log.min.isr=2
transaction.state.log.num.partitions=3
min.insync.replicas=2
leader.imbalance.check.interval.seconds=10
broker.session.timeout.ms={session_ms}
# A coordinator waits this long for a frozen broker to close a transaction, and no client can hurry it.
request.timeout.ms=4000
num.network.threads=1
num.io.threads=2
"""
KAFKAS_SESSION_MS = 9_000
"""How long Kafka waits, by default, before it drops a silent broker."""
GROUP, TRANSACTION = 0, 1


class Cluster:
    def __init__(self, folder, session_ms=KAFKAS_SESSION_MS):
        voters = {node: free_port() for node in (1, 2, 3)}
        properties = PROPERTIES.format(session_ms=session_ms)
        self.brokers = [Broker(Path(folder) / f"broker-{node}", 0, node, voters, properties) for node in voters]
        self.address = ",".join(broker.address for broker in self.brokers)

    def __enter__(self):
        try:
            with ThreadPoolExecutor() as pool:
                list(pool.map(Broker.__enter__, self.brokers))
            for kind in (GROUP, TRANSACTION):  # Kafka makes its own topics when they are first needed.
                self.coordinator(kind, "any")
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for broker in self.brokers:
            if broker.process:
                broker.kill()

    def coordinator(self, kind, name):
        """The broker that coordinates this group or transactional id."""

        def find():
            with suppress(KafkaError):
                return admin._manager.run(admin._find_coordinator_id, name, kind)

        with KafkaAdminClient(bootstrap_servers=self.address) as admin:
            return self.brokers[eventually(find) - 1]

    def wait_until_dropped(self, lost):
        others = ",".join(broker.address for broker in self.brokers if broker is not lost)
        admin = AdminClient({"bootstrap.servers": others, "log_level": 0})

        def is_dropped():
            with suppress(KafkaException):
                return lost.node not in admin.list_topics(timeout=1).brokers

        eventually(is_dropped)

    def wait_until_whole(self):
        """Return once every broker says that all replicas are in sync, so that another may be lost."""
        for broker in self.brokers:
            eventually(lambda broker=broker: _sees_all_in_sync(broker))


def _sees_all_in_sync(broker):
    try:
        seen = AdminClient({"bootstrap.servers": broker.address, "log_level": 0}).list_topics(timeout=5)
    except KafkaException:
        return False
    partitions = [partition for topic in seen.topics.values() for partition in topic.partitions.values()]
    return len(seen.brokers) == 3 and all(len(each.isrs) == len(each.replicas) for each in partitions)
