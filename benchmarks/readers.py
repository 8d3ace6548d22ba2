"""What readers of the API cost a feed that has a backlog: its speed beside them, as a share of its speed alone."""

import json
import threading
import time
from http.client import HTTPConnection
from itertools import cycle, islice
from statistics import median
from urllib.parse import urlencode

from benchmarks.recommend import WINDOW, serving, wait_for
from benchmarks.workloads import Workload, json_lines

ROUNDS, SECONDS = 3, 2.5
BACKLOG = 4_000_000


def ask(address, paths, stop, waits):
    connection = HTTPConnection(address)
    for path in cycle(paths):
        started = time.perf_counter()
        connection.request("GET", path)
        response = connection.getresponse()
        response.read()
        assert response.status == 200, path
        waits.append(time.perf_counter() - started)
        if stop.is_set():
            return


def speed_beside(get, clients, paths):
    """Baskets a second, and how long each answer took, while each client asks again as soon as it is answered."""
    stop, waits = threading.Event(), []
    threads = [threading.Thread(target=ask, args=(get.address, paths, stop, waits)) for _ in range(clients)]
    before, started = json.loads(get("/api/status"))["accepted"], time.perf_counter()
    for thread in threads:
        thread.start()
    time.sleep(SECONDS)
    stop.set()
    for thread in threads:
        thread.join()
    return (json.loads(get("/api/status"))["accepted"] - before) / (time.perf_counter() - started), waits


def main():
    baskets = Workload("product_id", 150_000, 0).baskets()
    offers = [f"/api/recommend?{urlencode({'item': items[:10]}, doseq=True)}" for items in baskets[-500:]]
    loads = [(1, offers), (20, offers), (20, ["/api/rules?limit=100"]), (20, ["/api/rules.csv"]), (20, ["/metrics"])]
    with json_lines(islice(cycle(baskets), BACKLOG)) as file, serving(str(file)) as (_, get):
        wait_for(get, WINDOW)
        for clients, paths in loads:
            shares, waits = [], []
            for _ in range(ROUNDS):
                alone, _ = speed_beside(get, 0, paths)
                beside, its_waits = speed_beside(get, clients, paths)
                shares.append(beside / alone)
                waits += its_waits
            answers = f"{len(waits) / ROUNDS / SECONDS:5,.0f} answers a second, median {1000 * median(waits):5.1f} ms"
            print(
                f"{clients:2} of {paths[0].partition('?')[0]:15} feed keeps {median(shares):4.0%}; {answers}",
                flush=True,
            )


if __name__ == "__main__":
    main()
