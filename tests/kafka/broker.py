"""A real Apache Kafka broker on loopback. `python -m tests.kafka.broker [PORT]` runs one until Ctrl-C."""

import base64
import hashlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.downloads import fetched

POM = Path(__file__).with_name("pom.xml")
VERSION = os.environ.get("KAFKA_VERSION")
"""Another release to test against, in place of the one in pom.xml."""
JAVA = ["java", "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Djava.net.preferIPv4Stack=true"]
JAVA += ["-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote"]  # It then starts sooner.
USER, PASSWORD = "miner", "correct-horse-battery"

PROPERTIES = """
process.roles=broker,controller
node.id={node}
controller.quorum.voters={voters}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SECURE:SASL_SSL
listeners=CONTROLLER://127.0.0.1:{controller_port},{listeners}
advertised.listeners={listeners}
log.dirs={folder}/data
auto.create.topics.enable=false

# One broker, quick to start and to notice things.
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
transaction.abort.timed.out.transaction.cleanup.interval.ms=500
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
broker.session.timeout.ms=6000
broker.heartbeat.interval.ms=500
log.initial.task.delay.ms=0
log.cleaner.backoff.ms=200
log.cleaner.dedupe.buffer.size=16777216
log.index.size.max.bytes=1048576
"""

SECURE_PROPERTIES = """
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER
ssl.keystore.type=PEM
ssl.keystore.location={folder}/broker.pem
listener.name.secure.plain.sasl.jaas.config={security}.plain.PlainLoginModule required user_{user}="{password}";
listener.name.secure.scram-sha-256.sasl.jaas.config={security}.scram.ScramLoginModule required;
listener.name.secure.scram-sha-512.sasl.jaas.config={security}.scram.ScramLoginModule required;
listener.name.secure.oauthbearer.sasl.jaas.config={oauth}LoginModule required;
listener.name.secure.oauthbearer.sasl.server.callback.handler.class={oauth}ValidatorCallbackHandler
listener.name.secure.oauthbearer.connections.max.reauth.ms=3600000
sasl.oauthbearer.jwks.endpoint.url=file:{folder}/jwks.json
sasl.oauthbearer.expected.audience=kafka
sasl.oauthbearer.expected.issuer=shop
sasl.oauthbearer.clock.skew.seconds=0
"""


def missing_tools():
    return [tool for tool in ("java", "mvn", "openssl") if not shutil.which(tool)]


def jars(pom=POM, version=VERSION):
    """The folder of jars that a pom names, fetched on first use."""

    def fetch(folder):
        goal = ["dependency:copy-dependencies", "-DincludeScope=runtime", f"-DoutputDirectory={folder}"]
        goal += ["-DexcludeArtifactIds=slf4j-reload4j", *([f"-Dkafka.version={version}"] if version else [])]
        subprocess.run(["mvn", "--quiet", "--batch-mode", "--file", pom, *goal], check=True, stdout=sys.stderr)

    digest = hashlib.sha256(pom.read_bytes() + str(version).encode()).hexdigest()[:12]
    return fetched(f"kafka-{digest}", fetch)


def java(main_class, *arguments):
    """The command that runs one of Kafka's programs."""
    return [*JAVA, "-cp", f"{jars()}/*", main_class, *map(str, arguments)]


