"""A set of topics, and instances of streammine that run on them. confluent-kafka is the independent witness."""

import json
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import closing, contextmanager
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaError, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, AlterConfigOpType, ConfigEntry, ConfigResource, NewPartitions, NewTopic

from tests.kafka import shop
from tests.kafka.broker import free_port
from tests.kafka.launcher import Forked

PATIENCE = 90
STREAMMINE = [sys.executable, "-m", "streammine"]
# With no tolerance, the counts on the topic are those of the last tick.
MINING = ["--min-count", shop.MIN_COUNT, "--tolerance", 0, "--interval", "300ms", "--window", 1_000_000]
QUICK_GROUP = ["--kafka-option", "session_timeout_ms=2500"]


def eventually(condition, explain=lambda: "", patience=PATIENCE):
    deadline = time.monotonic() + patience
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {patience} s\n{explain()}"
        time.sleep(0.1)
    return result


@contextmanager
def repeating(action, pause=0.1):
    """Call `action` after each pause of so many seconds, on another thread."""
    stop = threading.Event()

    def repeat():
        while not stop.wait(pause):
            action()

    thread = threading.Thread(target=repeat)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()


class Instance:
    def __init__(self, arguments, log_path, halt=None, **streams):
        """`halt` is "kill" or "freeze", and one of launcher.STEPS. With `streams` it is not forked."""
        self._address = f"127.0.0.1:{free_port()}"
        self._log_path = log_path
        arguments = ["run", *map(str, arguments), "--listen", self._address]
        if streams:
            with log_path.open("w") as log:
                self.process = subprocess.Popen([*STREAMMINE, *arguments], stderr=log, **streams)
        else:
            self.process = Forked(arguments, log_path, halt)

    @property
    def log(self):
        return self._log_path.read_text()

    def get(self, path):
        try:
            with urlopen(f"http://{self._address}{path}", timeout=10) as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, ""
        except (URLError, OSError):
            return None, ""

    def is_ready(self):
        return self.get("/readyz")[0] == 200

    def metrics(self):
        samples = (line.rsplit(" ", 1) for line in self.get("/metrics")[1].splitlines() if not line.startswith("#"))
        return {name: float(value) for name, value in samples}

    def metric(self, name):
        return self.metrics().get(f"streammine_{name}", -1)

    def wait(self):
        eventually(lambda: self.process.poll() is not None, lambda: self.log)
        return self.process.poll()

    def stop(self):
        self.process.terminate()
        assert self.wait() == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait_until_frozen(self):
        eventually(lambda: "freezing" in self.log, lambda: self.log)

    def thaw(self):
        self.process.send_signal(signal.SIGCONT)


