"""Kernel least squares, solved exactly.

Minimises |f|^2 + C sum_i w_i (t_i - f(x_i) - b)^2. So f = K coef, where
(K + diag(1 / (C w))) coef + b = t, and sum(coef) = 0 if there is an intercept b.
"""

import numpy as np

from ..._core.jit import jit
from ..._core.memory import check_memory
from ..._core.threads import blocks, borrow_blas_threads, thread_map
from ..._core.validation import FloatArray, Indices
from ...kernels._kernel import Kernel
from ..pairs import class_pairs, pair_members, put_pair
from ..problem import Samples, Settings, Solution, pairwise_solution
from .cholesky import (
    EPSILON,
    MAX_SERIAL_ROWS,
    factorize,
    solve_columns,
    solve_definite,
    solve_vector,
    subtract_gram,
    subtract_product,
)

# Up to this many rows, the pairs of classes share one kernel matrix.
MAX_SHARED_ROWS = 6000


def fit_exact(
    kernel: Kernel, samples: Samples, settings: Settings, gram: FloatArray | None = None
) -> Solution:
    """Fit all rows; ``gram`` is their kernel matrix, sorted by class, if at hand."""
    if settings.pairwise:
        return _fit_pairs(kernel, samples, settings, gram)
    rows, _ = samples.by_class()
    check_exact_memory(len(rows))
    coef, intercept = solve_exact(
        kernel.gram(samples.X, rows) if gram is None else gram,
        samples.targets(rows),
        samples.weights[rows],
        settings.C,
        settings.fit_intercept,
    )
    return Solution(rows, coef, intercept)


def check_exact_memory(n_rows: int, n_matrices: int = 2) -> None:
    """Refuse an exact solution whose square matrices cannot be held."""
    check_memory(
        8 * n_matrices * float(n_rows) ** 2,
        f"An exact solution on {n_rows:,} rows",
        "Use solver='auto' or 'nystroem', which work in bounded memory.",
    )


def ridge_of(C: float, weights: FloatArray) -> FloatArray:
    """Give what is added to the kernel matrix's diagonal."""
    return 1 / np.maximum(C * weights, 1e-150)


def solve_exact(
    gram: FloatArray,
    targets: FloatArray,
    weights: FloatArray,
    C: float,
    fit_intercept: bool,
) -> tuple[FloatArray, FloatArray]:
    """Give coef (n_targets, n_rows) and intercepts for targets (n_rows, n_targets)."""
    rhs = np.vstack([np.ones(len(gram)), targets.T])
    solutions = solve_definite(gram, ridge_of(C, weights), rhs)
    if solutions is None:
        # Duplicate rows at C=inf, or an indefinite kernel: keep its positive part.
        check_exact_memory(len(gram), 5)
        values, vectors = spectrum(gram, weights, fit_intercept)
        kept = values > len(gram) * EPSILON * np.abs(weights * gram.diagonal()).sum()
        values, vectors = values[kept], vectors[:, kept]
        coef = (targets.T @ vectors / (values + 1 / C)) @ vectors.T
        mean_errors = np.average(targets.T - coef @ gram, axis=1, weights=weights)
        return coef, fit_intercept * mean_errors
    for_ones, coef = solutions[0], solutions[1:]
    intercept = fit_intercept * coef.sum(axis=1) / for_ones.sum()
    return coef - np.outer(intercept, for_ones), intercept


def spectrum(
    gram: FloatArray, weights: FloatArray, fit_intercept: bool
) -> tuple[FloatArray, FloatArray]:
    """Give values and V such that coef = V diag(1 / (values + 1 / C)) V' t."""
    roots = np.sqrt(weights)
    system = gram * roots
    system *= roots[:, None]
    if not fit_intercept:
        values, vectors = np.linalg.eigh(system)
        return values, vectors * roots[:, None]
    # A Householder reflection turns the intercept's direction into the first axis,
    # which is then left out.
    normal = roots / np.linalg.norm(roots)
    normal[0] += 1
    normal /= np.sqrt(normal[0])
    image = system @ normal
    image -= 0.5 * (image @ normal) * normal
    system -= np.column_stack([normal, image]) @ np.vstack([image, normal])
    values, inner = np.linalg.eigh(system[1:, 1:])
    vectors = np.outer(-normal, normal[1:] @ inner)
    vectors[1:] += inner
    vectors *= roots[:, None]
    return values, vectors


