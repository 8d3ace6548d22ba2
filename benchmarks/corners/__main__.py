"""Runs the corners that are asked for, and prints the table."""

import argparse
import re
import resource
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import chain
from pathlib import Path

from benchmarks import corners
from benchmarks.corners import calls, commands, paths
from benchmarks.corners.inputs import STREAMMINE, Sales, journey_inputs
from streammine import StreammineError
from streammine.stream import warm_up


def cpu_time():
    """Of this process, and of those that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timings(sales, servers, wanted, clock):
    """Yield each corner's name and seconds. One that the input does not suit has None, and says why on stderr."""
    for name, prepare in chain(commands.corners(sales, servers), calls.corners(sales), paths.corners(sales)):
        if name != "mine" and not (re.search(wanted, name) and re.search(sales.only, name)):
            continue
        its_clock = time.perf_counter if name.startswith("GET") else clock  # The daemon has yet to be waited for.
        try:
            work = prepare()
            started = its_clock()
            work()
            yield name, its_clock() - started
        except (RuntimeError, StreammineError) as error:
            print(f"{sales.name}: {name}: {error}", file=sys.stderr)
            yield name, None


def cell(seconds, plain):
    return f"{seconds:.3f} ({seconds / plain:.2f})" if seconds and plain else ""


def main():
    parser = argparse.ArgumentParser(description=corners.__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corners", nargs="*", help="regular expressions for the corners to time; by default all")
    parser.add_argument("--input", type=Path, action="append", default=[], help="a further input; may be repeated")
    parser.add_argument("--on", default="", help="a regular expression for the inputs to use; by default all")
    parser.add_argument("--cpu", action="store_true", help="count processor time, which a busy machine changes less")
    asked = parser.parse_args()
    clock = cpu_time if asked.cpu else time.perf_counter

    subprocess.run([*STREAMMINE, "compile"], check=True)
    warm_up()
    table = defaultdict(dict)
    with tempfile.TemporaryDirectory() as folder, commands.Servers(Path(folder)) as servers:
        inputs = [*(Sales(path.name, [path]) for path in asked.input), *journey_inputs(Path(folder))]
        inputs = [sales for sales in inputs if re.search(asked.on, sales.name)]
        for sales in inputs:
            for name, seconds in timings(sales, servers, "|".join(asked.corners), clock):
                table[name][sales.name] = seconds
                print(f"{sales.name}: {name}: {cell(seconds, table['mine'][sales.name])}", file=sys.stderr)

    names = [sales.name for sales in inputs]
    print("| seconds (ratio to `mine`) |", " | ".join(names), "|")
    print("| --- |" + " --: |" * len(names))
    for corner, row in table.items():
        cells = (cell(row.get(name), table["mine"][name]) for name in names)
        print(f"| `{corner}` |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
