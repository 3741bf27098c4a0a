"""Kernel least squares, solved exactly.

Minimises |f|^2 + C sum_i w_i (t_i - f(x_i) - b)^2. So f = K coef, where
(K + diag(1 / (C w))) coef + b = t, and sum(coef) = 0 if there is an intercept b.
"""

from typing import Any

import numpy as np

from ..._core.jit import jit
from ..._core.memory import check_memory
from ..._core.threads import thread_map
from ..._core.validation import FloatArray, Indices
from ...kernels._kernel import Kernel
from .cholesky import (
    EPSILON,
    MAX_COMPILED_ROWS,
    make_workspace,
    solve_definite,
    solve_part,
)
from .pairs import Expansion, class_pairs, pair_members, put_pair

# Up to this many rows, the pairs of classes share one kernel matrix.
MAX_SHARED_ROWS = 6000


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
    sides = np.vstack([np.ones(len(gram)), targets.T])
    solutions = solve_definite(gram, ridge_of(C, weights), sides)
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


def fit_exact_pairs(
    kernel: Kernel,
    X: Any,
    rows: Indices,
    starts: Indices,
    weights: FloatArray,
    C: float,
    fit_intercept: bool,
    gram: FloatArray | None = None,
) -> Expansion:
    """Fit each pair of classes; ``gram`` is that of ``rows``, if already at hand."""
    n_classes, weights = len(starts) - 1, weights[rows]
    pairs = class_pairs(n_classes)
    largest = int(np.sort(np.diff(starts))[-2:].sum())
    check_exact_memory(largest)
    coef, intercept = np.zeros((n_classes - 1, len(rows))), np.full(len(pairs), np.nan)

    if largest <= MAX_COMPILED_ROWS and len(rows) <= MAX_SHARED_ROWS:
        shared = kernel.gram(X, rows) if gram is None else gram
        ridge = ridge_of(C, weights)

        def solve_against_later_classes(first: int) -> None:
            workspace = make_workspace(largest, 2)
            _solve_pairs(
                shared, starts, first, ridge, fit_intercept, workspace, coef, intercept
            )

        operations = len(pairs) * (2 * len(rows) / n_classes) ** 3 / 3
        thread_map(
            solve_against_later_classes, range(n_classes - 1), operations=operations
        )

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
    return Expansion(rows, coef, intercept)


@jit
def _solve_pairs(
    gram: FloatArray,
    starts: Indices,
    first: int,
    ridge: FloatArray,
    fit_intercept: bool,
    workspace: FloatArray,
    coef: FloatArray,
    intercept: FloatArray,
) -> None:
    """Do as `solve_exact` for the pairs that start with one class; skip failures."""
    n_classes, n_first = len(starts) - 1, starts[first + 1] - starts[first]
    for second in range(first + 1, n_classes):
        n = n_first + starts[second + 1] - starts[second]
        members, sides = np.empty(n, np.intp), np.empty((2, n))
        for i in range(n):
            members[i] = (
                starts[first] + i if i < n_first else starts[second] + i - n_first
            )
            sides[0, i], sides[1, i] = 1.0, 1.0 if i < n_first else -1.0
        if n == 0 or not solve_part(gram, members, ridge, sides, workspace):
            continue
        for_ones = for_targets = 0.0
        for i in range(n):
            for_ones += sides[0, i]
            for_targets += sides[1, i]
        offset = for_targets / for_ones if fit_intercept else 0.0
        for i in range(n):
            value = sides[1, i] - offset * sides[0, i]
            coef[second - 1 if i < n_first else first, members[i]] = value
        intercept[first * (2 * n_classes - first - 3) // 2 + second - 1] = offset
