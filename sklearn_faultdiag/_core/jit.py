"""The one decorator through which loops are compiled, and the cache of their code.

This file and `simd` use numba's internals, which is why its version is capped.
"""

import contextlib
import functools
import gc
import importlib.util
import pickle
import re
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, codegen, compiler, registry, serialize

_PACKAGE = __name__.partition(".")[0]
_CONFIG: Any = numba.config  # Its attributes are made at run time.
# A top-level "[from MODULE] import NAMES". Parsing every file would slow start-up.
_IMPORT = re.compile(r"^(?:from (\S+) )?import (\([^)]*\)|.*)", re.MULTILINE)
_OPTIONS = {
    "nopython": True,
    "nogil": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
}
# A callee that is not inlined would be shared by all callers loaded in a process. Each
# may have optimised it to round differently, so results would depend on their order.
_CALLEE_OPTIONS = {"forceinline": True, "no_cpython_wrapper": True}


def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """Compile a function on its first call, and keep the code for later processes.

    Kernels are serial and release the GIL, so they run under any joblib backend;
    numba's own thread pool does not survive a fork. ``options`` go to `numba.njit`.
    """
    if function is None:
        return functools.partial(jit, **options)
    if _CONFIG.DISABLE_JIT:
        return function
    # numba names its cache files after the function. By itself it notices neither the
    # bounds-check switch nor a change to a function or constant from another file.
    checked = "_checked" if _CONFIG.BOUNDSCHECK else ""
    function.__qualname__ += f"_{_source_stamp(function.__module__):08x}{checked}"
    return _Kernel(function, _OPTIONS | options)


class _Kernel(registry.CPUDispatcher):
    """A compiled function as Python calls it. Compiled code calls a `_Callee` of it."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options)
        with contextlib.suppress(RuntimeError):  # No folder is writable.
            self._cache = _TolerantCache(function)

    def compile(self, sig: Any) -> Any:
        if not gc.isenabled():
            return super().compile(sig)
        # Searching the compiler's many objects for garbage takes a tenth of its time.
        gc.disable()
        try:
            return super().compile(sig)
        finally:
            gc.enable()

    @functools.cached_property
    def _inlined(self) -> Any:
        options = self.targetoptions | _CALLEE_OPTIONS
        return _Callee(
            self.py_func, targetoptions=options, pipeline_class=_CalleeCompiler
        )

    @property
    def _numba_type_(self) -> Any:
        return self._inlined._numba_type_


class _Callee(registry.CPUDispatcher):
    """A function that is only translated to LLVM's language, for callers to inline.

    numba would also optimise it and make machine code for it, which nothing would
    run.
    """

    def add_overload(self, cres: Any) -> None:
        # numba finds a callee by its entry point. It has none, so any key will do.
        self.targetctx.insert_user_function(cres.fndesc, cres.fndesc, [cres.library])
        self.overloads[cres.signature.args] = cres._replace(entry_point=cres.fndesc)


class _CalleeCompiler(compiler.Compiler):
    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.state.flags.no_compile = True
        self.state.library = _UnoptimisedCode(self.state.targetctx.codegen(), "callee")


class _UnoptimisedCode(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _TolerantCache(caching.FunctionCache):
    """numba's cache, in which a file that cannot be read or written is only a miss."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file: Any = _VerifiedFiles(self._cache_file)

    def save_overload(self, sig: Any, data: Any) -> None:
        # The disk may be full or read-only, with a damaged index left on it.
        with contextlib.suppress(Exception):
            super().save_overload(sig, data)


class _VerifiedFiles:
    """One function's cache files, with each entry's key and checksum stored in it.

    Damaged machine code would crash or give wrong numbers. The key is compared because
    numba writes its index first: after a failed write it points at another entry.
    """

    def __init__(self, files: caching.IndexDataCacheFile) -> None:
        self._files = files
        self.flush = files.flush

    def save(self, key: Any, code: Any) -> None:
        content = serialize.dumps((key, code))
        self._files.save(key, (zlib.crc32(content), content))

    def load(self, key: Any) -> Any:
        try:
            checksum, content = self._files.load(key) or (None, b"")
        except Exception:  # Unpickling damaged bytes can raise anything.
            with contextlib.suppress(OSError):
                self.flush()  # An empty index, to which `save` can add again.
            return None
        if checksum != zlib.crc32(content):
            return None
        stored_key, code = pickle.loads(content)
        return code if stored_key == key else None


@functools.cache
def _source_stamp(module: str) -> int:
    """Checksum a module and all that it imports from this package, at any depth."""
    checksums: dict[str, int] = {}
    pending = [module]
    while pending:
        if (name := pending.pop()) not in checksums:
            checksums[name], imported = _scan_source(name)
            pending += imported
    return sum(checksums.values()) % 2**32


@functools.cache
def _scan_source(name: str) -> tuple[int, list[str]]:
    """Return a loaded module's checksum, and the modules of ours that it imports."""
    module = sys.modules[name]
    source = Path(str(module.__file__)).read_text(encoding="utf-8")
    imported = []
    for origin, names in _IMPORT.findall(source):
        targets = re.findall(r"[\w.]+", names)
        if origin:
            origin = importlib.util.resolve_name(origin, module.__package__)
            targets = [origin, *(f"{origin}.{target}" for target in targets)]
        imported += [t for t in targets if t.startswith(_PACKAGE) and t in sys.modules]
    return zlib.crc32(source.encode()), imported
