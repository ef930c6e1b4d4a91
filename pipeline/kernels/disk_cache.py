"""Kernels that are compiled once for all processes. This builds on Numba's internals."""

import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import llvmlite
import locket  # type: ignore[import-untyped]
import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime.nrt import rtsys

from pipeline.kernels.notices import announce_compiling
from pipeline.util.cache import cache_folder, read_cached, write_cached

_SECONDS_FOR_A_LOCK = 10
_CHANGED_INTERNALS = (AttributeError, TypeError, ValueError)


def uncached(function: Callable[..., Any], options: Mapping[str, object]) -> Any:
    """Unlike `njit`, it is not turned off by NUMBA_DISABLE_JIT, which no kernel would survive."""
    return CPUDispatcher(function, targetoptions={"nopython": True, **options})


class CachedKernel(CPUDispatcher):
    def __init__(
        self, function: Callable[..., Any], name: str, options: Mapping[str, object]
    ) -> None:
        super().__init__(function, targetoptions={"nopython": True, **options})
        self._name = name
        self._cache = _DiskCache(self._name)

    def compile(self, sig: Any) -> Any:
        """Of processes that start cold together, one compiles and the others then load."""
        with global_compiler_lock, contextlib.ExitStack() as held:
            with contextlib.suppress(OSError, locket.LockError):
                _folder().mkdir(parents=True, exist_ok=True)
                # Its holder may be suspended. Without the lock, the worst is to compile twice.
                lock = str(_folder() / f"{self._name}.lock")
                held.enter_context(locket.lock_file(lock, timeout=_SECONDS_FOR_A_LOCK))
            return super().compile(sig)


class _DiskCache(NullCache):
    """One checksummed file for each kernel, signature and CPU.

    Numba's own cache misses a change to a callee in another file, fails on a damaged file, and
    spends half a second on setting up the compiler before it loads anything.
    """

    def __init__(self, name: str) -> None:
        self._name = name

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with contextlib.suppress(*_CHANGED_INTERNALS):
            if code := read_cached(self._path(sig, target_context)):
                rtsys.initialize(target_context)
                return CompileResult._rebuild(target_context, *pickle.loads(code))
        announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Code with a very large constant holds its address, which is of no use to another process.
        with contextlib.suppress(*_CHANGED_INTERNALS):
            if not cres.library.has_dynamic_globals:
                code = serialize.dumps(cres._reduce())
                write_cached(self._path(sig, cres.target_context), code)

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
