"""Whether the daemon stays level: baskets whose item codes and habits never stop changing, through a pipe with --state.

Exits with 1 if memory, state or tick time has grown. Other options go to `streammine run`, such as `--window 7d`.

A retired code stands as a stop for eight weeks, which is 4.8 million baskets here. So with signals, the state is
compared from when those weeks have filled. Memory and times are always compared from the first full window.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from http.client import HTTPConnection
from itertools import count, islice, pairwise
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np
from prometheus_client.parser import text_string_to_metric_families

from streammine.signals.ending import STOP_SECONDS

BLOCK = 10_000
SHELVES, STORES, HABITS = 5_000, 10, 40
CODE_LIFE = 300_000
"""Baskets for which a shelf keeps its item code."""
FIRST_CODE, FIRST_LABEL, FIRST_SECOND = 4 * 10**12, 2 * 10**12, 1_600_000_000
AMENDED_EVERY = 49
"""One basket in so many is sent again without its first item, which cancels it if that was its only one."""
DEFAULTS = ["--window", "50000", "--slide", "5000", "--min-support", "0.3%", "--trend", "--signals"]
BLOCKS_PER_SAMPLE = 5
PARTS = 10


class Sample(NamedTuple):
    baskets: float
    rules: float
    memory: float
    state: float
    tick: float
    cpu: float


class Measure(NamedTuple):
    field: str
    heading: str
    summary: Callable[[Iterable[float]], float]
    growth_allowed: float
    holds_stops: bool = False


# Another program can only add to a time, so the best sample is the truest.
MEASURES = [
    Measure("memory", "resident MB", max, 0.1),
    Measure("state", "state MB", max, 0.1, holds_stops=True),
    Measure("tick", "ms a tick", min, 0.5),
    Measure("cpu", "CPU µs a basket", min, 0.5),
]


def blocks() -> Iterator[bytes]:
    """JSON Lines, a basket a second. The shop is always as hard to mine, but nothing in it lasts."""
    chance = np.random.default_rng(1)
    popularity = 1 / (np.arange(SHELVES) + 10)
    popularity /= popularity.sum()
    code_age = chance.integers(CODE_LIFE, size=SHELVES)
    habits = chance.integers(100, SHELVES, size=(HABITS, 4))
    encoder = msgspec.json.Encoder()
    for first in count(0, BLOCK):
        habits[first // BLOCK % HABITS] = chance.integers(100, SHELVES, size=4)
        codes = (FIRST_CODE + np.arange(SHELVES) + SHELVES * ((first + code_age) // CODE_LIFE)).astype(str)
        ends = np.cumsum(chance.geometric(1 / 4, BLOCK)).tolist()
        picks = codes[chance.choice(SHELVES, ends[-1], p=popularity)].tolist()
        baskets = [picks[start:end] for start, end in pairwise([0, *ends])]
        for items in baskets[::2]:
            items += codes[habits[chance.integers(HABITS)][chance.random(4) < 0.7]].tolist()
        for number, items in enumerate(baskets[::20]):
            items.append(str(FIRST_LABEL + first + number))  # a label printed at the scales, and never seen again
        sales = [
            {"id": second, "ts": second, "store": second // 3 % STORES, "items": items}
            for second, items in enumerate(baskets, FIRST_SECOND + first)
        ]
        edited = [sale | {"items": sale["items"][1:]} for sale in sales[::AMENDED_EVERY]]
        yield encoder.encode_lines(sales + edited)


def scrape(address: str) -> dict[str, float]:
    with closing(HTTPConnection(address, timeout=60)) as connection:
        connection.request("GET", "/metrics")
        families = text_string_to_metric_families(connection.getresponse().read().decode())
    return {sample.name.removeprefix("streammine_"): sample.value for family in families for sample in family.samples}


def sample_between(before: dict[str, float], after: dict[str, float], state_bytes: int) -> Sample:
    grown = {name: after[name] - before[name] for name in after}
    return Sample(
        baskets=after["baskets_total"],
        rules=after["rules"],
        memory=after["process_resident_memory_bytes"] / 1e6,
        state=state_bytes / 1e6,
        tick=1e3 * grown["tick_duration_seconds_sum"] / grown["ticks_total"],
        cpu=1e6 * grown["process_cpu_seconds_total"] / grown["baskets_total"],
    )


def soak(baskets: int, options: Sequence[str], folder: Path) -> Iterator[Sample]:
    """Samples from the first full window on."""
    log, state = folder / "log", folder / "window.db"
    command = [sys.executable, "-m", "streammine", "run", "--state", str(state), "--listen", "127.0.0.1:0"]
    with log.open("wb") as stderr:
        daemon = subprocess.Popen([*command, *options], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=stderr)
    try:
        with daemon:
            while not (address := re.search(r"http://([\d.]+:\d+)", log.read_text())):
                if daemon.poll() is not None:
                    sys.exit(log.read_text())
                time.sleep(0.1)
            before, full = scrape(address[1]), False
            for number, block in enumerate(islice(blocks(), baskets // BLOCK), 1):
                daemon.stdin.write(block)
                if number % BLOCKS_PER_SAMPLE or (after := scrape(address[1]))["ticks_total"] == before["ticks_total"]:
                    continue
                if full:
                    yield sample_between(before, after, sum(f.stat().st_size for f in folder.glob(f"{state.name}*")))
                before, full = after, full or after["window_fill_ratio"] >= 1
    except ConnectionError:
        sys.exit(f"The daemon ended early:\n{log.read_text()}")
    if daemon.returncode or before["skipped_ticks_total"] or "rejected" in log.read_text():
        sys.exit(f"The daemon failed, skipped a tick or rejected a basket:\n{log.read_text()}")
    print(f"\n{before['amendments_total']:,.0f} baskets were amended or cancelled.")


def summarise(part: Sequence[Sample]) -> list[float]:
    return [measure.summary(getattr(sample, measure.field) for sample in part) for measure in MEASURES]


def judge(parts: Sequence[Sequence[Sample]], stops_full_at: int) -> dict[str, bool]:
    """A finding for each measure, and whether it is level."""
    findings = {}
    for at, measure in enumerate(MEASURES):
        compared = [part for part in parts if not measure.holds_stops or part[-1].baskets >= stops_full_at]
        if len(compared) < 2:
            sys.exit(f"Too few baskets to compare {measure.heading} in one full window with another.")
        start, end = summarise(compared[0])[at], summarise(compared[-1])[at]
        growth = end / start - 1
        change = f"{start:.1f} at {compared[0][-1].baskets:,.0f} baskets to {end:.1f}, {growth:+.1%}"
        finding = f"{measure.heading}: {change} ({measure.growth_allowed:.0%} allowed)"
        findings[finding] = growth <= measure.growth_allowed
    return findings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("--baskets", type=int, default=20_000_000, help="20,000,000 by default")
    arguments, options = parser.parse_known_args()
    options = options or DEFAULTS
    print(f"{arguments.baskets:,} baskets into streammine run --state FILE {' '.join(options)}\n")
    print(*(f"{heading:>16}" for heading in ["baskets", "rules", *(measure.heading for measure in MEASURES)]))
    parts: list[list[Sample]] = [[]]
    with tempfile.TemporaryDirectory() as folder:
        for sample in soak(arguments.baskets, options, Path(folder)):
            parts[-1].append(sample)
            if sample.baskets + BLOCK >= arguments.baskets * len(parts) / PARTS:
                figures = (f"{figure:16.1f}" for figure in summarise(parts[-1]))
                print(f"{sample.baskets:16,.0f} {sample.rules:16,.0f}", *figures, flush=True)
                parts.append([])
    findings = judge([part for part in parts if part], 0 if "--no-signals" in options else STOP_SECONDS)
    print(*(f"\n{'level' if level else 'GROWN'}  {finding}" for finding, level in findings.items()), sep="")
    sys.exit(0 if all(findings.values()) else 1)


if __name__ == "__main__":
    main()
