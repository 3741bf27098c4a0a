"""Folds in which no window is tested on a model trained on its neighbours."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from .._core.groups import encode, rows_by_group
from .._core.validation import Indices, check_equal_lengths, check_integer
from .duplicates import count_overlapping, drop_repeats, merge_duplicates


class TooFewWindowsError(ValueError):
    """A class has too little data for any of it to be held out."""


class Folds(NamedTuple):
    """The splits of a data set, and how its rows were held out.

    Attributes
    ----------
    splits : list of (train, test)
        Indices of rows, in rising order. No row is tested twice.
    groups : ndarray of shape (n_rows,)
        The groups, with duplicate recordings under the first of their names.
    in_time_blocks : ndarray of bool, of shape (n_rows,)
        The rows whose class has a single recording, so that it is split in time.
    """

    splits: list[tuple[Indices, Indices]]
    groups: NDArray[Any]
    in_time_blocks: NDArray[np.bool_]


class RecordingSplit(BaseCrossValidator):
    """Cross-validation that never tests a window beside its own recording.

    Whole groups are held out, and every fold takes its share of every class. A fold
    that held out one class alone would leave it rare in training, and score below
    chance. Groups that hold the same signal under two names stay together.

    A class with a single group cannot be held out. It is cut into blocks of time
    with a gap between training and test, which is weaker evidence. Its rows must be
    in order of time, and any duplicate of it, in any group, is left out.

    Parameters
    ----------
    n_splits : int
        Number of folds. There are fewer if a class has several groups but fewer than
        this, and one more wherever a fold would otherwise take all of a class.
    gap : int
        Windows left out of training on each side of a time block. Windows that
        overlap the block are left out besides; that can be seen only if ``X`` holds
        the windows, so raise ``gap`` for the features of overlapping ones.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_faultdiag.evaluation import RecordingSplit
    >>> X = np.random.default_rng(0).normal(size=(10, 256))
    >>> y = ["worn"] * 4 + ["healthy"] * 6
    >>> groups = ["a", "a", "b", "b", "c", "c", "c", "c", "c", "c"]
    >>> for train, test in RecordingSplit().split(X, y, groups):
    ...     print(train, test)
    [2 3 8 9] [0 1 4 5 6]
    [0 1 4 5] [2 3 7 8 9]
    """

    __metadata_request__split = {"groups": True}  # noqa: RUF012

    def __init__(self, n_splits: int = 5, *, gap: int = 1) -> None:
        self.n_splits = check_integer("n_splits", n_splits, 2)
        self.gap = check_integer("gap", gap, 0)

    def split(
        self, X: ArrayLike, y: ArrayLike | None = None, groups: ArrayLike | None = None
    ) -> Iterator[tuple[Indices, Indices]]:
        """Generate the rows to train on and the rows to test, fold by fold.

        Parameters
        ----------
        X : array-like of shape (n_windows, ...)
            Windows, or their features.
        y : array-like of shape (n_windows,), optional
            The classes. A continuous target, or none, counts as one class.
        groups : array-like of shape (n_windows,)
            The recording of each window or, for a stricter test, its machine.

        Yields
        ------
        train, test : ndarray of int
        """
        yield from plan_folds(X, y, groups, self.n_splits, self.gap).splits

    def get_n_splits(
        self,
        X: ArrayLike | None = None,
        y: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> int:
        """Count the folds that `split` gives for the same arguments.

        Parameters
        ----------
        X, y, groups : array-like, optional
            As for `split`. Without them, the answer is ``n_splits``.

        Returns
        -------
        int
        """
        if X is None or groups is None:
            return self.n_splits
        return len(plan_folds(X, y, groups, self.n_splits, self.gap).splits)


def plan_folds(X: Any, y: Any, groups: Any, n_splits: int = 5, gap: int = 1) -> Folds:
    """Work out the folds of `RecordingSplit`, whose arguments these are."""
    if groups is None:
        raise ValueError(
            "groups must name the recording or the machine of each row; got None. If "
            "each class is one recording, pass groups=y."
        )
    check_equal_lengths("X", X)
    check_consistent_length(X, y, groups)
    names, name_of = encode("groups", groups)
    classes, class_of = _strata(y, len(name_of))
    values = _as_numbers(X, len(name_of))
    group_of = merge_duplicates(values, name_of)[name_of]

    # Count each class's groups, duplicates as one. A group may hold several classes.
    pairs = np.unique(group_of * len(classes) + class_of)
    n_groups = np.bincount(pairs % len(classes))
    n_splits = int(n_groups[n_groups > 1].min(initial=n_splits))

    # A class with one group is split in time: list its rows, and the gap that it needs.
    time_series = []
    for label in np.flatnonzero(n_groups == 1):
        in_class = class_of == label
        in_group = group_of == group_of[in_class][0]
        if _share_samples(values, in_class, in_group & ~in_class):
            raise ValueError(
                f"The groups {names[np.unique(name_of[in_group])].tolist()} hold the "
                "same recording under different labels, and it is the only one of "
                f"class {classes[label]!r}. Remove the wrong one."
            )
        longest = np.bincount(name_of[in_class]).argmax()
        rows = np.flatnonzero(in_class & (name_of == longest))
        n_overlapping = count_overlapping(values, rows)
        rows, margin = drop_repeats(values, rows, n_overlapping), gap + n_overlapping
        n_splits = _count_blocks(n_splits, len(rows), margin, classes[label])
        time_series.append((rows, margin))

    in_time_blocks = n_groups[class_of] == 1
    fold_of = np.full(len(class_of), -1)
    if (whole := ~in_time_blocks).any():
        fold_of[whole] = _assign_folds(group_of[whole], class_of[whole], n_splits)
    splits = [
        _build_split(fold, n_splits, fold_of, time_series)
        for fold in range(max(n_splits, fold_of.max() + 1))
    ]
    return Folds(splits, names[group_of], in_time_blocks)


def _assign_folds(group_of: Indices, class_of: Indices, n_splits: int) -> Indices:
    """Give each row a fold, spreading each class's groups evenly over the folds.

    Each class gives its longest group to the first fold, its next to the second, and
    so on, so that the class proportions in training vary little. `StratifiedGroupKFold`
    evens out the folds' sizes instead: the class most tested is then the least
    trained, and labels without information score below chance.
    """
    group_of = np.unique(group_of, return_inverse=True)[1]
    rows = rows_by_group(group_of)
    classes_in = [np.unique(class_of[group_rows]) for group_rows in rows]
    n_groups = np.bincount(np.concatenate(classes_in))
    assigned = np.zeros((n_splits, len(n_groups)), np.intp)
    fold_of = np.empty(len(rows), np.intp)
    for group in sorted(
        range(len(rows)), key=lambda k: (-len(classes_in[k]), -len(rows[k]))
    ):
        classes = classes_in[group]
        # A fold that took every group of a class could not train on it.
        full = (assigned[:, classes] + 1 == n_groups[classes]).any(axis=1)
        if full.all():
            assigned, full = np.pad(assigned, [(0, 1), (0, 0)]), np.append(full, False)
        fold_of[group] = np.where(full, np.inf, assigned[:, classes].sum(1)).argmin()
        assigned[fold_of[group], classes] += 1
    return fold_of[group_of]


def _strata(y: Any, n_rows: int) -> tuple[list[Any], Indices]:
    """Encode the classes; a continuous target, or none, is a single class."""
    target = np.asarray(y)
    if target.shape == (n_rows, 1):
        target = target.ravel()
    if target.ndim != 1 or (
        target.dtype.kind == "f" and (target > np.floor(target)).any()
    ):
        return [None], np.zeros(n_rows, np.intp)
    classes, class_of = encode("y", target)
    return classes.tolist(), class_of


def _as_numbers(X: Any, n_rows: int) -> NDArray[Any]:
    """Return X as numbers to search for duplicates, or else a blank column."""
    values = np.asarray(X)
    if values.ndim > 1 and values.size and values.dtype.kind in "biuf":
        return values
    return np.zeros((n_rows, 1))


def _share_samples(
    X: NDArray[Any], first: NDArray[np.bool_], second: NDArray[np.bool_]
) -> bool:
    """Tell whether two sets of rows hold the same recording."""
    if not second.any():
        return False
    both = first | second
    return not merge_duplicates(X[both], second[both].astype(np.intp)).any()


def _count_blocks(limit: int, n_rows: int, margin: int, label: Any) -> int:
    """Count the blocks of a recording such that each leaves rows to train on."""
    if n_rows < 2 * margin + 2:
        raise TooFewWindowsError(
            f"Class {label!r} has one recording, of {n_rows} distinct windows; "
            f"splitting it in time with a gap of {margin} takes {2 * margin + 2}. "
            "Add a recording, or use shorter windows."
        )
    # The inner blocks lose a margin on both sides; two blocks have no inner one.
    n_blocks = min(limit, n_rows)
    return n_blocks if n_rows - 2 * margin > -(-n_rows // 3) else 2


def _build_split(
    fold: int, n_blocks: int, fold_of: Indices, time_series: list[tuple[Indices, int]]
) -> tuple[Indices, Indices]:
    """Join a fold's whole groups with its block of each class split in time."""
    train, test = (fold_of >= 0) & (fold_of != fold), fold_of == fold
    for rows, margin in time_series:
        start, stop = len(rows) * fold // n_blocks, len(rows) * (fold + 1) // n_blocks
        test[rows[start:stop]] = True
        train[rows[: max(start - margin, 0)]] = train[rows[stop + margin :]] = True
    return np.flatnonzero(train), np.flatnonzero(test)
