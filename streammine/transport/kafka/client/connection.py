"""Opens a client of any kind, and tells a refused login from a broker that is down."""

import logging
from typing import Any, TypeVar, cast

from kafka import KafkaProducer
from kafka.cluster import ClusterMetadata
from kafka.errors import KafkaError, KafkaTimeoutError
from kafka.net.compat import KafkaNetClient
from kafka.net.selector import NetworkSelector

from streammine.settings.kafka import ConnectionSettings
from streammine.transport.kafka.client.config import client_config
from streammine.transport.kafka.client.errors import client_errors, is_refusal
from streammine.transport.kafka.client.failover import FailoverConnections, ProducerNetwork
from streammine.transport.outage import Unavailable

# The client logs every retry, and at debug level what it sends to log in. We report failures ourselves.
logging.getLogger("kafka").setLevel(logging.CRITICAL)

Client = TypeVar("Client", bound=Any)


class _Cluster(ClusterMetadata):  # type: ignore[misc]
    """Asks about a new topic at once. The client takes that for a retry of its last question, and waits 0.1 s."""

    _last_refresh_ms: float

    def set_topics(self, topics: Any) -> Any:
        if set(topics) - self._topics:
            self._last_refresh_ms = 0
        return super().set_topics(topics)

    def add_topic(self, topic: str) -> Any:
        return self.set_topics({*self._topics, topic})


class _Connections(FailoverConnections):
    """The client tries a wrong password again and again, and then raises a timeout that gives no reason."""

    failure: Exception | None = None

    def __init__(self, net: Any, **config: Any) -> None:
        super().__init__(net, **config)
        self.cluster.__class__ = _Cluster

    def get_connection(self, *args: Any, **kwargs: Any) -> Any:
        if not self.bootstrapped and self.failure and is_refusal(self.failure):
            raise self.failure
        connection = super().get_connection(*args, **kwargs)
        # The client fails each request made while a quota is exceeded. Sent anyway, it just waits at the broker.
        connection._maybe_throttle = lambda response: None
        if not self.bootstrapped:
            connection.init_future.add_errback(self._note)
        return connection

    def _note(self, failure: Exception) -> None:
        if not isinstance(failure, KafkaTimeoutError):
            self.failure = failure

    async def _build_transport(self, *args: Any, **kwargs: Any) -> Any:
        """A broker refuses a login and hangs up. If one read meets both, the client throws the refusal away."""
        transport = await super()._build_transport(*args, **kwargs)
        receive = transport._sock_recv

        def data_first() -> tuple[bytes, Exception | None]:
            data, error = receive()
            return data, None if data else error  # The next read meets the error again.

        transport._sock_recv = data_first
        return transport


@client_errors()
def connect(kind: type[Client], settings: ConnectionSettings, **extra: Any) -> Client:
    """Return a connected `Admin`, `Consumer` or `Producer`. `extra` adds to its configuration."""
    config = {name: value for name, value in client_config(settings).items() if name in kind.DEFAULT_CONFIG}
    network = None

    def make_network(**config: Any) -> Any:
        nonlocal network
        selector = NetworkSelector(**config)
        network_kind = ProducerNetwork if issubclass(kind, KafkaProducer) else KafkaNetClient
        network = network_kind(selector, _Connections(selector, **config))
        return network

    try:
        return cast(Client, kind(**config | extra, kafka_client=make_network))
    except KafkaError as error:
        if not network:
            raise
        failure = network._manager.failure
        network.close()  # A constructor that fails leaves its thread and its sockets behind.
        if failure and is_refusal(failure):
            raise failure from None
        if not isinstance(error, KafkaTimeoutError):
            raise
        cluster = f"{settings.bootstrap_servers} over {settings.protocol}"
        raise Unavailable(f"no connection to {cluster} ({failure or 'no answer'})") from None
