"""Writes baskets to a topic, as a shop's tills would."""

from collections.abc import Iterable
from contextlib import closing
from datetime import UTC, datetime

import msgspec

from streammine.model import ID_SEPARATOR, Basket
from streammine.settings.kafka import ConnectionSettings
from streammine.transport.kafka.client import Admin, Outgoing, Producer, TopicSpec, connect
from streammine.transport.outage import Unavailable


def send_baskets(
    settings: ConnectionSettings, topic: str, partitions: int, segment_field: str | None, baskets: Iterable[Basket]
) -> int:
    """Send the baskets, and return how many. A missing topic is created with that many partitions."""
    with closing(connect(Admin, settings)) as admin:
        if not admin.find(topic):
            admin.create([TopicSpec("input", topic, partitions, {"cleanup.policy": "delete"})])
    with closing(connect(Producer, settings)) as producer:
        try:
            producer.deliver(_record(topic, segment_field, basket) for basket in baskets)
        except Unavailable as error:
            raise Unavailable(f"Kafka failed after taking at least {producer.delivered:,} baskets: {error}") from error
        return producer.delivered


def _record(topic: str, segment_field: str | None, basket: Basket) -> Outgoing:
    """Return the basket as JSON, keyed by its segment."""
    time = None if basket.time is None else datetime.fromtimestamp(basket.time, UTC)
    till = basket.till and basket.till.replace(ID_SEPARATOR, "/")
    till_field = "store" if "till" in str(segment_field).lower() else "till"  # It must not clash with the segment's.
    fields: dict[str | None, object] = {
        "id": basket.id,
        "ts": time,
        till_field: till,
        segment_field: basket.segment,
        "customer_id": basket.customer,
        "items": basket.items,
    }
    if basket.amounts:
        lines = zip(basket.items, basket.amounts, strict=True)
        fields["items"] = [{"item": item, "net_amount": amount / 100} for item, amount in lines]
    if (
        not basket.status.is_sale and basket.items
    ):  # A basket with a date alone is known by its items, so they must stay.
        fields["__deleted"] = True
    value = msgspec.json.encode({name: value for name, value in fields.items() if name and value is not None})
    if basket.segment is None:  # One partition keeps the baskets in order.
        return Outgoing(topic, value, None, partition=0)
    return Outgoing(topic, value, basket.segment.encode())
