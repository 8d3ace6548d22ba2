"""The memory that kernels work in, and the way to stop them."""

import mmap
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from streammine.errors import Interrupted, TooManyPatterns
from streammine.mining.arrays import Rows
from streammine.mining.jit import inline

Result = TypeVar("Result")
_STOP = 0
_PROGRESS = 1


class ArrayFull(Exception):
    """A kernel has run out of the growable array that the message names."""


@inline
def check_stop(control: Rows) -> None:
    """Count a step of progress, and raise `Interrupted` if told to stop. Every long loop of a kernel calls this."""
    control[_PROGRESS] += 1
    if control[_STOP]:
        raise Interrupted


class _ThreadArrays(threading.local):
    """One thread's part of a workspace."""

    def __init__(self, controls: list[Rows]) -> None:
        # Padded, or two cores would fight over one cache line. Copied, so that a stop holds for a new thread too.
        self.control = np.zeros(16, np.int64)
        controls.append(self.control)
        self.control[_STOP] = controls[0][_STOP]
        self.arrays: dict[str, NDArray[Any]] = {}
        self.doublings: Counter[str] = Counter()
        self.bundles: dict[tuple[object, ...], Any] = {}


class Workspace:
    """Named scratch arrays, kept from tick to tick and shared by all the segments of a miner. Each thread has its own.

    They are allocated generously, because a page that is never written takes no memory. An array is valid until its
    name is asked for again, so whatever outlives a tick is copied out.
    """

    def __init__(self) -> None:
        self._controls: list[Rows] = []
        self._scratch = _ThreadArrays(self._controls)

    @property
    def control(self) -> Rows:
        """The stop flag and the count of progress, which kernels pass to `check_stop`."""
        return self._scratch.control

    @property
    def progress(self) -> int:
        """A number that grows while a kernel runs."""
        return sum(int(control[_PROGRESS]) for control in self._controls)

    def interrupt(self) -> None:
        """Make the running kernels, or the next, raise `Interrupted`. Safe from any thread."""
        for control in self._controls:
            control[_STOP] = 1

    def empty(self, name: str, length: int, dtype: DTypeLike) -> NDArray[Any]:
        """The array of this name, with whatever it held before."""
        array = self._scratch.arrays.get(name)
        if array is None or len(array) < length:
            array = _mapped(length + length // 4, np.dtype(dtype))
            self._scratch.arrays[name] = array
            self._scratch.bundles.clear()
        return array[:length]

    def zeros(self, name: str, length: int, dtype: DTypeLike) -> NDArray[Any]:
        """The array of this name, filled with zeros."""
        array = self.empty(name, length, dtype)
        array.view(np.uint8).fill(0)
        return array

    def growable(self, name: str, length: int, dtype: DTypeLike) -> NDArray[Any]:
        """An array whose need is not known beforehand. A kernel that reaches its end raises `ArrayFull`."""
        return self.empty(name, length << self._scratch.doublings[name], dtype)

    def bundle(self, allocate: Callable[..., Result], *sizes: int) -> Result:
        """What `allocate(*sizes, workspace)` returns, which is made only once. Round the sizes up with `ample`."""
        bundles = self._scratch.bundles
        key = allocate, sizes
        if key not in bundles:
            bundles[key] = allocate(*sizes, self)
        bundle: Result = bundles[key]
        return bundle

    def run(self, attempt: Callable[[], Result]) -> Result:
        """Call `attempt`, again with longer growable arrays for as long as they prove too short."""
        while True:
            try:
                return attempt()
            except ArrayFull as full:
                self._scratch.doublings[str(full)] += 1
                self._scratch.bundles.clear()
            except TooManyPatterns:
                # An explosion has written far more pages than ordinary ticks will need.
                self._scratch.arrays.clear()
                self._scratch.doublings.clear()
                self._scratch.bundles.clear()
                raise


def ample(size: int) -> int:
    """A size over this one that many others share."""
    return 1 << (size | 4095).bit_length()


def _mapped(length: int, dtype: np.dtype[Any]) -> NDArray[Any]:
    """An array in pages of its own. NumPy would ask for huge pages, of which the first write takes 2 MB."""
    try:
        pages = mmap.mmap(-1, max(1, length * dtype.itemsize), mmap.MAP_PRIVATE)
    except OSError:
        raise MemoryError from None
    return np.frombuffer(pages, dtype, length)