class Pipeline:
    def __init__(self, address, folder, **producer_config):
        self.address, self.folder = address, folder
        self.group = f"test-{uuid.uuid4().hex[:8]}"
        self.input, self.output = f"{self.group}-sales", f"{self.group}-rules"
        self.state, self.rejects = f"{self.group}-state", f"{self.group}-rejects"
        self.client = {"bootstrap.servers": address, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self.admin = AdminClient(self.client)
        self.producer = Producer(
            self.client | {"enable.idempotence": True, "message.max.bytes": 10_000_000} | producer_config
        )
        self.instances = []
        self.sold, self.bad = [], []

    def __enter__(self):
        return self

    def __exit__(self, failure, *_):
        for instance in self.instances:
            instance.kill()
        if failure is None:
            assert not any("Traceback" in instance.log for instance in self.instances), self.logs()

    def logs(self):
        return "\n".join(f"--- instance {number}\n{each.log[-3000:]}" for number, each in enumerate(self.instances))

    # Topics

    def topics(self):
        return {name: len(topic.partitions) for name, topic in self.admin.list_topics(timeout=30).topics.items()}

    def create(self, name, partitions=1, copies=1, **configs):
        config = {setting.replace("_", "."): str(value) for setting, value in configs.items()}
        self.admin.create_topics([NewTopic(name, partitions, copies, config=config)])[name].result()
        eventually(lambda: name in self.topics())

    def delete(self, name):
        self.admin.delete_topics([name])[name].result()
        eventually(lambda: name not in self.topics())

    def grow(self, name, partitions):
        self.admin.create_partitions([NewPartitions(name, partitions)])[name].result()
        eventually(lambda: self.topics()[name] == partitions)
        self.producer.list_topics(name, timeout=30)

    def configure(self, name, **configs):
        entries = [
            ConfigEntry(setting.replace("_", "."), str(value), incremental_operation=AlterConfigOpType.SET)
            for setting, value in configs.items()
        ]
        (done,) = self.admin.incremental_alter_configs(
            [ConfigResource("topic", name, incremental_configs=entries)]
        ).values()
        done.result()

    def configs(self, name):
        (done,) = self.admin.describe_configs([ConfigResource("topic", name)]).values()
        return {setting: entry.value for setting, entry in done.result().items()}

    def expire(self, name, partition=0, offset=-1):
        """Delete records as retention would: up to the offset, or all."""
        (done,) = self.admin.delete_records([TopicPartition(name, partition, offset)]).values()
        done.result()

    def compact(self, name, spare_key):
        """Return once the cleaner has left one record of each key, and no tombstone. Only closed segments count."""

        def is_compact():
            self.send(None, spare_key, 0, name)
            self.flush()
            records = [record for record in self.read(name) if record.key() != spare_key]
            return len(records) == len({record.key() for record in records if record.value() is not None})

        assert not is_compact()
        self.configure(name, segment_ms=100, min_cleanable_dirty_ratio=0, delete_retention_ms=100)
        eventually(is_compact)
        self.configure(name, segment_ms=14_400_000, delete_retention_ms=86_400_000)

    # Writing

    def send(self, value, key=None, partition=-1, topic=None):
        self.producer.produce(topic or self.input, value, key, partition)

    def flush(self):
        assert self.producer.flush(PATIENCE) == 0

    def sell(self, baskets, partition=lambda basket: -1):
        for basket in baskets:
            self.send(json.dumps(basket), basket["store"], partition(basket))
            self.sold.append(basket)
        self.flush()

    def under_load(self, **options):
        """Keep selling, with a bad record now and then."""
        baskets = shop.baskets(**options)

        def sell():
            self.bad.append(b"{bad %d" % len(self.bad))
            self.send(self.bad[-1], "store-0")
            self.sell([next(baskets) for _ in range(20)])

        return repeating(sell)

    # Running

    @property
    def flags(self):
        topics = ["--input-topic", self.input, "--output-topic", self.output]
        return ["--bootstrap-servers", self.address, *topics, "--group", self.group]

    def start(self, *flags, kafka=None, **options):
        arguments = [*(kafka or self.flags), *MINING, *QUICK_GROUP, *flags]
        self.instances.append(Instance(arguments, self.folder / f"{len(self.instances)}.log", **options))
        return self.instances[-1]

    def command(self, name, *flags, kafka=None, **options):
        command = [*STREAMMINE, name, *map(str, [*(kafka or self.flags), *flags])]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **{"input": ""} | options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def until(self, condition):
        return eventually(condition, self.logs)

    # Reading

    def read(self, name):
        """Every committed record."""
        config = {"group.id": "witness", "enable.auto.commit": False, "enable.partition.eof": True}
        unread = set(range(self.topics().get(name, 0)))
        records = []
        with closing(Consumer(self.client | config | {"fetch.wait.max.ms": 10})) as consumer:
            consumer.assign([TopicPartition(name, partition, OFFSET_BEGINNING) for partition in unread])
            while unread:
                record = consumer.poll(PATIENCE)
                assert record is not None, f"cannot read {name}"
                if not record.error():
                    records.append(record)
                elif record.error().code() == KafkaError._PARTITION_EOF:
                    unread.discard(record.partition())
        return records

    def table(self, name):
        latest = {record.key(): record.value() for record in self.read(name)}
        return {key: value for key, value in latest.items() if value is not None}

    def committed_offsets(self):
        """The sum over all partitions, by the checkpoint of an unkeyed run."""
        checkpoint = self.table(self.state).get(b"checkpoint")
        return sum(json.loads(checkpoint)["offsets"].values()) if checkpoint else 0

    def rules(self):
        return counts_of(map(json.loads, self.table(self.output).values()))

    def expect(self, **window):
        """Wait until the topic holds just the rules that a batch run over all that was sold would give."""
        self.expect_rules(shop.batch_rules(self.sold, **window))

    def expect_rules(self, expected):
        assert expected
        eventually(lambda: self.rules() == expected, lambda: f"{self.difference(expected)}\n{self.logs()}")

    def difference(self, expected):
        rules = self.rules()
        wrong = [(key, rules.get(key), expected.get(key)) for key in rules | expected]
        return [each for each in wrong if each[1] != each[2]][:5]

    def expect_each_bad_record_once(self):
        self.until(lambda: len(self.read(self.rejects)) >= len(self.bad))
        assert sorted(record.value() for record in self.read(self.rejects)) == sorted(self.bad)


def counts_of(rules):
    return {
        (rule["segment"], tuple(rule["antecedent"]), tuple(rule["consequent"])): (
            rule["count"],
            rule["antecedent_count"],
            rule["consequent_count"],
            rule["baskets"],
        )
        for rule in rules
    }
