"""Pairwise models for large data: least squares on the rows inside the margin.

Minimises |f|^2 + C sum_i w_i max(0, 1 - y_i (f(x_i) + b))^2. The solution is the exact
solver's on the *active* rows, those with a margin below 1. The rest are already right
by more than was asked, and cost neither a coefficient nor time in prediction.

A model of a sample says which rows of a larger sample are likely to be active, and so
on up to all rows. If too many are active to hold their kernel matrix, some become
centres, and Newton's method minimises the same loss over those.
"""

import math
from typing import Any

import numpy as np

from ..._core.threads import thread_map
from ..._core.validation import FloatArray
from ...kernels._kernel import Kernel
from ..pairs import class_pairs, pair_members, put_pair
from ..problem import (
    Samples,
    Settings,
    Solution,
    kernel_needs_hinge,
    make_generator,
    pairwise_solution,
)
from .exact import ridge_of
from .margins import Pair, max_change, precision_for
from .newton import fit_on_centers, spanning_centers
from .nystroem import check_moment_memory
from .shared_rows import fit_pairs_together
from .small_pairs import fit_small_pairs
from .smo import TOLERANCE, solve_working_set

# Rows in all, and in the two largest classes, up to which exact solutions are quick.
SMALL_LIMITS = 1600, 600
# The kernel matrix of so many rows takes 1 GB in float32. With more than two classes
# several pairs are solved at once, and each gets less.
MAX_WORKING_ROWS = 16_000
# Up to this size a pair stays on working sets, which are more accurate than centres,
# for as long as memory allows.
_MAX_QUADRATIC_ROWS = 24_000
_FIRST_SAMPLE = 320
_GROWTH = 3
_MAX_ROUNDS = 12
# Before a kernel matrix of this many rows, it pays to see whether few centres will do.
_MANY_ACTIVE_ROWS = 5500
_MIN_CANDIDATES = 1000


def fit_active_set(kernel: Kernel, samples: Samples, settings: Settings) -> Solution:
    """Fit each pair of classes."""
    X, weights, (rows, starts) = samples.X, samples.weights, samples.by_class()
    n_classes, sizes = samples.n_classes, np.diff(starts)
    C, fit_intercept, n_centers = settings.C, settings.fit_intercept, settings.n_centers
    if n_centers is None:
        # The time per row then depends little on the number of classes.
        n_centers = max(500, int(3000 / math.sqrt(n_classes - 1)))
    check_moment_memory(min(n_centers, len(rows)))
    capacity = MAX_WORKING_ROWS if n_classes == 2 else MAX_WORKING_ROWS * 3 // 4
    # Sorting by these keys shuffles two classes and interleaves them evenly.
    rng = make_generator(settings.random_state)
    keys = np.concatenate([rng.permutation(size) / max(size, 1) for size in sizes])
    coef = np.zeros((n_classes - 1, len(rows)))

    def fit_pair(classes: tuple[int, int]) -> tuple[float, int]:
        members, signs = pair_members(starts, *classes)
        if not (sizes[classes[0]] and sizes[classes[1]]):
            return float(np.sign(signs.sum())), 1
        order = np.argsort(keys[members], kind="stable")
        chosen = rows[members[order]]
        pair = Pair(kernel, X, chosen, signs[order], weights[chosen], C, fit_intercept)
        values = np.empty(len(order))
        values[order], intercept, n_rounds = _fit_pair(pair, n_centers, capacity)
        put_pair(coef, starts, *classes, values)
        return intercept, n_rounds

    pairs = class_pairs(n_classes)
    intercept, n_iter = np.full(len(pairs), np.nan), np.zeros(len(pairs), np.intp)
    can_share = np.count_nonzero(sizes) > 2 and len(rows) <= capacity // 2
    ridge = ridge_of(C, weights[rows])
    if kernel_needs_hinge(samples, settings) and samples.is_within(*SMALL_LIMITS):
        intercept, n_iter = fit_small_pairs(
            kernel.gram(X, rows), starts, ridge, fit_intercept, coef
        )
    elif can_share and not _is_low_rank(kernel, X, n_centers):
        intercept, n_iter = fit_pairs_together(
            kernel, X, rows, starts, ridge, fit_intercept, coef
        )
    left = np.flatnonzero(np.isnan(intercept))
    # Small pairs spend their time in Python, where threads only wait for each other.
    operations = 20.0 * (2 * len(rows) / n_classes) ** 2
    fitted = thread_map(fit_pair, [pairs[i] for i in left], operations=operations)
    intercept[left], n_iter[left] = np.reshape(fitted, (-1, 2)).T
    used = np.count_nonzero(coef, axis=0) > 0
    used[0] |= not used.any()  # Keep one row even if only one class has any weight.
    solution = pairwise_solution(
        rows[used],
        np.ascontiguousarray(coef[:, used]),
        intercept,
        np.searchsorted(np.flatnonzero(used), starts),
    )
    return solution._replace(
        n_iter=n_iter.astype(np.int32), precision=precision_for(kernel, coef)
    )