def _fit_pairs(
    kernel: Kernel, samples: Samples, settings: Settings, gram: FloatArray | None
) -> Solution:
    X, n_classes, (rows, starts) = samples.X, samples.n_classes, samples.by_class()
    weights, C, fit_intercept = (
        samples.weights[rows],
        settings.C,
        settings.fit_intercept,
    )
    pairs = class_pairs(n_classes)
    largest = int(np.sort(np.diff(starts))[-2:].sum())
    check_exact_memory(largest)
    coef, intercept = np.zeros((n_classes - 1, len(rows))), np.full(len(pairs), np.nan)

    if largest <= MAX_SERIAL_ROWS and len(rows) <= MAX_SHARED_ROWS:
        shared = kernel.gram(X, rows) if gram is None else gram
        ridge = ridge_of(C, weights)
        floors = largest * EPSILON * np.abs(shared.diagonal() + ridge)

        def solve_classes(part: slice) -> None:
            with borrow_blas_threads():
                for first in range(part.start, part.stop):
                    _solve_pairs(
                        shared,
                        ridge,
                        floors,
                        starts,
                        first,
                        fit_intercept,
                        coef,
                        intercept,
                    )

        operations = len(pairs) * (2 * len(rows) / n_classes) ** 3 / 3
        # Limiting BLAS takes as long as solving a small pair, so small jobs do it once.
        parts = blocks(n_classes - 1, 1 if operations > 5e7 else n_classes)
        thread_map(solve_classes, parts, operations=operations)

    # What is left is large, or not positive definite.
    for pair in np.flatnonzero(np.isnan(intercept)):
        members, signs = pair_members(starts, *pairs[pair])
        intercept[pair] = 0.0
        if len(members):
            values, offset = solve_exact(
                kernel.gram(X, rows[members]),
                signs[:, None],
                weights[members],
                C,
                fit_intercept,
            )
            put_pair(coef, starts, *pairs[pair], values[0])
            intercept[pair] = offset[0]
    return pairwise_solution(rows, coef, intercept, starts)


@jit
def _solve_pairs(
    gram: FloatArray,
    ridge: FloatArray,
    floors: FloatArray,
    starts: Indices,
    first: int,
    fit_intercept: bool,
    coef: FloatArray,
    intercept: FloatArray,
) -> None:
    """Do as `solve_exact` for one class against each later one; skip failures.

    A pair's matrix A has the Cholesky factor [[U1, B], [0, U2]]. U1 depends on the
    first class alone, so it is found once, and so is B for all later classes together.
    """
    n_classes, start1, stop1 = len(starts) - 1, starts[first], starts[first + 1]
    top = _upper_rows(gram, ridge, start1, stop1, len(gram))
    U1 = top[:, : stop1 - start1]
    if not factorize(U1, floors[start1:stop1]):
        return
    solve_columns(U1, top[:, stop1 - start1 :])
    # Forward substitution of ones, which in this class are also the targets t.
    ones1 = _repeat(1.0, stop1 - start1)
    solve_vector(U1, ones1, True)

    for second in range(first + 1, n_classes):
        start2, stop2 = starts[second], starts[second + 1]
        B = top[:, start2 - start1 : stop2 - start1]
        # Sliced to have the type of U1, so that each routine is compiled only once.
        U2 = _upper_rows(gram, ridge, start2, stop2, stop2)[:, : stop2 - start2]
        subtract_gram(U2, B)
        if not (len(U1) + len(U2) and factorize(U2, floors[start2:stop2])):
            continue
        ones2, targets2 = _repeat(1.0, len(U2)), _repeat(-1.0, len(U2))
        for rhs in (ones2, targets2):
            subtract_product(rhs, B, ones1, True)
            solve_vector(U2, rhs, True)

        # The intercept makes sum(coef) zero: it is 1'A^-1 t / 1'A^-1 1.
        common = _dot(ones1, ones1)
        offset = (common + _dot(ones2, targets2)) / (common + _dot(ones2, ones2))
        offset = offset if fit_intercept else 0.0
        intercept[first * (2 * n_classes - first - 3) // 2 + second - 1] = offset

        # Back substitution of t - intercept, in place in the pairwise layout.
        coef1, coef2 = coef[second - 1][start1:stop1], coef[first][start2:stop2]
        for i in range(len(coef1)):
            coef1[i] = (1 - offset) * ones1[i]
        for i in range(len(coef2)):
            coef2[i] = targets2[i] - offset * ones2[i]
        solve_vector(U2, coef2, False)
        subtract_product(coef1, B, coef2, False)
        solve_vector(U1, coef1, False)


@jit
def _upper_rows(
    gram: FloatArray, ridge: FloatArray, start: int, stop: int, end: int
) -> FloatArray:
    """Copy the upper triangle of (gram + diag(ridge))[start:stop, start:end]."""
    out = np.empty((stop - start, end - start))
    for i in range(start, stop):
        source, row = gram[i][i:end], out[i - start][i - start :]
        for j in range(len(row)):
            row[j] = source[j]
        row[0] += ridge[i]
    return out


@jit
def _repeat(value: float, length: int) -> FloatArray:
    """Do as `numpy.full`, which takes longer to compile."""
    out = np.empty(length)
    for i in range(length):
        out[i] = value
    return out


@jit
def _dot(x: FloatArray, y: FloatArray) -> float:
    total = 0.0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total
