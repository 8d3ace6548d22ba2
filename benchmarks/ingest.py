"""JSON Lines into a sliding window, ticks aside, beside a bare loop that only decodes and interns."""

import gc
import json
from functools import partial
from itertools import product

import msgspec

from benchmarks.datasets import journey
from benchmarks.workloads import best_times, json_lines
from streammine.baskets import Baskets
from streammine.formats import read_file
from streammine.settings.input import InputSettings
from streammine.settings.stream import StreamSettings
from streammine.stream import StreamMiner, warm_up


class Record(msgspec.Struct):
    items: list[str]
    id: str
    ts: str


def bare_loop(path):
    decode, ids, baskets = msgspec.json.Decoder(Record).decode, {}, 0
    with path.open("rb") as file:
        for line in file:
            baskets += bool([ids.setdefault(item, len(ids)) for item in decode(line).items])
    return baskets


def ingest(path, stores):
    """With many stores, baskets are gathered first, as the daemon gathers them."""
    field = {"segment_field": "store"} if stores > 1 else {}
    miner, gathered = StreamMiner(StreamSettings(window=50_000 // stores, **field)), []
    with path.open("rb") as file:
        for batch in read_file(file, path.name, InputSettings(**field)):
            gathered.append(batch.baskets)
            if sum(map(len, gathered)) >= 100 * (stores - 1):
                list(miner.add(Baskets.concatenate(gathered), 0, defer_ticks=True))
                gathered = []
    list(miner.add(Baskets.concatenate(gathered), 0, defer_ticks=True))
    return miner.counts.accepted


def main():
    warm_up()
    gc.freeze()
    print("Ingest, in baskets a second")
    for level, stores in product(["product_type", "product_id"], [1, 200]):
        sales = map(json.loads, journey(level).read_text().splitlines())
        with json_lines(sale | {"store": str(number % stores)} for number, sale in enumerate(sales)) as path:
            baskets = bare_loop(path)
            assert ingest(path, stores) == baskets
            ours, bare = best_times(partial(ingest, path, stores), partial(bare_loop, path))
        speeds = f"{baskets / ours:9,.0f}  bare loop {baskets / bare:9,.0f}"
        print(f"{level:14}{stores:4} stores {speeds}  share {bare / ours:.0%}", flush=True)


if __name__ == "__main__":
    main()
