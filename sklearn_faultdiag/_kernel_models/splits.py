"""The splits on which the classifier's grid is scored."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.model_selection import LeaveOneOut, StratifiedGroupKFold, check_cv
from sklearn.utils import check_consistent_length
from sklearn.utils.validation import column_or_1d

from .._core.groups import rows_by_group
from .._core.validation import Indices
from .calibration import N_FOLDS
from .solvers.nystroem import rank_in_class

# Where each group left out costs a fit, more than these are merged into five folds.
_MAX_REFITTED_GROUPS = 10


class Splits(NamedTuple):
    """Test rows, with each row's fold if they form a partition, or else training rows.

    A partition does not list its training rows: for leave-one-out they are too many.
    """

    tests: list[Indices]
    folds: Indices
    trains: list[Indices]

    @property
    def is_partition(self) -> bool:
        """Say whether each row is tested once, by a model of all the other folds."""
        return not self.trains

    def train(self, split: int) -> Indices:
        """Give the training rows of a split."""
        if self.is_partition:
            return np.flatnonzero(self.folds != split)
        return self.trains[split]


def make_splits(
    cv: Any,
    X: Any,
    classes: NDArray[Any],
    labels: Indices,
    groups: Any,
    are_cheap: bool,
) -> Splits:
    """Read ``cv``. None leaves out each row or group, if splits ``are_cheap``."""
    rows = np.arange(len(labels))
    if groups is not None:
        check_consistent_length(labels, groups)
    if isinstance(cv, LeaveOneOut) or (cv is None and groups is None and are_cheap):
        return _partition(rows)
    if cv is None and groups is None:
        # Blocks of neighbouring rows, as in StratifiedKFold, for any size of class.
        sizes = np.bincount(labels)[labels]
        return _partition(N_FOLDS * rank_in_class(labels) // sizes)
    if cv is None:
        by_group = _partition(column_or_1d(groups))
        if len(by_group.tests) < 2:
            raise ValueError("groups must hold at least two groups, to leave one out.")
        if are_cheap or len(by_group.tests) <= _MAX_REFITTED_GROUPS:
            return by_group
        cv = N_FOLDS
    if isinstance(cv, int | np.integer) and groups is not None:
        cv = StratifiedGroupKFold(cv)

    y, trains, tests = classes[labels], [], []
    for train, test in check_cv(cv, y, classifier=True).split(X, y, groups):
        trains.append(rows[train])
        tests.append(rows[test])
    if not tests:
        raise ValueError(f"cv gave no splits; got {cv!r}.")
    tested, folds = np.concatenate(tests), np.full(len(rows), -1)
    folds[tested] = np.repeat(np.arange(len(tests)), [len(test) for test in tests])
    is_partition = np.array_equal(np.sort(tested), rows) and all(
        np.array_equal(np.sort(train), np.flatnonzero(folds != fold))
        for fold, train in enumerate(trains)
    )
    return _partition(folds) if is_partition else Splits(tests, folds[:0], trains)


def _partition(names: NDArray[Any]) -> Splits:
    folds = np.unique(names, return_inverse=True)[1]
    return Splits(rows_by_group(folds), folds, [])
