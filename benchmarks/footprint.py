"""Resident memory of `streammine run`, by window size, with trends, and over many segments."""

import json
import statistics
import subprocess
import threading
import time

from benchmarks.datasets import journey
from benchmarks.workloads import daemon, memory_of, tick_records, time_ticks


def as_line_items(record):
    order = {"order_id": record["id"], "ts": record["ts"], "customer_id": f"c{int(record['id']) % 2500}"}
    return [order | {"item": item, "quantity": 1, "amount": 1.99} for item in record["items"]]


def resident(records, *flags, told=lambda record: [record]):
    """Once a daemon has mined these baskets and is waiting for more. `told` gives the messages of one."""
    data = "".join(json.dumps(message) + "\n" for record in records for message in told(record)).encode()
    with daemon("--interval=1s", *flags, stdin=subprocess.PIPE) as process:
        threading.Thread(target=lambda: (process.stdin.write(data), process.stdin.flush())).start()
        seen = {}
        for record in tick_records(process):
            seen[record["segment"]] = record["seen"]
            if sum(seen.values()) == len(records):
                break
        time.sleep(2)  # It gives freed memory back once it finds that the backlog is over.
        memory = memory_of(process.pid, "VmRSS")
        process.stdin.close()
        process.stdout.read()
    return memory


def further_basket(records, *flags, **how):
    """The bytes of each basket from a window of 20,000 to one of 120,000, in the median of three runs."""
    small, large = (
        statistics.median(resident(records, f"--window={size}", *flags, **how) for _ in range(3))
        for size in (20_000, 120_000)
    )
    return (large - small) / 100_000


def weigh(level):
    records = [json.loads(line) for line in journey(level).read_text().splitlines()]
    idle = resident(records[:1])
    print(f"{level}: idle {idle / 1e6:.0f} MB; {further_basket(records):.0f} bytes for each further basket")
    as_lines = further_basket(records, "--basket-gap=1s", "--item-field=item", told=as_line_items)
    print(f"  as line items with amounts and customers: {as_lines:.0f} bytes")

    dealt = [record | {"store": str(number % 500)} for number, record in enumerate(records[:100_000])]
    one = resident(dealt, "--window=100000") - idle
    many = resident(dealt, "--window=200", "--slide=100", "--segment-field=store") - idle
    print(f"  above idle: one window {one / 1e6:.0f} MB, 500 segments {many / 1e6:.0f} MB, ratio {many / one:.2f}")


def weigh_trends():
    for flag in "--no-trend", "--trend":
        seconds, peak, _ = time_ticks(journey(), 50_000, 2_500, flag)
        print(f"window 50,000, slide 2,500, {flag}: {seconds * 1e3:.1f} ms a tick, peak {peak / 1e6:.0f} MB")


if __name__ == "__main__":
    weigh("product_type")
    weigh("product_id")
    weigh_trends()
