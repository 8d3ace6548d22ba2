"""Reading bytes in each way that they can arrive, and looking at the result."""

import csv
import io
import shlex

from streammine.baskets import Batch
from streammine.batch.settling import as_whole_baskets
from streammine.formats import Block, LineFeed, MessageFeed, read_file
from streammine.settings.input import InputSettings

DAY = 1_706_659_200
"""2024-01-31, midnight UTC."""
TEA_JAM_OIL = [["jam", "tea"], ["oil"]]


def saved(rows, **options):
    """The rows as CSV text."""
    text = io.StringIO()
    csv.writer(text, **options).writerows(rows)
    return text.getvalue()


def settings_of(flags):
    """The settings that a command line gives."""
    words = shlex.split(flags)
    settings = {flag[2:].replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)}
    return {name: [value] if name in ("where", "ignore_item") else value for name, value in settings.items()}


def merged(batches, **settings):
    """All that the batches hold, with a list of the baskets that they come to."""
    batches = list(batches)
    whole = Batch.total(batches)
    whole.baskets = list(as_whole_baskets([batch.baskets for batch in batches], InputSettings(**settings)))
    return whole


def as_bytes(data):
    return data.encode() if isinstance(data, str) else data


def from_file(data, name="export", *, needs_time=False, **settings):
    batches = read_file(io.BytesIO(as_bytes(data)), name, InputSettings(**settings), needs_time=needs_time)
    return merged(batches, **settings)


def from_pipe(data, size=65_536, *, needs_time=False, **settings):
    data = as_bytes(data)
    feed = LineFeed(InputSettings(**settings), "stdin", needs_time=needs_time)
    batches = []
    for at in range(0, len(data), size):
        batches.append(feed.feed(data[at : at + size], 0.0))
        while feed.has_more:
            batches.append(feed.feed(b"", 0.0))
    return merged([*batches, feed.finish()], **settings)


def from_topic(values, **settings):
    feed = MessageFeed(InputSettings(**settings))
    return merged([feed.feed(messages(values))], **settings)


def messages(values, first=0, timestamp=float(DAY)):
    records = list(map(as_bytes, values))
    return Block("sales[0]", range(first, first + len(records)), records, [timestamp] * len(records))


def items(batch):
    return [sorted(set(basket.items)) for basket in batch.baskets]


def times(batch):
    return [basket.time for basket in batch.baskets]


def faults(batch):
    return [(rejected.number, rejected.reason) for rejected in batch.rejected]
