"""The cache of compiled code: damaged, unwritable or out of date."""

import errno
import gc
import importlib
import os
import sys
from pathlib import Path

import numba
import numpy as np
import pytest

import sklearn_faultdiag
from sklearn_faultdiag._core import jit

pytestmark = pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")

SOURCES = {
    "toy_base": "BASE = 1\n",
    "toy_gain": "from .toy_base import BASE\nGAIN = 3 * BASE\n",
    "toy_offset": "OFFSET = 0\n",
    "toy_unrelated": "OTHER = 1\n",
    "toy_kernel": """
from . import toy_offset
from ._core.jit import jit
from .toy_gain import (
    GAIN,
)

@jit
def scale(x):
    return GAIN * x + toy_offset.OFFSET
""",
}
DAMAGE = {
    "empty": lambda b: b"",
    "truncated": lambda b: b[: len(b) // 2],
    "garbage": lambda b: np.random.default_rng(0).bytes(len(b)),
    "zeroed inside": lambda b: b[: len(b) // 3] + bytes(64) + b[len(b) // 3 + 64 :],
}


@pytest.fixture
def load_kernel(tmp_path, monkeypatch):
    """Add toy modules to the package; each call imports them as a new process would."""
    for name, source in SOURCES.items():
        (tmp_path / f"{name}.py").write_text(source)
    monkeypatch.setattr(
        sklearn_faultdiag, "__path__", [*sklearn_faultdiag.__path__, str(tmp_path)]
    )
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def forget():
        for name in SOURCES:
            sys.modules.pop(f"sklearn_faultdiag.{name}", None)
            vars(sklearn_faultdiag).pop(name, None)
        for value in vars(jit).values():
            if hasattr(value, "cache_clear"):
                value.cache_clear()

    def load():
        forget()
        importlib.import_module("sklearn_faultdiag.toy_unrelated")
        return importlib.import_module("sklearn_faultdiag.toy_kernel").scale

    yield load
    forget()


def run(kernel):
    """Give the result for 2.0, and whether the code came from the cache."""
    return kernel(2.0), bool(kernel.stats.cache_hits)


def fail_writes(monkeypatch, code, suffixes=(".nbi", ".nbc")):
    """Permissions would not stop root, and a test cannot fill the disk."""
    replace = os.replace

    def refuse(source, target):
        if Path(target).suffix in suffixes:
            raise OSError(code, os.strerror(code))
        replace(source, target)

    monkeypatch.setattr(os, "replace", refuse)


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_file_is_compiled_again_and_replaced(
    load_kernel, tmp_path, suffix, damage
):
    assert run(load_kernel()) == (6, False)
    (path,) = tmp_path.rglob(f"*.{suffix}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert run(load_kernel()) == (6, False)
    assert run(load_kernel()) == (6, True)


@pytest.mark.parametrize("code", [errno.ENOSPC, errno.EROFS], ids=["full", "read-only"])
def test_a_cache_that_cannot_be_written_or_repaired(
    load_kernel, tmp_path, monkeypatch, code
):
    with monkeypatch.context() as patch:
        fail_writes(patch, code)
        assert run(load_kernel()) == (6, False)
    assert run(load_kernel()) == (6, False)
    next(tmp_path.rglob("*.nbi")).write_bytes(b"garbage")
    fail_writes(monkeypatch, code)
    assert run(load_kernel()) == (6, False)


def test_a_failed_write_never_serves_the_code_for_another_type(
    load_kernel, tmp_path, monkeypatch
):
    load_kernel()(2)
    next(tmp_path.rglob("*.nbi")).unlink()
    fail_writes(monkeypatch, errno.ENOSPC, [".nbc"])
    assert [load_kernel()(0.5) for _ in range(2)] == [1.5, 1.5]


@pytest.mark.parametrize(
    ("name", "source", "expected"),
    [
        ("toy_gain", "GAIN = 5", (10, False)),
        ("toy_base", "BASE = 2", (12, False)),
        ("toy_offset", "OFFSET = 1", (7, False)),
        ("toy_unrelated", "OTHER = 2", (6, True)),
    ],
)
def test_only_a_change_to_what_is_imported_compiles_again(
    load_kernel, tmp_path, name, source, expected
):
    assert run(load_kernel()) == (6, False)
    (tmp_path / f"{name}.py").write_text(source)
    assert run(load_kernel()) == expected


@pytest.mark.parametrize("was_enabled", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(load_kernel, was_enabled):
    kernel = load_kernel()
    (gc.enable if was_enabled else gc.disable)()
    try:
        with pytest.raises(numba.TypingError):
            kernel(None)
        assert (kernel(2.0), gc.isenabled()) == (6, was_enabled)
    finally:
        gc.enable()
