"""Writes baskets to a topic, as a shop's tills would."""

from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime
from functools import lru_cache

import msgspec
import numpy as np

from streammine.baskets.digests import keyed
from streammine.batch.settling import SettledOrder
from streammine.model import ID_SEPARATOR
from streammine.settings.kafka import ConnectionSettings
from streammine.transport.kafka.client import Admin, Outgoing, Producer, TopicSpec, connect
from streammine.transport.outage import Unavailable

_CUSTOMERS_REMEMBERED = 100_000


def send_baskets(
    settings: ConnectionSettings, name: str, partitions: int, segment_field: str | None, orders: Iterable[SettledOrder]
) -> int:
    """Send the orders to the topic, and return how many. A missing one is created with that many partitions."""
    with closing(connect(Admin, settings)) as admin:
        spec = TopicSpec("input", name, partitions, {"cleanup.policy": "delete"})
        topic = admin.find(name) or admin.create([spec])[0]
    customer_key = topic.customer_key
    with closing(connect(Producer, settings)) as producer:
        try:
            producer.deliver(_record(name, segment_field, order, customer_key) for order in orders)
        except Unavailable as error:
            raise Unavailable(f"Kafka failed after taking at least {producer.delivered:,} baskets: {error}") from error
        return producer.delivered


def _record(topic: str, segment_field: str | None, order: SettledOrder, customer_key: int) -> Outgoing:
    """Return the order as JSON, keyed by its segment."""
    basket = order.basket
    till_field = "store" if "till" in str(segment_field).lower() else "till"  # It must not clash with the segment's.
    fields: dict[str | None, object] = {
        "id": basket.id,
        "ts": None if basket.time is None else datetime.fromtimestamp(basket.time, UTC),
        till_field: basket.till and basket.till.replace(ID_SEPARATOR, "/"),
        segment_field: basket.segment,
        "customer_id": _pseudonym(order.customer, customer_key),
        "currency": "+".join(sorted(order.currencies)) if order.amounts and order.currencies else None,
        "items": _lines(order) if order.amounts else basket.items,
        # A basket with a date alone is known by its items, so they must stay.
        "__deleted": True if basket.items and not basket.status.is_sale else None,
    }
    value = msgspec.json.encode({name: value for name, value in fields.items() if name and value is not None})
    if basket.segment is None:  # One partition keeps the baskets in order.
        return Outgoing(topic, value, None, partition=0)
    return Outgoing(topic, value, basket.segment.encode())


@lru_cache(_CUSTOMERS_REMEMBERED)
def _pseudonym(customer: int, key: int) -> str | None:
    """Return what stands for a customer's id. It is the same in every run that feeds this topic."""
    return f"c{keyed(np.array([customer]), key)[0]:016x}" if customer else None


def _lines(order: SettledOrder) -> list[dict[str, object]]:
    """Return a line for each item. One that was only returned sells nothing, but has its money."""
    sold = set(order.basket.items)
    return [
        {"item": item, "net_amount": amount / 100} | ({} if item in sold else {"quantity": 0})
        for item, amount in order.amounts.items()
    ]
