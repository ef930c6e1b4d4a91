"""The decorators that compile kernels, on first use and for this CPU.

If Numba's internals are not as expected they fall back on `njit`, and each process compiles anew.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from pipeline.kernels import recorder

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile a function of this package for Python to call. It runs without the GIL."""
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    compiled = named_kernel(function, name)

    def call(*arguments: object) -> object:
        if active := recorder.current.get():
            active.note(compiled, arguments)
            return None
        return compiled(*arguments)

    return cast(Function, call)


def inline(function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    return cast(
        Function,
        _dispatcher(function, None, _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}),
    )


def named_kernel(function: Callable[..., Any], name: str) -> Any:
    """It is cached under `name`, which must change with any source outside this folder."""
    return _dispatcher(function, name, _OPTIONS | {"nogil": True})


def _dispatcher(function: Callable[..., Any], name: str | None, options: dict[str, Any]) -> Any:
    try:
        from pipeline.kernels.disk_cache import CachedKernel, uncached

        return CachedKernel(function, name, options) if name else uncached(function, options)
    except (ImportError, AttributeError, TypeError):
        return numba.njit(**options)(function)
