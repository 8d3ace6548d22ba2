"""How often offers name an item hidden from a later basket, and what it costs to serve them while ticks run."""

import json
import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from http.client import HTTPConnection
from itertools import cycle, islice
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
from scipy import sparse

import streammine
from benchmarks.workloads import Workload, available, json_lines, memory_of

OFFERS = 3
WINDOW, SLIDE, LATER_BASKETS = 50_000, 500, 5_000
WORKLOADS = [Workload(data, WINDOW, 0) for data in ("product_type", "product_id", "retail.dat")]
EASE_ITEMS, EASE_PENALTY = 3_000, 200
LATENCY_SECONDS = 15


def ease(window, questions, items):
    """The offers of EASE (Steck, 2019), a linear model in which each item is predicted from all the others."""
    places = {item: place for place, item in enumerate(items)}

    def one_hot(baskets):
        rows = [[places[item] for item in basket if item in places] for basket in baskets]
        columns, starts = np.concatenate(rows).astype(int), np.cumsum([0, *map(len, rows)])
        return sparse.csr_array((np.ones(len(columns)), columns, starts), (len(rows), len(items)))

    sales, held = one_hot(window), one_hot(questions)
    precision = np.linalg.inv((sales.T @ sales).toarray() + EASE_PENALTY * np.identity(len(items)))
    scores = np.where(held.toarray(), -np.inf, held @ (precision / -precision.diagonal()))
    return [[items[place] for place in row] for row in np.argsort(-scores)[:, :OFFERS]]


def print_hit_rates(workload):
    baskets, chance = [sorted(set(items)) for items in workload.baskets(LATER_BASKETS)], random.Random(1)
    window, later = baskets[:WINDOW], [items for items in baskets[WINDOW:] if len(items) > 1]
    hidden = list(map(chance.choice, later))
    questions = [set(items) - {item} for items, item in zip(later, hidden, strict=True)]
    by_sales = [item for item, _ in Counter(item for items in window for item in items).most_common(EASE_ITEMS)]
    miner = streammine.Miner(window=WINDOW, slide=WINDOW)
    miner.add(window)
    offers = {
        "best sellers": [[*islice((item for item in by_sales if item not in held), OFFERS)] for held in questions],
        "EASE": ease(window, questions, by_sales),
        "streammine": [[offer.item for offer in miner.recommend(held, OFFERS)] for held in questions],
    }
    rates = {name: np.mean(list(map(list.__contains__, lists, hidden))) for name, lists in offers.items()}
    print(f"{workload.data:14}", "; ".join(f"{name} {rate:.1%}" for name, rate in rates.items()), flush=True)


@contextmanager
def serving(*arguments, window=(f"--window={WINDOW}", f"--slide={SLIDE}"), **pipes):
    """A daemon, and a function that asks it for a path."""
    flags = ["--listen=127.0.0.1:0", *window, "--interval=1s"]
    command = [sys.executable, "-m", "streammine", "run", *flags, *arguments]
    with (
        tempfile.NamedTemporaryFile() as log,
        subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log, **pipes) as daemon,
    ):
        try:
            while not (address := re.search(r"http://([\d.]+:\d+)", said := Path(log.name).read_text())):
                if daemon.poll() is not None:
                    raise RuntimeError(said)
                time.sleep(0.1)
            connection = HTTPConnection(address[1])

            def get(path):
                connection.request("GET", path)
                response = connection.getresponse()
                if response.status != 200:
                    raise RuntimeError(f"{path}: {response.status} {response.read()!r}")
                return response.read()

            get.address = address[1]
            yield daemon, get
        finally:
            daemon.terminate()


def wait_for(get, seen):
    while (tick := json.loads(get("/api/status")).get("tick", {"seen": 0}))["seen"] < seen:
        time.sleep(0.1)
    return tick["tick"]


def print_latency(baskets, requests):
    """/healthz does no work, so it shows what the HTTP round trip alone costs beside a busy miner."""
    with json_lines(islice(cycle(baskets), 1_500_000)) as file, serving(str(file)) as (_, get):
        first, waits = wait_for(get, WINDOW), {"/api/recommend": [], "/healthz": []}
        stop = time.monotonic() + LATENCY_SECONDS
        for request in cycle(requests):
            for path in request, "/healthz":
                started = time.perf_counter()
                get(path)
                waits[path.partition("?")[0]].append(1000 * (time.perf_counter() - started))
            if time.monotonic() > stop:
                break
            time.sleep(0.005)
        print(f"Baskets of ten product ids, during {wait_for(get, 0) - first} ticks back to back:")
    for path, times in waits.items():
        median, p99 = np.percentile(times, [50, 99])
        print(f"{path:15} {len(times):,} requests: median {median:.1f} ms, p99 {p99:.1f} ms")


def print_memory(baskets, requests):
    """Resident memory when idle, with a full window, and once offers have been served over twenty ticks."""
    with serving(stdin=subprocess.PIPE) as (daemon, get):

        def resident_after(start, end, asked):
            daemon.stdin.write("".join(json.dumps(items) + "\n" for items in baskets[start:end]).encode())
            daemon.stdin.flush()
            wait_for(get, end)
            for request in asked:
                get(request)
            return memory_of(daemon.pid, "VmRSS") / 1e6

        idle, full = resident_after(0, SLIDE, requests[:20]), resident_after(SLIDE, 2 * WINDOW, [])
        starts = range(2 * WINDOW, 2 * WINDOW + 20 * SLIDE, SLIDE)
        asked = max(resident_after(start, start + SLIDE, requests[:20]) for start in starts)
    print(f"The window takes {full - idle:.0f} MB, and serving adds {asked - full:.0f} MB")


def main():
    print(f"The hidden item is among {OFFERS} offers:")
    for workload in available(WORKLOADS):
        print_hit_rates(workload)
    baskets = Workload("product_id", 150_000, 0).baskets()
    tens = [items[:10] for items in baskets[-20_000:] if len(items) >= 10]
    requests = [f"/api/recommend?{urlencode({'item': items}, doseq=True)}" for items in tens]
    print_latency(baskets, requests)
    print_memory(baskets, requests)


if __name__ == "__main__":
    main()
