"""The active set of all pairs at once, for a few thousand rows.

Small pairs solved one by one would spend their time in Python, and compute the same
kernel values many times. Here a row's kernel with all rows is computed once, when some
pair first finds it inside its margin, and a compiled loop solves the pairs on the rows
computed so far. Arrays of shape (n_classes - 1, n_rows) are laid out as in `pairs`.
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.jit import jit
from ..._core.threads import blocks, thread_map
from ..._core.validation import FloatArray, Indices
from ...kernels._kernel import Kernel
from .smo import TOLERANCE, padded_size, solve_gram

_FIRST_ROWS = 128
_MAX_ROUNDS = 30


def fit_pairs_together(
    kernel: Kernel,
    X: Any,
    rows: Indices,
    starts: Indices,
    ridge: FloatArray,
    fit_intercept: bool,
    coef: FloatArray,
) -> tuple[FloatArray, Indices]:
    """Fill in ``coef`` for ``rows``, sorted by class; give intercepts and rounds.

    The intercept is NaN where a pair was not solved: it is too ill-conditioned.
    """
    n, n_classes, sizes = len(rows), len(starts) - 1, np.diff(starts)
    pairs = np.column_stack(np.triu_indices(n_classes, 1))
    intercept, n_rounds = np.full(len(pairs), np.nan), np.zeros(len(pairs), np.intp)
    is_open, margins = sizes[pairs].min(axis=1) > 0, np.zeros(coef.shape)
    # Row `slots[i]` of `values` is the kernel of row i. Unused ones are never touched.
    values, slots, n_known = np.empty((n, n), np.float32), np.full(n, -1), 0
    columns = kernel.columns(X, rows, np.float32)
    per_class = max(8, _FIRST_ROWS // int(np.count_nonzero(sizes)))
    spaced = starts[:-1, None] + sizes[:, None] * np.arange(per_class) // per_class
    wanted = np.unique(spaced[sizes > 0])

    def improve(part: slice) -> None:
        for pair in part.start + np.flatnonzero(is_open[part]):
            n_rounds[pair] += 1
            intercept[pair], is_open[pair] = _improve_pair(
                values, slots, starts, *pairs[pair], ridge, fit_intercept, coef, margins
            )

    for n_done in range(_MAX_ROUNDS):
        n_needed = np.count_nonzero((margins < 0.7).any(axis=0) | (slots >= 0))
        if n_known < n < 2 * n_needed and 8 * n_known > n:
            # Most rows will be needed, and the whole matrix has half to compute.
            values, slots, n_known = kernel.gram(X, rows, np.float32), np.arange(n), n
        elif len(wanted):
            slots[wanted] = n_known + np.arange(len(wanted))
            for part in blocks(len(wanted), 128):
                with np.errstate(over="ignore"):  # The solver notices infinities.
                    values[slots[wanted[part]]] = kernel.block(
                        X, rows[wanted[part]], columns
                    )
            n_known += len(wanted)
        thread_map(improve, blocks(len(pairs), 16), operations=10.0 * n_known**2)
        if not is_open.any():
            return intercept, n_rounds
        wanted = _worst_rows(margins, slots, starts, per_class // 2 << n_done)
    intercept[is_open] = np.nan
    return intercept, n_rounds


def _worst_rows(
    margins: FloatArray, slots: Indices, starts: Indices, count: int
) -> Indices:
    """Choose the new rows most inside the margin, for each class of each pair."""
    margins, chosen = np.where(slots < 0, margins, np.inf), np.zeros(len(slots), bool)
    for start, stop in itertools.pairwise(starts.tolist()):
        own, limit = margins[:, start:stop], np.array(1.0)
        if stop - start > count:
            limit = np.minimum(np.partition(own, count)[:, count, None], 1)
        chosen[start:stop] = ((own <= limit) & (own < 1)).any(axis=0)
    return np.flatnonzero(chosen)


@jit
def _improve_pair(
    values: NDArray[np.float32],
    slots: Indices,
    starts: Indices,
    first: int,
    second: int,
    ridge: FloatArray,
    fit_intercept: bool,
    coef: FloatArray,
    margins: FloatArray,
) -> tuple[float, bool]:
    """Solve a pair on its known rows near the margin, and update all its margins.

    Gives the intercept, and whether rows that were left out call for another round.
    """
    # Each class of the pair, with its row in the layout and its sign.
    sides = (first, second - 1, 1.0), (second, first, -1.0)
    size = starts[first + 1] - starts[first] + starts[second + 1] - starts[second]
    working, table, n = np.empty(size, np.uintp), np.empty((4, size)), 0
    for c, layer, sign in sides:
        n_before = n
        for limit in (1.1, np.inf):  # A class needs some row, however far out.
            for i in range(starts[c], starts[c + 1] * (n == n_before)):
                if slots[i] >= 0 and (coef[layer, i] != 0 or margins[layer, i] < limit):
                    working[n], table[0, n], table[1, n] = i, sign, ridge[i]
                    table[2, n] = coef[layer, i]
                    n += 1
    signs, ridges, solved = table[0][:n], table[1][:n], table[2][:n]
    gram = np.zeros((padded_size(n), padded_size(n)), np.float32)
    for i in range(n):
        source, row = values[slots[working[i]]], gram[i]
        for j in range(n):
            row[j] = source[working[j]]
    extra_work = 20.0 * size**2  # About the cost of Newton's method.
    intercept = solve_gram(
        gram, signs, ridges, solved, fit_intercept, TOLERANCE, extra_work, table[3][:n]
    )
    if np.isnan(intercept):
        for c, layer, _ in sides:
            margins[layer][starts[c] : starts[c + 1]] = np.inf
        return np.nan, False

    objective = missed_loss = 0.0
    for i in range(n):
        coef[second - 1 if signs[i] > 0 else first, working[i]] = solved[i]
        objective += abs(solved[i])
    for c, layer, sign in sides:
        start, stop = starts[c], starts[c + 1]
        own = margins[layer][start:stop]
        own[:] = sign * intercept
        for i in range(n):
            if solved[i] != 0:
                source, factor = values[slots[working[i]]][start:stop], sign * solved[i]
                for j in range(len(own)):
                    own[j] += factor * source[j]
        for i in range(start, stop):
            if coef[layer, i] == 0:
                missed_loss += (
                    max(1 - 2 * TOLERANCE - own[i - start], 0) ** 2 / ridge[i]
                )
    return intercept, missed_loss > 0.01 * objective
