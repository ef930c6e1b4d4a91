"""A cache of machine code that all processes share.

It builds on Numba's internals, so pyproject.toml allows only tested versions of Numba.
"""

import contextlib
import functools
import hashlib
import pickle
import sys
from collections.abc import Callable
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


class CachedKernel(CPUDispatcher):
    """A compiled function that is kept in `_DiskCache`."""

    def __init__(self, function: Callable[..., Any], name: str, options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        self._name, self._cache = name, _DiskCache(name)

    def compile(self, sig: Any) -> Any:
        """Load or compile the function under a file lock, so that only one process compiles it."""
        with global_compiler_lock, contextlib.ExitStack() as held:
            with contextlib.suppress(OSError, locket.LockError):
                _folder().mkdir(parents=True, exist_ok=True)
                # The lock's holder may be suspended. Going without it at worst compiles twice.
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
        if code := read_cached(self._path(sig, target_context)):
            rtsys.initialize(target_context)
            return CompileResult._rebuild(target_context, *pickle.loads(code))
        announce_compiling()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Code with a very large constant holds its address, which is of no use to another process.
        if not cres.library.has_dynamic_globals:
            write_cached(self._path(sig, cres.target_context), serialize.dumps(cres._reduce()))

    def _path(self, signature: Any, context: Any) -> Path:
        variant = repr((str(signature), context.codegen().magic_tuple()))
        return _folder() / f"{self._name}-{hashlib.sha256(variant.encode()).hexdigest()[:16]}.bin"


@functools.cache
def _folder() -> Path:
    """Return the cache's folder, whose name changes with this package's source and the compiler."""
    digest = hashlib.sha256(repr((sys.version, numba.__version__, llvmlite.__version__)).encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return cache_folder() / "kernels" / digest.hexdigest()[:16]
