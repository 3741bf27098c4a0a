"""The squared hinge loss of small pairs of classes, minimised exactly in float64.

Each step solves the least-squares problem of the rows now inside the margin. Once
those rows stay the same, the solution is the minimum.
"""

import numpy as np

from ..._core.jit import jit
from ..._core.threads import borrow_blas_threads
from ..._core.validation import FloatArray, Indices
from ..pairs import class_pairs, pair_members, put_pair
from .cholesky import EPSILON, factorize, solve_vector

# About ten steps are usual.
_MAX_STEPS = 200
# Moving many rows at once can go round in a cycle. After so many steps without
# progress, rows move one at a time.
_PATIENCE = 4
_FIRST_ROWS = 64


def fit_small_pairs(
    gram: FloatArray,
    starts: Indices,
    ridge: FloatArray,
    fit_intercept: bool,
    coef: FloatArray,
) -> tuple[FloatArray, Indices]:
    """Fill in ``coef`` for rows sorted by class; give intercepts and steps.

    The intercept is NaN where a pair was not solved: its system is singular, or the
    steps did not settle.
    """
    pairs, sizes = class_pairs(len(starts) - 1), np.diff(starts)
    intercept, n_steps = np.full(len(pairs), np.nan), np.zeros(len(pairs), np.intp)
    with borrow_blas_threads():
        for pair, (first, second) in enumerate(pairs):
            if sizes[first] and sizes[second]:
                members, signs = pair_members(starts, first, second)
                values = np.zeros(len(members))
                intercept[pair], n_steps[pair] = _minimise(
                    gram, members.astype(np.uintp), signs, ridge, fit_intercept, values
                )
                put_pair(coef, starts, first, second, values)
    return intercept, n_steps


@jit
def _minimise(
    gram: FloatArray,
    members: Indices,
    signs: FloatArray,
    ridge: FloatArray,
    fit_intercept: bool,
    coef: FloatArray,
) -> tuple[float, int]:
    """Solve one pair, writing to ``coef``; give the intercept and the steps taken."""
    n = len(members)
    is_active, active = np.empty(n, np.intp), np.empty(n, np.intp)
    for i in range(n):  # A model of a sample rules out most easy rows at little cost.
        is_active[i] = i % (n // _FIRST_ROWS + 1) == 0 or i == n - 1
    work = np.empty((3, n))
    for_ones, for_signs, floors = work[0], work[1], work[2]
    fewest, best_step = n + 1, 0
    for step in range(1, _MAX_STEPS + 1):
        size = 0
        for i in range(n):
            active[size], coef[i] = i, 0.0
            size += is_active[i]
        system = np.empty((size, size))
        for i in range(size):
            row = members[active[i]]
            for j in range(i, size):
                system[i, j] = gram[row, members[active[j]]]
            system[i, i] += ridge[row]
            for_ones[i], for_signs[i] = 1.0, signs[active[i]]
            floors[i] = n * EPSILON * abs(system[i, i])
        if not (size and factorize(system, floors)):
            break
        for rhs in (for_ones, for_signs):
            for transpose in (True, False):
                solve_vector(system, rhs, transpose)
        sum_ones = sum_signs = 0.0
        for i in range(size):
            sum_ones, sum_signs = sum_ones + for_ones[i], sum_signs + for_signs[i]
        intercept = sum_signs / sum_ones if fit_intercept else 0.0
        for i in range(size):
            coef[active[i]] = for_signs[i] = for_signs[i] - intercept * for_ones[i]

        n_wrong, moves_all = 0, step - best_step <= _PATIENCE
        for i in range(n):
            if is_active[i]:  # Its coefficient is C w times its distance inside.
                is_inside = signs[i] * coef[i] >= 0
            else:
                output = intercept
                for j in range(size):
                    output += for_signs[j] * gram[members[i], members[active[j]]]
                is_inside = signs[i] * output < 1 - 1e-9
            if is_inside != is_active[i]:
                if moves_all or not n_wrong:
                    is_active[i] = is_inside
                n_wrong += 1
        if not n_wrong:
            return intercept, step
        if n_wrong < fewest:
            fewest, best_step = n_wrong, step
    return np.nan, step
