"""`streammine feed`."""

import logging
import time
from collections.abc import Iterator
from itertools import chain, count, islice
from typing import TYPE_CHECKING

import click

from streammine.cli.flags import files_argument, settings_command
from streammine.cli.interrupts import interruptible
from streammine.errors import SettingsError
from streammine.output.rejects import RejectLog
from streammine.output.text import counted
from streammine.settings.input import InputSettings
from streammine.settings.kafka import FeedTopicSettings
from streammine.settings.service import LogSettings, RejectSettings
from streammine.transport.files.inputs import find_inputs, protect_inputs

if TYPE_CHECKING:
    from streammine.batch.settling import SettledOrder

log = logging.getLogger(__name__)

_PARTITIONS_FOR_SEGMENTS = 6


class FeedCommandSettings(LogSettings, RejectSettings, InputSettings, FeedTopicSettings):
    """The settings of `feed`."""


@settings_command(FeedCommandSettings)
@click.option("--demo", is_flag=True, help="Send the simulated shop's baskets until stopped.")
@files_argument
def feed(settings: FeedCommandSettings, demo: bool, files: tuple[str, ...]) -> None:
    """Write baskets to a Kafka topic, to try the whole path.

    Each becomes a JSON record with id, ts, till, items with their amounts, a pseudonym for the customer, and the
    --segment-field, which is also its key. The topic is created if it is missing.

    \b
      streammine feed sales.csv --bootstrap-servers kafka:9092 --input-topic sales
      streammine feed --demo --bootstrap-servers kafka:9092 --input-topic sales
    """
    if demo and files:
        raise SettingsError("give files or --demo, not both")
    protect_inputs([] if demo else find_inputs(files), settings.catalog, settings.rejects)
    with RejectLog(settings.rejects) as rejects:
        segment_field = settings.segment_field
        if demo:
            baskets = _demo_baskets()
            segment_field = segment_field or "store"
        else:
            baskets = _file_baskets(settings, files, rejects)
        interruptible(
            lambda: _send(settings, baskets, segment_field), wind_down=(lambda: 0) if demo else None, needs_stdout=False
        )


def _send(settings: FeedCommandSettings, baskets: Iterator["SettledOrder"], segment_field: str | None) -> None:
    from streammine.transport.kafka.commands.feed import send_baskets

    first = list(islice(baskets, 1))  # Input that cannot be read should not leave a topic behind.
    partitions = settings.partitions or (_PARTITIONS_FOR_SEGMENTS if segment_field else 1)
    sent = send_baskets(settings, str(settings.input_topic), partitions, segment_field, chain(first, baskets))
    log.info("Sent %s to %s.", counted(sent, "basket"), settings.input_topic)


def _file_baskets(settings: InputSettings, files: tuple[str, ...], rejects: RejectLog) -> Iterator["SettledOrder"]:
    from streammine.baskets import Baskets
    from streammine.batch.settling import as_orders
    from streammine.cli.reading import read_inputs
    from streammine.formats import InputSummary

    summary = InputSummary()
    # The topic gets the item codes. A `run` with the same settings applies the catalog, and must not find that done.
    settings = settings.model_copy(update={"catalog": None, "level": None})

    def good_baskets() -> Iterator[Baskets]:
        for batch in read_inputs(files, settings):
            rejects.add(batch.rejected)
            summary.count(batch)
            yield batch.baskets

    yield from as_orders(good_baskets(), settings)
    summary.log_account()


def _demo_baskets() -> Iterator["SettledOrder"]:
    from streammine.baskets import Baskets
    from streammine.batch.settling import as_orders
    from streammine.demo import RATE, sales

    log.info("Sending %d baskets a second from a simulated shop, keyed by store. Ctrl-C stops.", RATE)
    baskets = sales(start=time.time())
    batches = (Baskets.of(list(islice(baskets, RATE))) for _ in count())
    for order in as_orders(batches, InputSettings()):
        time.sleep(max(0, (order.basket.time or 0) - time.time()))
        yield order