def _is_low_rank(kernel: Kernel, X: Any, n_centers: int) -> bool:
    """Say whether few centres are known to span the kernel."""
    is_narrow = kernel.name == "linear" and X.shape[1] < n_centers / 8
    return is_narrow or kernel.name == "sigmoid"


def _fit_pair(
    pair: Pair, n_centers: int, capacity: int
) -> tuple[FloatArray, float, int]:
    """Solve on working sets drawn from ever larger samples."""
    n = len(pair.rows)
    if n > _MAX_QUADRATIC_ROWS:
        # Past about five active rows a centre, working sets cost more than centres do.
        capacity = min(capacity, max(5 * n_centers, 4000))
    n_stages = max(0, math.ceil(math.log(n / _FIRST_SAMPLE, _GROWTH)))
    sizes = [math.ceil(n / _GROWTH**stage) for stage in range(n_stages, -1, -1)]
    sizes += [n] * _MAX_ROUNDS
    coef, intercept, margins = np.zeros(n), 0.0, np.zeros(n)
    ridge, working = ridge_of(pair.C, pair.weights), np.arange(sizes[0])
    is_low_rank = _is_low_rank(pair.kernel, pair.X, n_centers)
    if pair.kernel.name == "sigmoid":
        # The kernel is indefinite, and its positive part has about this low a rank.
        return fit_on_centers(
            pair, coef, intercept, min(n_centers, 100 + 2 * pair.X.shape[1])
        )

    size, may_span = sizes[0], pair.kernel.is_stationary
    for n_rounds in range(1, len(sizes)):
        next_size = n if size == n else sizes[n_rounds]
        solution = solve_working_set(
            pair.kernel,
            pair.X,
            pair.rows[working],
            pair.signs[working],
            ridge[working],
            coef[working],
            pair.fit_intercept,
            TOLERANCE if size == n else 4 * TOLERANCE,
            # Starting again with Newton's method would cost about this much.
            extra_work=20.0 * min(size, 5000) ** 2,
        )
        if solution is None:
            return fit_on_centers(pair, coef, intercept, n_centers)
        change = max_change(solution[2] - margins[working])
        coef[working], intercept, margins[working] = solution
        n_active = int(np.count_nonzero(coef))
        # The active rows grow about as the 0.7th power of the sample.
        will_overflow = n_active > n_centers and n_active * (n / size) ** 0.7 > capacity
        # Many more active rows than dimensions make working sets converge slowly.
        if will_overflow or (is_low_rank and n_active > 2 * pair.X.shape[1] + 10):
            return fit_on_centers(pair, coef, intercept, n_centers)
        will_be_large = size < n and n_active * n / size > _MANY_ACTIVE_ROWS
        if may_span and will_be_large and n_active > _MIN_CANDIDATES:
            may_span, centers = False, spanning_centers(pair, np.flatnonzero(coef))
            if centers is not None and len(centers) <= n_centers:
                return fit_on_centers(pair, coef, intercept, n_centers, centers)
        if size < n <= capacity // 4 and n_active > 0.75 * size:
            # Nearly every row is active, so further samples would save nothing.
            size, working = n, np.arange(n)
            continue

        # Rows well beyond the margin are not looked at until the model may have moved
        # far enough to reach them.
        outside = np.ones(next_size, bool)
        outside[working] = False
        margins[:next_size][outside] -= change
        others = np.flatnonzero(outside & (margins[:next_size] < 1.1))
        margins[others] = pair.margins(coef, intercept, others)
        # Rows barely inside the margin would get coefficients too small to matter.
        shortfall = np.maximum(1 - 2 * TOLERANCE - margins[others], 0)
        missed_loss = pair.weights[others] @ shortfall**2
        # Stop when the rows left out would add under 1% to the objective, which at the
        # optimum is sum |coef| / C.
        if size == n and missed_loss <= 0.01 * np.abs(coef).sum() / pair.C:
            break

        # The active rows, those inside the margin, and the nearest of the rest.
        priority = np.where(coef[:next_size] != 0, -np.inf, margins[:next_size])
        n_inside = int(np.count_nonzero(priority < 1))
        n_working = min(
            int(1.15 * n_inside) + 16, 2 * _GROWTH * n_active + 64, next_size
        )
        if min(n_inside, n_working) > capacity:
            return fit_on_centers(pair, coef, intercept, n_centers)
        n_working = min(n_working, capacity)
        working = np.sort(np.argpartition(priority, n_working - 1)[:n_working])
        size = next_size
    return coef, intercept, n_rounds
