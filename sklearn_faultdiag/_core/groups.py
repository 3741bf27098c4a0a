"""Labels as numbers, and the rows that share one."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .validation import Indices


def encode(name: str, labels: ArrayLike) -> tuple[NDArray[Any], Indices]:
    """Return the distinct labels, sorted, and each row's index into them."""
    array = np.asarray(labels)
    if array.ndim != 1 or array.size == 0:
        raise ValueError(f"{name} must have shape (n_windows,); got {array.shape}.")
    problem = f"{name} must be all numbers or all strings, with none missing."
    try:
        distinct, codes = np.unique(array, return_inverse=True)
    except TypeError as error:
        raise ValueError(problem) from error
    if (distinct != distinct).any():
        raise ValueError(problem)
    return distinct, codes


def rows_by_group(groups: Indices) -> list[Indices]:
    """List the rows of each of the groups 0, 1, ..., in their order."""
    return np.split(
        np.argsort(groups, kind="stable"), np.bincount(groups).cumsum()[:-1]
    )


def take_table_rows(X: Any, rows: Indices) -> Any:
    """Index an array or a frame by position; brackets would pick a frame's columns."""
    is_frame = hasattr(X, "columns")
    return X.take(rows) if is_frame and hasattr(X, "take") else X[rows]


def count_confusions(true: Indices, predicted: Indices, n_classes: int) -> Indices:
    """Count how often each class (row) was given each class (column)."""
    counts = np.bincount(true * n_classes + predicted, minlength=n_classes**2)
    return counts.reshape(n_classes, n_classes)
