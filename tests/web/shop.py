"""A small shop whose story is known, mined for real and served on a real socket."""

import json
import random
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

from prometheus_client import CollectorRegistry

from streammine.formats import read_catalog
from streammine.model import Basket
from streammine.settings.commands import RunSettings
from streammine.settings.web import WebSettings
from streammine.stream import Tick
from streammine.stream.detection import DetectorGroup
from streammine.web.latest_ticks import LatestTicks
from streammine.web.server import serve
from streammine.web.status import DaemonState, Status
from tests.stream.support import ListMiner

MARKUP = "<img src=x onerror=\"document.title='hacked'\">"
FORMULA = "=1+1"
WINDOW = 400
NAMES = {"0042": "Crème fraîche"}
CATALOG = """sku,name,category
0042,Crème fraîche,Dairy
milk,milk,Dairy
berries,berries,Fruit
cranberries,cranberries,Fruit
lemons,lemons,Fruit
jam,jam,Pantry
tea,tea,Pantry
"""
SETTINGS = {"window": WINDOW, "slide": WINDOW // 4, "min_count": 8, "min_confidence": 0.2, "trend": True}

_ALL_YEAR = {("tea", "jam"): 0.2, (MARKUP, FORMULA): 0.1, ("0042", "berries"): 0.1, ("milk",): 0.4, ("bread",): 0.3}
SUMMER = _ALL_YEAR | {("charcoal", "burgers"): 0.3, ("ice", "lemons"): 0.1}
AUTUMN = _ALL_YEAR | {("charcoal", "burgers"): 0.05, ("cranberries", "stuffing"): 0.25}
NO_MILK = {items: odds for items, odds in SUMMER.items() if items != ("milk",)}
MIDNIGHT = 1_700_006_400


def sales(season, count, segment=None, seed=0):
    chance = random.Random(seed)
    baskets = (
        [item for items, odds in season.items() if chance.random() < odds for item in items] for _ in range(count)
    )
    return [Basket(items or ["bag"], segment=segment) for items in baskets]


class Shop:
    def __init__(self, **settings):
        settings = RunSettings(**SETTINGS | settings)
        self.miner = ListMiner(settings, names=read_catalog(settings) or NAMES, detectors=DetectorGroup())
        self.latest = LatestTicks(settings)
        self.daemon_state = DaemonState(ready=True)
        self.status = Status(lambda: self.daemon_state, CollectorRegistry(), label="test shop")
        self.ticks = []

    def sell(self, baskets):
        return self._record(self.miner.add(baskets, time.time()))

    def flush(self):
        return self._record(self.miner.flush(time.time()))

    def _record(self, ticks):
        for tick in ticks:
            assert isinstance(tick, Tick)
            self.ticks.append(tick)
            self.latest.record(0, tick, time.time())
        return self

    def into_autumn(self):
        return self.sell(sales(SUMMER, 2 * WINDOW)).sell(sales(AUTUMN, WINDOW, seed=1))

    @contextmanager
    def serving(self, **settings):
        with serve(WebSettings(**{"listen": "127.0.0.1:0"} | settings), self.status, self.latest) as url:
            yield Client(url)


def chain_sales(day, baskets):
    """The baskets as one day's sales of six stores."""
    return [
        Basket(basket.items, time=MIDNIGHT + day * 86_400 + 600 * number, segment=str(number % 6))
        for number, basket in enumerate(baskets)
    ]


def chain_out_of_milk():
    """Six stores that have had no milk for the last two of 14 days, and the baskets of each day."""
    days = [chain_sales(day, sales(NO_MILK if day >= 12 else SUMMER, 120, seed=day)) for day in range(14)]
    shop = Shop(window="12d", slide="1d", segment_field="store").sell([basket for day in days for basket in day])
    return shop.flush(), days


@dataclass
class Client:
    url: str

    def get(self, path, headers=None, method="GET", **query):
        connection = HTTPConnection("127.0.0.1", urlsplit(self.url).port, timeout=30)
        connection.request(method, f"{path}?{urlencode(query, doseq=True)}", headers=headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        return response

    def json(self, path, **query):
        response = self.get(path, **query)
        assert response.status == 200, response.text
        return json.loads(response.text)