def free_port(wanted=0):
    with socket.socket() as probe:
        try:
            probe.bind(("127.0.0.1", wanted))
        except OSError:
            probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Broker:
    """Listens in plain text at `address`, and for SASL over TLS at `secure_address`.

    In a cluster, `voters` has the controller port of each node, and `overrides` the properties that differ.
    """

    def __init__(self, folder, port=0, node=1, voters=None, overrides=""):
        self.folder = Path(folder)
        self.node = node
        self._voters = voters or {node: free_port()}
        self._overrides = overrides
        self.address = f"127.0.0.1:{free_port(port)}"
        self.secure_address = f"127.0.0.1:{free_port()}"
        self.certificate = self.folder / "certificate.pem"
        self.key = self.folder / "key.pem"
        """The certificate's key. The broker also takes the OAuth tokens that it has signed."""
        self.process = None
        self.keeps_classes = False
        """A clean stop then saves the loaded classes, which takes a while and makes every later start quicker."""
        self._properties = self.folder / "server.properties"
        self._log = self.folder / "broker.log"

    def __enter__(self):
        self.folder.mkdir(exist_ok=True)
        self._make_certificate()
        self._format()
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self._log.open("w") as log:
            command = java("kafka.Kafka", self._properties)
            keys = f"-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=file:{self.folder}/jwks.json"
            command[1:1] = ["-Dlog4j2.level=INFO", keys]
            if self.keeps_classes:
                archive = self.folder / "classes.jsa"
                command.insert(
                    1, f"-XX:{'SharedArchiveFile' if archive.exists() else 'ArchiveClassesAtExit'}={archive}"
                )
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        deadline = time.monotonic() + 180
        while "Kafka Server started" not in self._log.read_text(errors="replace"):
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"The broker did not start:\n{self._log.read_text(errors='replace')[-4000:]}")
            time.sleep(0.2)

    def stop(self):
        """It hands its partitions to the others first."""
        self.process.terminate()
        self.process.wait(120)

    def kill(self):
        self.process.kill()
        self.process.wait()

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing answers."""
        self.process.send_signal(signal.SIGSTOP)
        os.waitpid(self.process.pid, os.WUNTRACED)  # Its threads run on for a moment, and could still answer.
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def _make_certificate(self):
        key = self.key
        request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "30", "-subj", "/CN=broker"]
        files = ["-keyout", key, "-out", self.certificate]
        subprocess.run([*request, "-addext", "subjectAltName=IP:127.0.0.1", *files], check=True, capture_output=True)
        (self.folder / "broker.pem").write_text(key.read_text() + self.certificate.read_text())
        modulus = subprocess.check_output(["openssl", "rsa", "-in", key, "-modulus", "-noout"], text=True)
        number = base64.urlsafe_b64encode(bytes.fromhex(modulus.partition("=")[2])).decode().rstrip("=")
        public = {"kty": "RSA", "kid": "shop", "n": number, "e": "AQAB"}
        (self.folder / "jwks.json").write_text(json.dumps({"keys": [public]}))

    def _format(self):
        self._properties.write_text(
            (PROPERTIES + SECURE_PROPERTIES + self._overrides).format(
                folder=self.folder,
                node=self.node,
                voters=",".join(f"{node}@127.0.0.1:{port}" for node, port in self._voters.items()),
                controller_port=self._voters[self.node],
                listeners=f"PLAINTEXT://{self.address},SECURE://{self.secure_address}",
                security="org.apache.kafka.common.security",
                oauth="org.apache.kafka.common.security.oauthbearer.OAuthBearer",
                user=USER,
                password=PASSWORD,
            )
        )
        logins = [f"--add-scram=SCRAM-SHA-{bits}=[name={USER},password={PASSWORD}]" for bits in (256, 512)]
        arguments = ["format", "--config", self._properties, "--cluster-id=c3RyZWFtbWluZS10ZXN0cw", *logins]
        subprocess.run(java("kafka.tools.StorageTool", *arguments), check=True, stdout=subprocess.DEVNULL)


def main():
    if missing := missing_tools():
        sys.exit(f"The broker needs {' and '.join(missing)} on the PATH.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    port = int(sys.argv[1]) if sys.argv[1:] else 9092
    print("Starting Kafka. The first start fetches it through Maven.", file=sys.stderr)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory() as folder, Broker(folder, port) as broker:
        print(broker.address, flush=True)
        print("Kafka is listening. Ctrl-C stops it and deletes its topics.", file=sys.stderr)
        broker.process.wait()


if __name__ == "__main__":
    main()
