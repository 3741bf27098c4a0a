"""How well the classes are told apart in training recordings that are held out."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.groups import count_confusions, rows_by_group
from .._core.sampling import spread
from .._core.validation import FloatArray, Indices
from .._splitting.folds import plan_folds

_MAX_ROWS, _MIN_ROWS_PER_CLASS = 1500, 40


class HeldOut(NamedTuple):
    """Folds over a sample of the windows, so that the work is bounded.

    Attributes
    ----------
    rows : ndarray of int
        The sample, spread evenly through each class.
    splits : list of (train, test)
        Indices into ``rows``.
    trainable : list of ndarray of int
        For each split, all the windows that may be trained on, in the sample or not.
    in_time_blocks : ndarray of bool, of shape (n_windows,)
        The windows whose class has one recording, which is split in time.
    """

    rows: Indices
    splits: list[tuple[Indices, Indices]]
    trainable: list[Indices]
    in_time_blocks: NDArray[np.bool_]

    @property
    def tested(self) -> Indices:
        """The windows that are tested, fold after fold."""
        return self.rows[np.concatenate([test for _, test in self.splits])]


def plan_held_out(
    windows: NDArray[Any], class_of: Indices, group_of: Indices, n_splits: int
) -> HeldOut | None:
    """Hold out whole recordings, or give None if nothing can be held out."""
    members = rows_by_group(class_of)
    if all(len(np.unique(group_of[rows])) == 1 for rows in members):
        n_splits = 2  # Blocks of time say too little to be worth more folds.
    try:
        folds = plan_folds(windows, class_of, group_of, n_splits)
    except ValueError:  # Too few windows, or one recording under two labels.
        return None
    most = max(_MAX_ROWS // len(members), _MIN_ROWS_PER_CLASS)
    rows = np.sort(np.concatenate([own[spread(len(own), most)] for own in members]))
    plan = HeldOut(rows, [], [], folds.in_time_blocks)
    for split in folds.splits:
        train, test = (np.flatnonzero(np.isin(rows, part)) for part in split)
        if len(test) and len(np.unique(class_of[rows[train]])) == len(members):
            plan.splits.append((train, test))
            plan.trainable.append(split[0])
    return plan if plan.splits else None


def confusion_shares(true: Indices, predicted: Indices, n_classes: int) -> FloatArray:
    """Give the share of each class (row) that was given each class (column)."""
    counts = count_confusions(true, predicted, n_classes)
    return counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
