"""The members of a blend: features scaled by relevance, a reducer, a classifier."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._core.groups import rows_by_group
from .._core.validation import FloatArray, Indices

# The weight, squared, that is left to a feature whose class means are all equal.
_LEAST_RELEVANCE = 0.05
# A weight grows as exp(_SHARPNESS * accuracy): five points of accuracy double it.
_SHARPNESS = 15
# A smaller share of the best weight hardly ever changes a class.
_LEAST_WEIGHT = 0.1


class Member(NamedTuple):
    """A member's steps, and the scaling of its features. ``reducer`` may be None."""

    features: Any
    reducer: Any
    classifier: Any
    mean: FloatArray | float = 0.0
    scale: FloatArray | float = 1.0


def fit_member(
    member: Member, features: FloatArray, class_of: Indices, classes: NDArray[Any]
) -> Member:
    """Train a copy of a member on its features, of shape (n_rows, n_features)."""
    mean, spread = features.mean(axis=0), features.std(axis=0)
    # A column that differs only by rounding must not be blown up.
    varies = spread > 1e-9 * np.abs(mean)
    standard = (features - mean) / np.where(varies, spread, np.inf)
    # Among a hundred features, many are noise. Each counts by its correlation ratio.
    explained = sum(
        len(rows) * standard[rows].mean(axis=0) ** 2 for rows in rows_by_group(class_of)
    ) / len(features)
    scale = np.sqrt(explained + _LEAST_RELEVANCE) / np.where(varies, spread, np.inf)
    points, labels = (features - mean) * scale, classes[class_of]
    reducer = None
    if member.reducer is not None and varies.any():
        reducer = clone(member.reducer)
        points = np.asarray(reducer.fit_transform(points, labels))
    classifier = clone(member.classifier).fit(points, labels)
    return Member(member.features, reducer, classifier, mean, scale)


def ask_member(member: Member, method: str, features: FloatArray) -> NDArray[Any]:
    """Call a method of a member's classifier."""
    # So far out a kernel is zero anyway, and a larger value could overflow in it.
    points = np.clip((features - member.mean) * member.scale, -1e6, 1e6)
    if member.reducer is not None:
        points = np.asarray(member.reducer.transform(points))
    return getattr(member.classifier, method)(points)


def weigh_models(accuracies: FloatArray) -> FloatArray:
    """Turn held-out accuracies into weights that sum to 1."""
    weights = np.exp(_SHARPNESS * (accuracies - accuracies.max()))
    weights[weights < _LEAST_WEIGHT] = 0
    return weights / weights.sum()
