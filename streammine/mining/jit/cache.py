"""Compiled kernels on disk: a file for each kernel and signature, in a folder for each source and processor.

Numba's own cache misses an edit to a function that a kernel calls, is tied to the files' paths and times, can mix up
entries that two processes write at once, and sets up the whole compiler before it loads one.

A kernel is looked for in the user's cache, and then among any that were *shipped* inside the package. Those are built
for a whole family of processors, and are used only where this processor has all of that family's instructions.
"""

import contextlib
import fcntl
import hashlib
import os
import pickle
import platform
import tempfile
import threading
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import IO, Any

import llvmlite
import numba
import numpy as np
import platformdirs
from llvmlite import binding
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

SHIPPED = Path(__file__).with_name("shipped")
_V2 = {"cx16", "popcnt", "sahf", "sse3", "sse4.1", "sse4.2", "ssse3"}
_V3 = {*_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe", "xsave"}
_FAMILIES: dict[str, dict[str, set[str]]] = {
    "x86_64": {"x86-64-v3": _V3, "x86-64-v2": _V2},
    "aarch64": {"generic": set()},
}
"""LLVM's names for families of processors, the quickest first, and the instructions that each takes for granted."""
_POLL_SECONDS = 0.05
_MOST_POLLS = 1200


def portable_families() -> list[str]:
    """The families that this processor belongs to, the quickest first."""
    features = binding.get_host_cpu_features()
    return [name for name, needed in _FAMILIES.get(platform.machine(), {}).items() if all(map(features.get, needed))]


@cache
def own_folder() -> Path | None:
    """Where kernels that are compiled here are kept, or None if that cannot be written, so that each start compiles."""
    processor = numba.config.CPU_NAME or binding.get_host_cpu_name()
    features = numba.config.CPU_FEATURES
    features = binding.get_host_cpu_features().flatten() if features is None else features
    with contextlib.suppress(OSError, RuntimeError):  # the latter for a user who has no home
        home = numba.config.CACHE_DIR or os.environ.get("CACHE_DIRECTORY") or platformdirs.user_cache_dir("streammine")
        folder = Path(home) / _folder_name(processor, features)
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
        return folder
    return None


@cache
def folders() -> list[Path]:
    """Every folder whose kernels can run here, the quickest first. Numba's settings can pin the processor."""
    shipped = [] if numba.config.CPU_NAME else [SHIPPED / _folder_name(name, "") for name in portable_families()]
    return [folder for folder in (own_folder(), *shipped) if folder]


class KernelCache(NullCache):  # type: ignore[misc]
    """Stands in for Numba's cache of one kernel. Where several processes need it, one compiles and the rest wait."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function
        self._source = _sources_in(Path(function.__code__.co_filename).parent)  # now, before any upgrade
        self._lock: IO[bytes] | None = None

    def load_overload(self, signature: Any, context: Any) -> Any:
        name = self._file_name(signature)
        found = _load(name, context)
        if found or not (folder := own_folder()):
            return found
        with contextlib.suppress(OSError):
            self._lock = (folder / f"{name}.lock").open("wb")
            _wait_for(self._lock)
        found = _load(name, context)
        if found:
            self._unlock()
        return found

    def save_overload(self, signature: Any, compiled: Any) -> None:
        folder = own_folder()
        if folder:
            with contextlib.suppress(OSError):  # A full disk only means compiling again.
                draft = folder / f"draft-{os.urandom(8).hex()}"
                draft.write_bytes(_pickled(compiled))
                draft.replace(folder / self._file_name(signature))
        self._unlock()

    def _file_name(self, signature: Any) -> str:
        """A kernel outside the mining package also depends on the files of its own package."""
        return f"{self._function.__module__}.{self._function.__name__}-{_digest(self._source, signature)}"

    def _unlock(self) -> None:
        if self._lock:
            self._lock.close()


@cache
def _sources_in(folder: Path) -> str:
    return _digest([path.read_bytes() for path in sorted(folder.rglob("*.py"))])


def _load(name: str, context: Any) -> Any:
    for folder in folders():
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):  # A damaged file is compiled again.
            return _unpickled((folder / name).read_bytes(), context)
    return None


def _pickled(compiled: Any) -> bytes:
    """As Numba would keep a kernel, less two things that make it slow to load.

    The globals of the functions that it calls are never used, and import much of Numba. Its bitcode is needed only to
    compile a kernel that calls it, so it is kept apart, and the name of its entry point stands in.
    """
    (name, kind, (machine_code, bitcode)), *parts, _globals = compiled._reduce()
    stand_in = binding.parse_assembly(f'@"{compiled.fndesc.llvm_cpython_wrapper_name}" = global i8 0')
    library = name, kind, (machine_code, stand_in.as_bitcode())
    return bytes(serialize.dumps((bitcode, library, *parts, ())))


def _unpickled(data: bytes, context: Any) -> Any:
    bitcode, *parts = pickle.loads(data)
    compiled = CompileResult._rebuild(context, *parts)
    compiled.library._get_module_for_linking = partial(binding.parse_bitcode, bitcode)
    return compiled


def _wait_for(lock: IO[bytes]) -> None:
    """Take the lock, or give up on a process that holds it for too long: it may be suspended."""
    for _ in range(_MOST_POLLS):
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        threading.Event().wait(_POLL_SECONDS)


def _folder_name(processor: str, features: str) -> str:
    return f"kernels-{processor}-{_digest(_build(), features)}"


@cache
def _build() -> str:
    """All that the machine code depends on, but for the processor."""
    sources = _sources_in(Path(__file__).parents[1])
    versions = platform.python_version_tuple()[:2], np.__version__, numba.__version__, llvmlite.__version__
    return _digest(sources, versions, platform.machine(), numba.config.BOUNDSCHECK)


def _digest(*values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]
