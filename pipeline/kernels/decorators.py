"""Decorators that compile kernels, on first use and for this CPU."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import extending
from numba.core.registry import CPUDispatcher

from pipeline.kernels import recorder
from pipeline.kernels.disk_cache import CachedKernel

Function = TypeVar("Function", bound=Callable[..., Any])

# Dispatchers are made directly. NUMBA_DISABLE_JIT turns `njit` off, and no kernel runs as Python.
_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}

intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = extending.intrinsic
"""Numba's decorator for a function that writes its own LLVM code, with a type that mypy takes."""


def kernel(function: Function) -> Function:
    """Compile a function of this package for Python to call, or for a `Recording` to repeat."""
    name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
    compiled = named_kernel(function, name)

    def call(*arguments: object) -> object:
        if recording := recorder.current.get():
            recording.add_call(compiled, arguments)
            return None
        return compiled(*arguments)

    return cast(Function, call)


def inline(function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    options = _OPTIONS | {"forceinline": True, "no_cpython_wrapper": True}
    return cast(Function, CPUDispatcher(function, targetoptions=options))


def named_kernel(function: Callable[..., Any], name: str) -> Any:
    """Compile a function that runs without the GIL, and cache its machine code under `name`.

    The cache notices changes to this package. The name must change with any other source.
    """
    return CachedKernel(function, name, _OPTIONS | {"nogil": True})
