"""Cholesky factorisation by LAPACK, from Python and from compiled loops.

Pairwise models solve many small systems. SciPy's Python wrappers would copy each one
and hold the GIL, so the compiled functions call the same routines directly, in place.
They take C-ordered matrices, or blocks of them, and use the upper triangle, which
LAPACK sees as the lower triangle of the transpose.
"""

import contextlib
import ctypes
from typing import Any

import numpy as np
from llvmlite.binding import add_symbol
from numba import config, types
from numba.extending import get_cython_function_address
from scipy.linalg import lapack

from ..._core.jit import jit
from ..._core.threads import borrow_blas_threads
from ..._core.validation import FloatArray

# NumPy and SciPy each have a pool of BLAS threads, which spin for a while after a call
# and so slow down what runs next. Only a larger system gains more than that loses.
MAX_SERIAL_ROWS = 2100
EPSILON = float(np.finfo(np.float64).eps)


def solve_definite(
    matrix: FloatArray, ridge: FloatArray, rhs: FloatArray
) -> FloatArray | None:
    """Solve (matrix + diag(ridge)) x = b for each row b of ``rhs``.

    Returns the solutions as rows, or None if the system is singular or indefinite.
    """
    n, system = len(matrix), matrix.copy()
    system.flat[:: n + 1] += ridge
    floors = n * EPSILON * system.diagonal()
    with borrow_blas_threads() if n <= MAX_SERIAL_ROWS else contextlib.nullcontext():
        if not factorize(system, floors):
            return None
        return lapack.dpotrs(system.T, rhs.T, lower=True)[0].T


def _bind(library: str, name: str, n_arguments: int) -> Any:
    """Make a routine of SciPy's BLAS or LAPACK callable from compiled code."""
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    if config.DISABLE_JIT:  # type: ignore[attr-defined]
        return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)
    # Linked by name: numba does not cache code that holds an address.
    symbol = f"sklearn_faultdiag_{name}"
    add_symbol(symbol, address)
    return types.ExternalFunction(symbol, types.void(*[types.voidptr] * n_arguments))


_dpotrf = _bind("lapack", "dpotrf", 5)
_dtrsm = _bind("blas", "dtrsm", 11)
_dtrsv = _bind("blas", "dtrsv", 8)
_dsyrk = _bind("blas", "dsyrk", 10)
_dgemv = _bind("blas", "dgemv", 11)
# Fortran takes every argument by reference.
_L, _N, _R, _T = (np.array([ord(letter)], np.uint8) for letter in "LNRT")
_ONE, _MINUS_ONE, _STEP = np.ones(1), -np.ones(1), np.ones(1, np.int32)


@jit
def _sizes(A: FloatArray) -> tuple[Any, Any, Any]:
    """Point to the numbers of rows and of columns, and to the leading dimension."""
    sizes = np.empty(3, np.int32)
    sizes[0], sizes[1] = A.shape
    sizes[2] = max(A.strides[0] // 8, A.shape[1], 1)
    return sizes.ctypes, sizes[1:].ctypes, sizes[2:].ctypes


@jit
def factorize(A: FloatArray, floors: FloatArray) -> bool:
    """Overwrite A with U, where U'U = A; say whether all pivots exceed their floors."""
    (n, _, lda), info = _sizes(A), np.empty(1, np.int32)
    _dpotrf(_L.ctypes, n, A.ctypes, lda, info.ctypes)
    is_definite = info[0] == 0
    for i in range(len(A)):
        is_definite &= A[i, i] ** 2 > floors[i]
    return is_definite


@jit
def solve_columns(U: FloatArray, B: FloatArray) -> None:
    """Overwrite the matrix B with the solution of U'X = B."""
    (m, n, ldb), ldu = _sizes(B), _sizes(U)[2]
    side, uplo, trans, diag = _R.ctypes, _L.ctypes, _T.ctypes, _N.ctypes
    _dtrsm(side, uplo, trans, diag, n, m, _ONE.ctypes, U.ctypes, ldu, B.ctypes, ldb)


@jit
def solve_vector(U: FloatArray, b: FloatArray, transpose: bool) -> None:
    """Overwrite the vector b with the solution of Ux = b, or of U'x = b."""
    (n, _, ldu), trans = _sizes(U), (_N if transpose else _T).ctypes
    _dtrsv(_L.ctypes, trans, _N.ctypes, n, U.ctypes, ldu, b.ctypes, _STEP.ctypes)


@jit
def subtract_gram(A: FloatArray, B: FloatArray) -> None:
    """Subtract B'B from A."""
    (k, n, ldb), lda = _sizes(B), _sizes(A)[2]
    alpha, beta = _MINUS_ONE.ctypes, _ONE.ctypes
    _dsyrk(_L.ctypes, _N.ctypes, n, k, alpha, B.ctypes, ldb, beta, A.ctypes, lda)


@jit
def subtract_product(
    y: FloatArray, B: FloatArray, x: FloatArray, transpose: bool
) -> None:
    """Subtract Bx, or B'x, from the vector y."""
    (m, n, ldb), trans = _sizes(B), (_N if transpose else _T).ctypes
    alpha, beta, step = _MINUS_ONE.ctypes, _ONE.ctypes, _STEP.ctypes
    _dgemv(trans, n, m, alpha, B.ctypes, ldb, x.ctypes, step, beta, y.ctypes, step)
