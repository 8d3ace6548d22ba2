"""What the daemon serves over HTTP: metrics, health, the API and the live page.

The loop writes to `metrics` and `latest_ticks`. On other threads, `server/` takes each request, and one of `endpoints/`
answers it from a `snapshot` of the ticks, with the help of `rule_index` and `item_index`. The scripts in `page/` run in
the browser, and draw what the endpoints give them.
"""

from pathlib import Path

PAGE_FOLDER = Path(__file__).with_name("page")
