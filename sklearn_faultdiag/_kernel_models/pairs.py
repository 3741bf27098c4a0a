"""One model per pair of classes, stored as SVC stores them.

Rows are sorted by class, and class c owns ``starts[c]:starts[c + 1]``. The model of
i < j is positive for i. Its coefficients are in row j - 1 for the rows of class i, and
in row i for those of class j.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from .._core.jit import jit
from .._core.validation import FloatArray, Indices


def class_pairs(n_classes: int) -> list[tuple[int, int]]:
    """List the pairs of classes in the order of their models."""
    return list(itertools.combinations(range(n_classes), 2))


def pair_members(
    starts: Indices, first: int, second: int
) -> tuple[Indices, FloatArray]:
    """Give the positions of two classes' rows, and their targets of +1 and -1."""
    ranges = [np.arange(starts[c], starts[c + 1]) for c in (first, second)]
    members = np.concatenate(ranges)
    return members, np.where(members < starts[first + 1], 1.0, -1.0)


def put_pair(
    coef: FloatArray, starts: Indices, first: int, second: int, values: FloatArray
) -> None:
    """Write a pair's coefficients, given in the order of `pair_members`."""
    n_first = starts[first + 1] - starts[first]
    coef[second - 1, starts[first] : starts[first + 1]] = values[:n_first]
    coef[first, starts[second] : starts[second + 1]] = values[n_first:]


def combine(block: FloatArray, coef: FloatArray, starts: Indices | None) -> FloatArray:
    """Sum kernel values (n_rows, n_support) into (n_rows, n_models), less intercepts.

    ``starts`` is None unless ``coef`` is in the pairwise layout.
    """
    if starts is None or len(coef) == 1:
        return block @ coef.T
    n_classes = len(coef) + 1
    # What each class's support vectors add to its models against the other classes.
    sums = np.empty((n_classes, len(block), n_classes - 1))
    for c, (start, stop) in enumerate(itertools.pairwise(starts.tolist())):
        np.matmul(block[:, start:stop], coef[:, start:stop].T, out=sums[c])
    out = np.empty((len(block), n_classes * (n_classes - 1) // 2))
    _add_pairs(sums, out)
    return out


@jit
def _add_pairs(sums: FloatArray, out: FloatArray) -> None:
    for row in range(len(out)):
        pair = 0
        for first in range(len(sums)):
            for second in range(first + 1, len(sums)):
                out[row, pair] = sums[first, row, second - 1] + sums[second, row, first]
                pair += 1


def class_scores(
    outputs: FloatArray, present: NDArray[np.bool_], pairwise: bool
) -> FloatArray:
    """Turn the models' outputs into one score per class, highest for the winner.

    A pairwise winner has the most votes, as in SVC. A class scores its worst margin
    against another, which unlike a count of votes says how close the contest was.
    Classes that were not ``present`` in training score below all others.
    """
    if len(present) == 2:  # The only model is positive for the second class.
        scores = outputs * [-1.0, 1.0]
    elif pairwise:
        scores = np.empty((len(outputs), len(present)))
        _worst_margins(np.ascontiguousarray(outputs), present.astype(np.intp), scores)
    else:
        scores = outputs.copy()
    if not present.all():
        scores[:, ~present] = (
            scores[:, present].min(axis=1, keepdims=True, initial=-1) - 1
        )
    return scores


@jit
def _worst_margins(margins: FloatArray, present: Indices, scores: FloatArray) -> None:
    n_classes = len(present)
    votes = np.empty(n_classes, np.intp)
    for row in range(len(margins)):
        worst, pair = scores[row], 0
        for c in range(n_classes):
            worst[c], votes[c] = np.inf if present[c] else -np.inf, present[c]
        for first in range(n_classes):
            for second in range(first + 1, n_classes):
                if present[first] and present[second]:
                    margin = margins[row, pair]
                    worst[first] = min(worst[first], margin)
                    worst[second] = min(worst[second], -margin)
                    votes[first] += margin >= 0
                    votes[second] += margin < 0
                pair += 1
        winner = top = 0
        for c in range(n_classes):
            if worst[c] == np.inf:  # It is the only class.
                worst[c] = 1.0
            if votes[c] > votes[winner] or (
                votes[c] == votes[winner] and worst[c] > worst[winner]
            ):
                winner = c
            if worst[c] > worst[top]:
                top = c
        # Give the winner the top score. It lacks it only if it lost to some class.
        worst[winner], worst[top] = worst[top], worst[winner]
