"""The squared hinge loss of all rows, minimised over a few centres by Newton's method.

Each step solves the least-squares problem of the rows now inside the margin, and moves
towards that solution as far as lowers the loss (Keerthi and DeCoste, 2005).
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.threads import blocks
from ..._core.validation import FloatArray, Indices
from .margins import Pair, max_change
from .nystroem import choose_centers, independent_rows, solve_moments, sum_moments

PairSolution = tuple[FloatArray, float, int]

_MAX_STEPS = 50
_FAR_SAMPLE_ROWS = 1000
_MAX_KEPT_VALUES = 2**22
_FEW = 300
_MAX_CANDIDATES = 1500
_UNEXPLAINED = 0.005
# The kernel between rows that count as neighbours.
_NEAR = 0.5


class _Basis(NamedTuple):
    """Centres, as members of a pair; ``whitener`` is None unless it is needed.

    ``values`` is their kernel with every member, or None if that is too large to keep.
    """

    centers: Indices
    columns: Any
    gram: FloatArray
    whitener: FloatArray | None
    values: FloatArray | None


def fit_on_centers(
    pair: Pair,
    coef: FloatArray,
    intercept: float,
    n_centers: int,
    spanning: Indices | None = None,
) -> PairSolution:
    """Improve on a rough model; give coefficients, intercept and the steps taken.

    ``spanning`` are the centres, if `spanning_centers` has found some.
    """
    margins = pair.margins(coef, intercept, np.arange(len(pair.rows)))
    candidates = np.lexsort((margins >= 1, coef == 0))[:n_centers]
    if spanning is None and pair.kernel.is_stationary and len(candidates) > 2 * _FEW:
        # With two or three features, a few candidates span all the rest.
        few = candidates[:_FEW]
        if len(choose_centers(pair.kernel, pair.X, pair.rows[few])[0]) < _FEW / 2:
            spanning = few
    if spanning is not None:
        hard = np.flatnonzero((margins < 0) | (coef != 0))
        candidates = np.append(spanning, _remote(pair, spanning, hard))[:n_centers]
    basis = _make_basis(pair, candidates)
    if np.count_nonzero(coef[basis.centers]) < np.count_nonzero(coef):
        coef, intercept = np.zeros(len(coef)), 0.0  # It uses rows that are not centres.
    solution = _descend(pair, basis, coef, intercept, margins, skip_far_rows=True)
    if solution is None:
        margins *= coef.any()
        solution = _descend(pair, basis, coef, intercept, margins, skip_far_rows=False)
    assert solution is not None
    return solution


def spanning_centers(pair: Pair, members: Indices) -> Indices | None:
    """Find few members that stand in for the rest, as with few features; else None.

    What they leave of a row's kernel must be small beside the ridge 1 / (C w), which
    smooths such detail away in any case.
    """
    members = members[:_MAX_CANDIDATES]
    gram = pair.kernel.gram(pair.X, pair.rows[members])
    roots = np.sqrt(np.clip(pair.C * pair.weights[members], 1, 1e8))
    gram *= roots
    gram *= roots[:, None]
    chosen, _ = independent_rows(gram, _UNEXPLAINED)
    return members[chosen] if len(chosen) < len(members) / 2 else None


def _remote(pair: Pair, centers: Indices, members: Indices) -> Indices:
    """Find the members that no centre is near, such as those of a rare fault."""
    columns = pair.kernel.columns(pair.X, pair.rows[centers], np.float32)
    nearest = [
        pair.kernel.block(pair.X, pair.rows[members[part]], columns).max(axis=1)
        for part in blocks(len(members), 512)
    ]
    return members[np.concatenate([[], *nearest]) < _NEAR]


def _make_basis(pair: Pair, candidates: Indices) -> _Basis:
    kernel, X = pair.kernel, pair.X
    center_rows, whitener = choose_centers(kernel, X, pair.rows[candidates])
    by_row = candidates[np.argsort(pair.rows[candidates])]
    centers = by_row[np.searchsorted(pair.rows[by_row], center_rows)]
    # Whitening triples the work, and only a nearly singular basis needs it.
    is_whitened = len(centers) < len(candidates) / 2 or not kernel.is_stationary
    # A small whitener means a well-conditioned basis, for which float32 is enough.
    use_float32 = not is_whitened and whitener.diagonal().max() < 6
    use_float32 = use_float32 and 1e-15 < pair.weights.max() < 1e15
    columns = kernel.columns(X, center_rows, np.float32 if use_float32 else np.float64)
    gram = kernel.gram(X, center_rows)
    is_small = len(pair.rows) * len(centers) <= _MAX_KEPT_VALUES
    values = kernel.block(X, pair.rows, columns) if is_small else None
    return _Basis(centers, columns, gram, whitener if is_whitened else None, values)


def _descend(
    pair: Pair,
    basis: _Basis,
    coef: FloatArray,
    intercept: float,
    margins: FloatArray,
    *,
    skip_far_rows: bool,
) -> PairSolution | None:
    """Take Newton steps, the first from the rows that ``margins`` make active.

    If ``coef`` is zero, the margins are only a guess, and the first step is a full one.
    Skipping rows far beyond the margin saves most of the time. But at a large C the
    model may then come to misclassify them: if a sample of them shows that, give None.
    """
    n, (centers, columns, gram, whitener, values) = len(margins), basis

    def block_of(members: Indices) -> FloatArray:
        if values is None:
            return pair.kernel.block(pair.X, pair.rows[members], columns)
        return values[members]

    def margins_of(coef: FloatArray, intercept: float, members: Indices) -> FloatArray:
        if values is None:
            return pair.margins(coef, intercept, members)
        return (pair.signs * (values @ coef[centers] + intercept))[members]

    def moments_of(mask: NDArray[np.bool_]) -> FloatArray:
        signs, weights = pair.signs[mask, None], pair.weights[mask]
        return sum_moments(block_of, np.flatnonzero(mask), signs, weights, whitener)

    def loss(coef: FloatArray, margins: FloatArray) -> float:
        norm = coef[centers] @ gram @ coef[centers]
        return norm / pair.C + pair.weights @ np.maximum(1 - margins, 0) ** 2

    is_near = margins < (2 if skip_far_rows else np.inf)
    active = margins < 1 if (margins < 1).any() else np.ones(n, bool)
    moments = moments_of(active)
    best, n_steps = loss(coef, margins) if coef.any() else math.inf, 0
    while n_steps < _MAX_STEPS:
        n_steps += 1
        penalty = gram if whitener is None else None
        solved, offset = solve_moments(moments, 1, pair.C, pair.fit_intercept, penalty)
        newton_coef, newton_margins = np.zeros(n), margins.copy()
        newton_coef[centers] = solved[0] if whitener is None else whitener @ solved[0]
        near = np.flatnonzero(is_near)
        far_sample = np.flatnonzero(~is_near)[:_FAR_SAMPLE_ROWS]
        found = margins_of(newton_coef, offset[0], np.concatenate([near, far_sample]))
        if (
            np.count_nonzero(found[len(near) :] < 0)
            > len(far_sample) // _FAR_SAMPLE_ROWS
        ):
            return None
        newton_margins[near] = found[: len(near)]

        change, margin_change, step = newton_coef - coef, newton_margins - margins, 1.0
        if not loss(newton_coef, newton_margins) < best:
            # A full step can overshoot when it changes which rows are active.
            penalty_gradient = change[centers] @ gram / pair.C
            step = _best_step(
                float(penalty_gradient @ coef[centers]),
                float(penalty_gradient @ change[centers]),
                pair.weights[near],
                1 - margins[near],
                margin_change[near],
            )
        value = loss(coef + step * change, margins + step * margin_change)
        if not value < best:
            break
        coef, margins = coef + step * change, margins + step * margin_change
        intercept += step * (offset[0] - intercept)
        if skip_far_rows:
            # Later steps are smaller, so drop rows too far out for a step this size.
            is_near &= margins < 1.1 + max_change(step * margin_change[near])
        if (step == 1 and value > 0.99 * best) or not (margins < 1).any():
            break
        best, was_active, active = value, active, margins < 1
        if np.count_nonzero(active != was_active) > np.count_nonzero(active):
            moments = moments_of(active)
        else:
            moments += moments_of(active & ~was_active)
            before = moments.trace()
            moments -= moments_of(was_active & ~active)
            if moments.trace() < 1e-4 * before:  # What is left may be rounding error.
                moments = moments_of(active)
    return coef, float(intercept), n_steps


def _best_step(
    slope: float,
    curvature: float,
    weights: FloatArray,
    shortfalls: FloatArray,
    changes: FloatArray,
) -> float:
    """Minimise 2 slope t + curvature t^2 + sum w max(0, shortfall - t change)^2.

    The derivative is piecewise linear and rises, so bisection finds its zero in (0, 1].
    """
    low, high, weighted_changes = 0.0, 1.0, weights * changes
    while high - low > 0.01 * high > 1e-12:
        step = (low + high) / 2
        if slope + step * curvature < weighted_changes @ np.maximum(
            shortfalls - step * changes, 0
        ):
            low = step
        else:
            high = step
    return high
