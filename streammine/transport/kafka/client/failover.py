"""Takes a client round a broker that has failed.

A frozen broker, like one whose machine has gone, leaves its connections open and answers nothing. The client would wait
out each request for 30 s or more. A shorter timeout is no cure, since a quota or a rebalance may rightly take as long.

But the cluster knows: it drops a broker that has been silent for 9 s, and gives its work to the others. So each client
asks once a second who the brokers are, and hangs up on one that has been dropped. What was waiting there fails as
after any lost connection, and the client sends it again, to the new leader or coordinator.
"""

import random
import time
from functools import partial
from typing import Any, ClassVar

from kafka import errors
from kafka.future import Future
from kafka.net.compat import KafkaNetClient
from kafka.net.manager import KafkaConnectionManager
from kafka.protocol.metadata import MetadataRequest

_METADATA_POLL_SECONDS = 1.0
_LEAST_PATIENCE_SECONDS = 2.0
_PAUSE_MS = 100

Address = tuple[str, int]


class FailoverConnections(KafkaConnectionManager):  # type: ignore[misc]
    """A client's connections to the brokers."""

    # Clients come and go, so what they learn of the brokers is kept for the whole process.
    _failed_at: ClassVar[dict[Address, float]] = {}
    _brokers_behind: ClassVar[dict[str, list[Any]]] = {}
    """By the bootstrap servers, the brokers that they last led to."""

    def __init__(self, net: Any, **config: Any) -> None:
        super().__init__(net, **config)
        self._made_at = time.monotonic()
        self._servers = str(self.config["bootstrap_servers"])
        self._entry_points = self._find_entry_points()
        self._ever_listed: set[int] = set()
        self._yet_to_answer: set[int] = set()
        self.cluster.bootstrap_brokers = self._best_entry_point
        self._net.call_later(_METADATA_POLL_SECONDS, self._poll_metadata)

    def _find_entry_points(self) -> list[Any]:
        """Return the bootstrap servers, and then the other brokers that an earlier client was told of."""
        entry_points = self.cluster._bootstrap_brokers
        addresses = set(map(_address, entry_points.values()))
        known = self._brokers_behind.get(self._servers, [])
        for broker in known:
            if len(known) > 1 and _address(broker) not in addresses:
                name = f"bootstrap-{len(entry_points)}"
                entry_points[name] = type(broker)(name, broker.host, broker.port, None)
        return list(entry_points.values())

    def _best_entry_point(self) -> list[Any]:
        """Leave the client one to choose from: one that has never failed, or else did so longest ago."""
        return [min(self._entry_points, key=lambda broker: self._failed_at.get(_address(broker), 0))]

    def get_connection(self, node_id: Any, timeout_ms: float | None = None, **options: Any) -> Any:
        """The client gives its first choice of bootstrap server all the time that there is."""
        if timeout_ms and self.cluster.is_bootstrap(node_id) and len(self._entry_points) > 1:
            # Each try gets as long as all before it took, in case it is the network that is slow.
            patience = max(_LEAST_PATIENCE_SECONDS, time.monotonic() - self._made_at)
            timeout_ms = min(timeout_ms, 1000 * patience)
        try:
            return super().get_connection(node_id, timeout_ms, **options)
        except errors.UnknownBrokerIdError:  # It has just been dropped. The client does not retry on this error.
            raise errors.NodeNotReadyError(node_id) from None

    def update_backoff(self, node_id: Any) -> Any:
        broker = self.cluster.broker_metadata(node_id)
        if broker:
            self._failed_at[_address(broker)] = time.monotonic()
        return super().update_backoff(node_id)

    async def _do_bootstrap(self, deadline: float | None) -> Any:
        done = await super()._do_bootstrap(deadline)
        self._note_brokers()
        return done

    def _note_brokers(self) -> set[int]:
        """Remember the brokers as the client now knows them, and return their ids."""
        brokers = self.cluster.brokers()
        if brokers:
            self._brokers_behind[self._servers] = brokers
        listed = {broker.node_id for broker in brokers}
        self._ever_listed |= listed
        return listed

    def _poll_metadata(self) -> None:
        """Ask one broker who the others are. It is never one that has left the last such question unanswered."""
        if self.closed:
            return
        self._net.call_later(_METADATA_POLL_SECONDS, self._poll_metadata)
        candidates = self._note_brokers() - self._yet_to_answer
        if len(self._ever_listed) < 2 or not candidates:
            return
        node_id = self.least_loaded_node()
        if node_id not in candidates:
            node_id = random.choice(list(candidates))
        self._yet_to_answer.add(node_id)
        answer = self.send(MetadataRequest(topics=MetadataRequest.NO_TOPICS), node_id)
        answer.add_both(lambda _: self._yet_to_answer.discard(node_id))
        answer.add_callback(self._disconnect_dropped)

    def _disconnect_dropped(self, response: Any) -> None:
        listed = {broker.node_id for broker in response.brokers}
        if not listed:
            return
        if listed != self._note_brokers():
            self.cluster.request_update()
        for number in self._ever_listed - listed:
            for node_id in (number, f"coordinator-{number}"):
                # The next answer renews this, so the client keeps away until the broker is listed again.
                until = time.monotonic() + 1.5 * _METADATA_POLL_SECONDS
                self._backoff[node_id] = (1, until, self.config["socket_connection_setup_timeout_ms"])
                connection = self._conns.get(node_id)
                if connection:
                    connection.close(errors.KafkaConnectionError(f"the cluster has dropped broker {number}"))


class ProducerNetwork(KafkaNetClient):  # type: ignore[misc]
    """Reports a failed broker in the terms that the producer's thread expects, so that a transaction outlives it."""

    def await_ready(self, node_id: Any, timeout_ms: float = 30_000) -> bool:
        """The client raises where its caller expects False, and the request that was to be sent is lost."""
        try:
            return bool(super().await_ready(node_id, timeout_ms))
        except errors.KafkaConnectionError:
            self.poll(timeout_ms=_PAUSE_MS, future=Future())  # Or the search for a coordinator would spin.
            return False

    def send(self, node_id: Any, request: Any, **options: Any) -> Any:
        """A transaction is retried after a `KafkaConnectionError`, and ended by any other failure to get an answer."""
        answer = Future()
        sent = super().send(node_id, request, **options)
        sent.add_callback(answer.success)
        sent.add_errback(partial(_fail_as_lost_connection, answer))
        return answer

    def connection_delay(self, node_id: Any) -> float:
        """The producer takes seconds for milliseconds, and spins until it can connect. Any event ends this pause."""
        return _PAUSE_MS


def _fail_as_lost_connection(answer: Any, error: Exception) -> None:
    unanswered = isinstance(error, errors.RetriableError | OSError)
    answer.failure(errors.KafkaConnectionError(str(error)) if unanswered else error)


def _address(broker: Any) -> Address:
    return broker.host, broker.port
