"""A bare machine's test workers all want the same programs at once."""

import time
from concurrent.futures import ThreadPoolExecutor

from tests import downloads


def test_workers_that_ask_together_share_one_whole_fetch(tmp_path, monkeypatch):
    monkeypatch.setattr(downloads, "user_cache_path", lambda *_, **__: tmp_path)
    fetches = []

    def fetch(folder):
        fetches.append(folder)
        time.sleep(0.1)
        (folder / "kafka.jar").touch()

    def names(_):
        return [path.name for path in downloads.fetched("kafka", fetch).iterdir()]

    with ThreadPoolExecutor(4) as workers:
        assert list(workers.map(names, range(4))) == [["kafka.jar"]] * 4
    assert len(fetches) == 1
