"""Partition's two passes on a Spark cluster.

The driver reads the input, so every format and check is as it is without Spark, and executors need no shared storage.
They get chunks of item numbers, and run the same compiled miner.
"""

import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from streammine.batch.partition import Mapper, Result
from streammine.errors import SettingsError, StreammineError
from streammine.mining.itemsets import Itemsets

if TYPE_CHECKING:
    from pyspark import SparkContext

_CHUNKS_PER_CORE = 4
"""The size of one Spark job. The driver holds a job's chunks in memory, and a core idles only at its end."""
_MOST_CHUNKS = 128


@contextmanager
def cluster(master: str) -> Iterator[Mapper]:
    """A `map` that runs on Spark. A context that is already running, as in a notebook, is used and left running."""
    try:
        from py4j.protocol import Py4JError  # type: ignore[import-untyped]
        from pyspark import SparkContext
        from pyspark.errors import PySparkException
    except ImportError:
        raise SettingsError("--spark needs: pip install 'streammine[spark]'") from None

    if not (os.environ.get("JAVA_HOME") or shutil.which("java")):
        raise SettingsError("--spark needs Java 17 or later, on PATH or in JAVA_HOME")

    running = SparkContext._active_spark_context
    try:
        context = running or _start(master)
    except (Py4JError, PySparkException) as error:
        raise SettingsError(f"cannot start Spark on {master}: {_cause(error)}") from None
    try:
        yield partial(_map, context)
    except (Py4JError, PySparkException, ConnectionError) as error:
        raise StreammineError(f"Spark failed: {_cause(error)}") from None
    finally:
        if not running:
            context.stop()


def _start(master: str) -> "SparkContext":
    from pyspark import SparkConf, SparkContext

    options = {"spark.ui.showConsoleProgress": "false", "spark.log.level": "ERROR"}
    if master.startswith("local"):
        # The executors are on this machine: they use this Python, and no one else has any business connecting.
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        options["spark.ui.enabled"] = "false"
    return SparkContext(master, "streammine", conf=SparkConf().setAll(list(options.items())))


def _map(context: "SparkContext", task: Callable[[Itemsets], Result], chunks: Iterable[Itemsets]) -> Iterator[Result]:
    chunks = iter(chunks)
    while wave := list(islice(chunks, min(_CHUNKS_PER_CORE * context.defaultParallelism, _MOST_CHUNKS))):
        yield from context.parallelize(wave, len(wave)).map(task).collect()


def _cause(error: Exception) -> str:
    """The telling line of a report with stack traces: an executor's own error, or else the root cause."""
    lines = [line for line in str(error).splitlines() if line and not line[0].isspace()] or [repr(error)]
    return next((line for line in reversed(lines) if "Error: " in line), lines[-1]).removeprefix(": ")
