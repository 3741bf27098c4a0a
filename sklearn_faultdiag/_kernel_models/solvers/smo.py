"""Sequential minimal optimisation of the squared hinge loss on a working set.

Minimises c'(K + diag(ridge))c / 2 - y'c subject to y_i c_i >= 0 and, with an
intercept, sum(c) = 0. These are the exact solver's equations, except that a row whose
coefficient would change sign gets none. Each step moves weight between the two rows
that gain most (Fan, Chen and Lin, 2005).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.jit import jit
from ..._core.simd import full_wide, load_wide, store, where_greater, width
from ..._core.validation import FloatArray, Indices
from ...kernels._kernel import Kernel
from ...kernels._tiles import PANEL_BYTES

Float32Array = NDArray[np.float32]

_PANEL_ROWS = PANEL_BYTES // 4
_STEPS_PER_ROW = 40
# How far a margin may be off in the end.
TOLERANCE = 0.02
# Subtracted from a row's priority to exclude it without a branch.
_BLOCKED = 1e30


def solve_working_set(
    kernel: Kernel,
    X: Any,
    rows: Indices,
    signs: FloatArray,
    ridge: FloatArray,
    coef: FloatArray,
    fit_intercept: bool,
    tolerance: float,
    extra_work: float,
) -> tuple[FloatArray, float, FloatArray] | None:
    """Improve ``coef`` until no margin is off by more than ``tolerance``.

    Returns the coefficients, the intercept and each row's margin, or None if the
    problem is too ill-conditioned for this method or for float32. ``extra_work`` is the
    work allowed beyond the usual, in steps times rows.
    """
    gram = kernel.gram(X, np.resize(rows, padded_size(len(rows))), np.float32)
    coef, margins = coef.copy(), np.empty(len(rows))
    intercept = solve_gram(
        gram, signs, ridge, coef, fit_intercept, tolerance, extra_work, margins
    )
    return None if np.isnan(intercept) else (coef, intercept, margins)


@jit
def padded_size(n_rows: int) -> int:
    """Give the size of the kernel matrix: whole vectors, and at least one spare row."""
    return (n_rows // _PANEL_ROWS + 1) * _PANEL_ROWS


@jit
def solve_gram(
    gram: Float32Array,
    signs: FloatArray,
    ridge: FloatArray,
    coef: FloatArray,
    fit_intercept: bool,
    tolerance: float,
    extra_work: float,
    margins: FloatArray,
) -> float:
    """Do as `solve_working_set`, in place; give the intercept, or NaN for None."""
    n, size = len(coef), len(gram)
    state, scratch = np.zeros((3, size)), np.zeros((5, size), np.float32)
    for i in range(n):
        if not abs(gram[i, i]) < 1e15:
            return np.nan
        state[0, i], state[1, i], state[2, i] = coef[i], signs[i], gram[i, i]
        gram[i, i] += min(ridge[i], 1e20)
    if not fit_intercept:
        # A free row of zeros takes up sum(c), which holds the intercept at zero.
        for i in range(size):
            gram[n, i] = gram[i, n] = 0
    max_steps = _STEPS_PER_ROW * n + 20_000 + int(extra_work / n)
    n_free = n + (not fit_intercept)
    if not _descend(gram, state[0], state[1], n_free, tolerance, max_steps, scratch):
        return np.nan

    # The intercept is the active rows' weighted mean residual. Averaging cancels the
    # solver's tolerance, which at a small C is larger than the outputs.
    residual, total, total_weight, squares = scratch[0], 0.0, 0.0, 0.0
    for i in range(n):
        coef[i] = state[0, i]
        weight = (coef[i] != 0) / max(ridge[i], 1e-150)
        total, total_weight = total + weight * residual[i], total_weight + weight
        squares += (coef[i] * state[2, i]) ** 2
    intercept = fit_intercept * (total / total_weight)
    for i in range(n):
        margins[i] = 1 - signs[i] * (residual[i] + ridge[i] * coef[i] - intercept)
    rounding = 1e-7 * np.sqrt(squares)
    return intercept if rounding < tolerance and np.isfinite(intercept) else np.nan


@jit
def _descend(
    gram: Float32Array,
    coef: FloatArray,
    signs: FloatArray,
    n: int,
    tolerance: float,
    max_steps: int,
    scratch: Float32Array,
) -> bool:
    """Update ``coef`` in place; say whether it converged.

    Each step raises the coefficient ``up`` and lowers ``down`` by the same amount. The
    residuals are left in ``scratch[0]``.
    """
    size, simd_width = len(gram), width(gram)
    residual, diagonal, positions = scratch[0], scratch[1], scratch[2]
    at_upper_bound, at_lower_bound = scratch[3], scratch[4]
    candidates = np.empty((2, simd_width), np.float32)
    for i in range(size):
        residual[i] += signs[i]
        diagonal[i], positions[i] = gram[i, i], i
        at_upper_bound[i] = _BLOCKED * (i >= n or (signs[i] < 0 and coef[i] == 0))
        at_lower_bound[i] = _BLOCKED * (i >= n or (signs[i] > 0 and coef[i] == 0))
        if coef[i] != 0:
            for k in range(0, size, simd_width):
                store(
                    residual,
                    k,
                    load_wide(residual, k) - load_wide(gram, (i, k)) * coef[i],
                )

    up, down, step = np.intp(0), np.intp(0), 0.0
    for _ in range(max_steps):
        # Apply the last step, and find the row that most violates optimality.
        best, best_at = full_wide(gram, -_BLOCKED), full_wide(gram, 0)
        for k in range(0, size, simd_width):
            change = load_wide(gram, (up, k)) - load_wide(gram, (down, k))
            values = load_wide(residual, k) - change * step
            store(residual, k, values)
            violation = values - load_wide(at_upper_bound, k)
            best_at = where_greater(violation, best, load_wide(positions, k), best_at)
            best = where_greater(violation, best, violation, best)
        store(candidates, (0, 0), best)
        store(candidates, (1, 0), best_at)
        up = _best_position(candidates)

        # Choose its partner by the second-order gain in the objective.
        best = full_wide(gram, 0)
        for k in range(0, size, simd_width):
            gap = residual[up] - load_wide(residual, k) - load_wide(at_lower_bound, k)
            gap = where_greater(gap, tolerance, gap, 0)
            curvature = (
                load_wide(diagonal, k) + diagonal[up] - load_wide(gram, (up, k)) * 2
            )
            gain = gap * gap / where_greater(curvature, 1e-20, curvature, 1e-20)
            best_at = where_greater(gain, best, load_wide(positions, k), best_at)
            best = where_greater(gain, best, gain, best)
        store(candidates, (0, 0), best)
        store(candidates, (1, 0), best_at)
        down = _best_position(candidates)
        if at_lower_bound[down] or not residual[up] - residual[down] > tolerance:
            return True

        pair_curvature = diagonal[up] + diagonal[down] - 2.0 * gram[up, down]
        step = (residual[up] - residual[down]) / max(pair_curvature, 1e-20)
        if signs[up] < 0:
            step = min(step, -coef[up])
        if signs[down] > 0:
            step = min(step, coef[down])
        if not step < 1e18:  # The kernel is indefinite, and the loss has no minimum.
            return False
        coef[up] += step
        coef[down] -= step
        for i in (up, down):
            at_upper_bound[i] = _BLOCKED * (signs[i] < 0 and coef[i] == 0)
            at_lower_bound[i] = _BLOCKED * (signs[i] > 0 and coef[i] == 0)
    return False


@jit(inline="always")
def _best_position(candidates: Float32Array) -> Any:
    """Give the position, in row 1, of the largest value in row 0; the first if tied."""
    best, position = candidates[0, 0], candidates[1, 0]
    for i in range(1, candidates.shape[1]):
        value = candidates[0, i]
        if value > best or (value == best and candidates[1, i] < position):
            best, position = value, candidates[1, i]
    return np.intp(position)
