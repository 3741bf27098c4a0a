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

Singles = NDArray[np.float32]

_PANEL_ROWS = PANEL_BYTES // 4
_STEPS_PER_ROW = 40
_BARRED = 1e30


def solve_working_set(
    kernel: Kernel,
    X: Any,
    rows: Indices,
    signs: FloatArray,
    ridge: FloatArray,
    coef: FloatArray,
    fit_intercept: bool,
    tolerance: float,
    patience: float,
) -> tuple[FloatArray, float, FloatArray] | None:
    """Improve ``coef`` until no margin is off by more than ``tolerance``.

    Returns the coefficients, the intercept and each row's margin, or None if the
    problem is too ill-conditioned for this method or for float32. ``patience`` is the
    work allowed beyond the usual, in steps times rows.
    """
    n = len(rows)
    padded = np.resize(rows, (n // _PANEL_ROWS + 1) * _PANEL_ROWS)
    gram = kernel.gram(X, padded, np.float32)
    diagonal = gram.diagonal()[:n].astype(np.float64)
    if not np.abs(diagonal).max() < 1e15:
        return None
    state = np.zeros((2, len(padded)))
    state[0, :n], state[1, :n] = coef, signs
    np.fill_diagonal(gram[:n, :n], diagonal + np.minimum(ridge, 1e20))
    if not fit_intercept:
        # A free row of zeros takes up sum(c), which holds the intercept at zero.
        gram[n] = gram[:, n] = 0
    scratch = np.zeros((5, len(padded)), np.float32)
    max_steps = _STEPS_PER_ROW * n + 20_000 + int(patience / n)
    n_free = n + (not fit_intercept)
    if not _descend(gram, state[0], state[1], n_free, tolerance, max_steps, scratch):
        return None
    coef, residual = state[0, :n], scratch[0, :n].astype(np.float64)
    rounding = 1e-7 * np.linalg.norm(coef * diagonal)
    if not (rounding < tolerance and coef.any() and np.isfinite(residual).all()):
        return None
    # Weighted so, the rows' remaining errors cancel, however small C makes the outputs.
    shares = (coef != 0) / np.maximum(ridge, 1e-150)
    intercept = fit_intercept * float(np.average(residual, weights=shares))
    return coef, intercept, 1 - signs * (residual + ridge * coef - intercept)


@jit
def _descend(
    gram: Singles,
    coef: FloatArray,
    signs: FloatArray,
    n: int,
    tolerance: float,
    max_steps: int,
    scratch: Singles,
) -> bool:
    size, lanes = len(gram), width(gram)
    residual, diagonal, positions = scratch[0], scratch[1], scratch[2]
    no_rise, no_fall = scratch[3], scratch[4]
    spill = np.empty((2, lanes), np.float32)
    for i in range(size):
        residual[i] += signs[i]
        diagonal[i], positions[i] = gram[i, i], i
        no_rise[i] = _BARRED * (i >= n or (signs[i] < 0 and coef[i] == 0))
        no_fall[i] = _BARRED * (i >= n or (signs[i] > 0 and coef[i] == 0))
        if coef[i] != 0:
            for k in range(0, size, lanes):
                store(
                    residual,
                    k,
                    load_wide(residual, k) - load_wide(gram, (i, k)) * coef[i],
                )

    rising, falling, step = np.intp(0), np.intp(0), 0.0
    for _ in range(max_steps):
        # Apply the last step, and find the row that most needs to rise.
        best, where = full_wide(gram, -_BARRED), full_wide(gram, 0)
        for k in range(0, size, lanes):
            change = load_wide(gram, (rising, k)) - load_wide(gram, (falling, k))
            values = load_wide(residual, k) - change * step
            store(residual, k, values)
            need = values - load_wide(no_rise, k)
            where = where_greater(need, best, load_wide(positions, k), where)
            best = where_greater(need, best, need, best)
        store(spill, (0, 0), best)
        store(spill, (1, 0), where)
        rising = _best_position(spill)

        # Among the rows too far below it, find the one that gains most by falling.
        best = full_wide(gram, 0)
        for k in range(0, size, lanes):
            gap = residual[rising] - load_wide(residual, k) - load_wide(no_fall, k)
            gap = where_greater(gap, tolerance, gap, 0)
            curvature = (
                load_wide(diagonal, k)
                + diagonal[rising]
                - load_wide(gram, (rising, k)) * 2
            )
            gain = gap * gap / where_greater(curvature, 1e-20, curvature, 1e-20)
            where = where_greater(gain, best, load_wide(positions, k), where)
            best = where_greater(gain, best, gain, best)
        store(spill, (0, 0), best)
        store(spill, (1, 0), where)
        falling = _best_position(spill)
        if no_fall[falling] or not residual[rising] - residual[falling] > tolerance:
            return True

        bend = diagonal[rising] + diagonal[falling] - 2.0 * gram[rising, falling]
        step = (residual[rising] - residual[falling]) / max(bend, 1e-20)
        if signs[rising] < 0:
            step = min(step, -coef[rising])
        if signs[falling] > 0:
            step = min(step, coef[falling])
        if not step < 1e18:  # The kernel is indefinite, and the loss has no minimum.
            return False
        coef[rising] += step
        coef[falling] -= step
        for i in (rising, falling):
            no_rise[i] = _BARRED * (signs[i] < 0 and coef[i] == 0)
            no_fall[i] = _BARRED * (signs[i] > 0 and coef[i] == 0)
    return False


@jit(inline="always")
def _best_position(spill: Singles) -> Any:
    """Give the position, in row 1, of the largest value in row 0; the first if tied."""
    best, position = spill[0, 0], spill[1, 0]
    for lane in range(1, spill.shape[1]):
        value = spill[0, lane]
        if value > best or (value == best and spill[1, lane] < position):
            best, position = value, spill[1, lane]
    return np.intp(position)
