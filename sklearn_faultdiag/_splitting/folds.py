"""Folds that keep the windows of a recording from vouching for each other."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from .._core.groups import encode, rows_by_group
from .._core.validation import Indices, check_equal_lengths, check_integer
from .duplicates import count_overlapping, drop_repeats, merge_copies


class TooFewWindowsError(ValueError):
    """A class has too little data for any of it to be held out."""


class Folds(NamedTuple):
    """The splits of a data set, and what they are evidence of.

    Attributes
    ----------
    splits : list of (train, test)
        Indices of rows, in rising order. No row is tested twice.
    groups : ndarray of shape (n_rows,)
        The groups, with the copies of a recording under the first of their names.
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
    in order of time, and any copy of it, in its group or another, is left out.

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
    values = _numbers(X, len(name_of))
    source_of = merge_copies(values, name_of)[name_of]

    # A source is a group with its copies. If it is a machine, it has several classes.
    pairs = np.unique(source_of * len(classes) + class_of)
    n_sources = np.bincount(pairs % len(classes))
    n_splits = int(n_sources[n_sources > 1].min(initial=n_splits))

    timelines = []
    for lone in np.flatnonzero(n_sources == 1):
        in_class = class_of == lone
        in_source = source_of == source_of[in_class][0]
        if _share_samples(values, in_class, in_source & ~in_class):
            raise ValueError(
                f"The groups {names[np.unique(name_of[in_source])].tolist()} hold the "
                "same recording under different labels, and it is the only one of "
                f"class {classes[lone]!r}. Remove the wrong one."
            )
        longest_copy = np.bincount(name_of[in_class]).argmax()
        rows = np.flatnonzero(in_class & (name_of == longest_copy))
        n_overlapping = count_overlapping(values, rows)
        rows, margin = drop_repeats(values, rows, n_overlapping), gap + n_overlapping
        n_splits = _most_blocks(n_splits, len(rows), margin, classes[lone])
        timelines.append((rows, margin))

    in_time_blocks = n_sources[class_of] == 1
    fold_of = np.full(len(class_of), -1)
    if (whole := ~in_time_blocks).any():
        fold_of[whole] = _deal(source_of[whole], class_of[whole], n_splits)
    splits = [
        _split(fold, n_splits, fold_of, timelines)
        for fold in range(max(n_splits, fold_of.max() + 1))
    ]
    return Folds(splits, names[source_of], in_time_blocks)


def _deal(source_of: Indices, class_of: Indices, n_splits: int) -> Indices:
    """Give each row a fold, dealing out whole sources evenly within each class.

    Every class is dealt from the first fold on, longest first, so that its share of
    the training rows moves as little as it can. `StratifiedGroupKFold` evens out the
    folds' sizes instead: the class most tested is then the least trained, and labels
    without information score below chance.
    """
    source_of = np.unique(source_of, return_inverse=True)[1]
    rows = rows_by_group(source_of)
    held = [np.unique(class_of[source_rows]) for source_rows in rows]
    n_sources = np.bincount(np.concatenate(held))
    dealt = np.zeros((n_splits, len(n_sources)), np.intp)
    fold_of = np.empty(len(rows), np.intp)
    for source in sorted(
        range(len(rows)), key=lambda k: (-len(held[k]), -len(rows[k]))
    ):
        classes = held[source]
        # A fold that took the last source of a class could not train on it.
        barred = (dealt[:, classes] + 1 == n_sources[classes]).any(axis=1)
        if barred.all():
            dealt, barred = np.pad(dealt, [(0, 1), (0, 0)]), np.append(barred, False)
        fold_of[source] = np.where(barred, np.inf, dealt[:, classes].sum(1)).argmin()
        dealt[fold_of[source], classes] += 1
    return fold_of[source_of]


def _strata(y: Any, n_rows: int) -> tuple[list[Any], Indices]:
    target = np.asarray(y)
    if target.shape == (n_rows, 1):
        target = target.ravel()
    if target.ndim != 1 or (
        target.dtype.kind == "f" and (target > np.floor(target)).any()
    ):
        return [None], np.zeros(n_rows, np.intp)
    classes, class_of = encode("y", target)
    return classes.tolist(), class_of


def _numbers(X: Any, n_rows: int) -> NDArray[Any]:
    """Return X as numbers to search for copies, or else a blank column."""
    values = np.asarray(X)
    if values.ndim > 1 and values.size and values.dtype.kind in "biuf":
        return values
    return np.zeros((n_rows, 1))


def _share_samples(
    X: NDArray[Any], first: NDArray[np.bool_], second: NDArray[np.bool_]
) -> bool:
    if not second.any():
        return False
    both = first | second
    return not merge_copies(X[both], second[both].astype(np.intp)).any()


def _most_blocks(limit: int, n_rows: int, margin: int, label: Any) -> int:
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


def _split(
    fold: int, n_blocks: int, fold_of: Indices, timelines: list[tuple[Indices, int]]
) -> tuple[Indices, Indices]:
    train, test = (fold_of >= 0) & (fold_of != fold), fold_of == fold
    for rows, margin in timelines:
        start, stop = len(rows) * fold // n_blocks, len(rows) * (fold + 1) // n_blocks
        test[rows[start:stop]] = True
        train[rows[: max(start - margin, 0)]] = train[rows[stop + margin :]] = True
    return np.flatnonzero(train), np.flatnonzero(test)
