"""Programs that the tests fetch on first use and keep in the user's cache."""

import fcntl
import shutil

from platformdirs import user_cache_path


def fetched(name, fetch):
    """The folder of this name, which `fetch(folder)` fills once, however many test workers ask for it together."""
    folder = user_cache_path("streammine-tests", ensure_exists=True) / name
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            shutil.rmtree(partial := folder.with_suffix(".partial"), ignore_errors=True)
            partial.mkdir()
            fetch(partial)
            partial.rename(folder)
    return folder
