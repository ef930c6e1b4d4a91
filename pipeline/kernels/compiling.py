"""The decorators that compile kernels: on first use, for this CPU, once for all processes."""

import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import locket  # type: ignore[import-untyped]
import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime.nrt import rtsys

from pipeline.cache import cache_folder
from pipeline.kernels.notices import announce_compiling

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nopython": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_CHECKSUM_BYTES = hashlib.sha256().digest_size


def kernel(function: Function) -> Function:
    """Compile a function of this package for Python to call. It runs without the GIL."""
    return cast(Function, _Kernel(function))


def inline(function: Function) -> Function:
    """Compile a function into each kernel that calls it."""
    return cast(Function, CPUDispatcher(function, targetoptions=_OPTIONS | {"inline": "always"}))


class _Kernel(CPUDispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, targetoptions=_OPTIONS | {"nogil": True})
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"
        self._cache = _DiskCache(self._name)

    def compile(self, sig: Any) -> Any:
        """Of processes that start cold together, one compiles and the others then load."""
        with global_compiler_lock, contextlib.ExitStack() as held:
            with contextlib.suppress(OSError):  # Without locks, the worst is to compile twice.
                _folder().mkdir(parents=True, exist_ok=True)
                held.enter_context(locket.lock_file(str(_folder() / f"{self._name}.lock")))
            return super().compile(sig)


class _DiskCache(NullCache):
    """One checksummed file for each kernel, signature and CPU.

    Numba's own cache misses a change to a callee in another file, fails on a damaged file, and
    spends half a second on setting up the compiler before it loads anything.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(OSError):
            stored = self._path(sig, target_context).read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(code).digest() == checksum:
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *pickle.loads(code))
        announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        code = serialize.dumps(cres._reduce())
        with contextlib.suppress(OSError):  # A full disk costs a compilation, not the run.
            self._path(sig, cres.target_context).write_bytes(hashlib.sha256(code).digest() + code)

    def _path(self, signature: Any, context: Any) -> Path:
        variant = repr((str(signature), context.codegen().magic_tuple()))
        return _folder() / f"{self._name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}.bin"


@functools.cache
def _folder() -> Path:
    """Named for the source of every kernel and for the compiler, so that nothing in it is stale."""
    digest = hashlib.sha256(repr((sys.version, numba.__version__, llvmlite.__version__)).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return cache_folder() / "kernels" / digest.hexdigest()[:16]
