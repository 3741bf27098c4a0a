"""Class labels, their weights, and the forms in which class scores are reported."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from .._core.memory import check_memory
from .._core.validation import FloatArray, Indices, check_option
from .validation import check_weights


def encode_labels(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Give the sorted classes, of which there must be two, and each row's number."""
    check_classification_targets(y)
    classes, labels = np.unique(y, return_inverse=True)
    if len(classes) < 2:
        raise ValueError(
            f"y must hold at least two classes; got one class, {classes[0]}."
        )
    check_memory(
        8 * len(classes) * (2.0 * len(y) + 50 * len(classes)),
        f"A model of {len(classes):,} classes on {len(y):,} rows",
        "If y is a quantity, use WaveletKELMRegressor.",
    )
    return classes, labels


def weigh_classes(
    class_weight: Any, classes: NDArray[Any], labels: Indices, sample_weight: Any
) -> tuple[FloatArray, FloatArray]:
    """Give the weight of each class, and the final weight of each row."""
    weights, of_class = check_weights(sample_weight, len(labels)), np.ones(len(classes))
    if isinstance(class_weight, dict):
        of_class = compute_class_weight(class_weight, classes=classes, y=classes)
        if not (np.isfinite(of_class) & (of_class >= 0)).all():
            raise ValueError(
                f"class_weight must be finite and not negative; got {class_weight}."
            )
    elif class_weight is not None:
        check_option(
            "class_weight, unless a dict or None,", class_weight, ("balanced",)
        )
        totals = np.bincount(labels, weights, len(classes))
        if (present := totals > 0).any():
            of_class[present] = totals[present].mean() / totals[present]
    return of_class, weights * of_class[labels]


def keep_argmax(values: FloatArray, winners: Indices) -> FloatArray:
    """Keep each row's winner the largest value, where rounding has tied it."""
    rows = np.flatnonzero(values.argmax(axis=1) != winners)
    values[rows, winners[rows]] = np.nextafter(values[rows].max(axis=1), np.inf)
    return values


def as_decision(scores: FloatArray) -> FloatArray:
    """Give class scores the shape of scikit-learn's ``decision_function``."""
    return (scores[:, 1] - scores[:, 0]) / 2 if scores.shape[1] == 2 else scores
