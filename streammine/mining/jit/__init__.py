"""How kernels are compiled and cached: the one package that knows Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from streammine.mining.jit.cache import KernelCache
from streammine.mining.jit.intrinsics import BYTES_AT_ONCE, bytes_between, popcount, prefetch, trailing_zeros, word_at
from streammine.mining.jit.pipelines import InlineCompiler, KernelCompiler
from streammine.mining.jit.rows import ROW_WORDS, read_row, write_row

__all__ = [
    "BYTES_AT_ONCE",
    "ROW_WORDS",
    "brief_kernel",
    "bytes_between",
    "inline",
    "kernel",
    "popcount",
    "prefetch",
    "read_row",
    "trailing_zeros",
    "view",
    "word_at",
    "write_row",
]

Function = TypeVar("Function", bound=Callable[..., Any])

# Without its runtime Numba counts no references, which is most of the cost of passing bundles of arrays around.
# The price is that kernels cannot allocate: Python hands them their memory.
_OPTIONS = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It runs without the GIL."""
    return _compiled(function, nogil=True)


def brief_kernel(function: Function) -> Function:
    """Like `kernel`, but it keeps the GIL. To let go costs microseconds whenever another thread waits for it."""
    return _compiled(function, nogil=False)


def _compiled(function: Function, *, nogil: bool) -> Function:
    dispatcher = numba.njit(function, nogil=nogil, pipeline_class=KernelCompiler, **_OPTIONS)
    dispatcher._cache = KernelCache(function)
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a function that only kernels call."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "pipeline_class": InlineCompiler}
    return cast(Function, numba.njit(function, **options, **_OPTIONS))


def view(function: Function) -> Function:
    """Like `inline`, for a function that returns part of an array, which a call without reference counts cannot do."""
    return cast(Function, numba.njit(function, inline="always"))
