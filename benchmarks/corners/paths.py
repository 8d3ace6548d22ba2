"""The HTTP paths, asked of a daemon that has read the input and waits for more."""

import json
import subprocess
import time
from contextlib import ExitStack
from functools import cache, partial
from urllib.parse import urlencode

from benchmarks.recommend import serving
from streammine.web.endpoints.routes import ROUTES

NEED_AN_ITEM = "sales", "companions", "recommend", "substitutes", "neighbours", "counts"


def corners(sales):
    """Each corner's name, and a function that prepares it and returns the work to time."""
    with ExitStack() as running:

        @cache
        def started():
            arguments = [*map(str, sales.arguments), "-", "--trend"]
            _, get = running.enter_context(
                serving(*arguments, window=["--window", sales.window], stdin=subprocess.PIPE)
            )
            _wait_until_idle(get)
            return get

        def request(path):
            name = path.removeprefix("/api/")
            query = {"item": sales.rule[0]} if name in NEED_AN_ITEM else {}
            if name == "rule":
                query = dict(zip(("antecedent", "consequent"), sales.rule, strict=True))
            return partial(started(), f"{path}?{urlencode(query)}")

        for path in *ROUTES, "/", "/metrics", "/healthz":
            yield f"GET {path}", partial(request, path)


def _wait_until_idle(get):
    before = None
    while not (tick := json.loads(get("/api/status")).get("tick")) or tick != before:
        before = tick
        time.sleep(1.5)
