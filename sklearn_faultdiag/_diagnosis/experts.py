"""Experts: one model of the classes for each level of noise."""

from collections.abc import Callable
from typing import Any, TypedDict

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._core.groups import rows_by_group
from .._core.validation import FloatArray, Indices
from .whitening import best_log_density, fit_whitening, whiten

MIN_ROWS_PER_CLASS = 40
_CLASSIFIER_ROWS = 400


class Expert(TypedDict):
    """Gaussian classes with one covariance, and a classifier on their discriminants."""

    origin: FloatArray
    factors: list[FloatArray]  # As `fit_whitening` gives them.
    centres: FloatArray  # The class means, whitened.
    axes: FloatArray  # The span of those means.
    bounds: FloatArray  # The range of the classifier's training rows.
    classifier: Any


def draw_sources(
    class_of: Indices,
    n_rows: int,
    rng: np.random.Generator,
    least_per_class: int = MIN_ROWS_PER_CLASS,
) -> Indices:
    """Pick windows to augment: the classes in turn, evenly spread through each."""
    members = rows_by_group(class_of)
    n_each = max(n_rows // len(members), least_per_class)
    places = [(rng.permutation(n_each) + rng.random()) / n_each for _ in members]
    return np.column_stack(
        [
            rows[(place * len(rows)).astype(np.intp)]
            for rows, place in zip(members, places, strict=True)
        ]
    ).ravel()


def fit_expert(
    features: FloatArray,
    class_of: Indices,
    levels_of: Callable[[slice], FloatArray],
    classes: NDArray[Any],
    classifier: Any,
    n_channels: int,
) -> Expert:
    """Train an expert on rows that take the classes in turn.

    ``levels_of`` gives further columns for the classifier, for a slice of the rows.
    """
    means, factors = fit_whitening(features, class_of, n_channels)
    origin = means.mean(axis=0)
    centres = whiten(means - origin, factors)
    axes = np.linalg.svd(centres, full_matrices=False)[2][: len(means) - 1].T
    # A few coordinates need few rows.
    n_rows = max(_CLASSIFIER_ROWS, MIN_ROWS_PER_CLASS * len(classes))
    rows = slice(max(n_rows, np.unique(class_of, return_index=True)[1].max() + 1))
    blocks = zip(factors, np.array_split(axes, len(factors)), strict=True)
    projection = np.vstack([factor @ block for factor, block in blocks])
    points = np.hstack([(features[rows] - origin) @ projection, levels_of(rows)])
    return Expert(
        origin=origin,
        factors=factors,
        centres=centres,
        axes=axes,
        bounds=np.stack([points.min(axis=0), points.max(axis=0)]),
        classifier=clone(classifier).fit(points, classes[class_of[rows]]),
    )


def ask_experts(
    experts: list[Expert],
    method: str,
    features: FloatArray,
    levels: FloatArray,
    clean_advantage: float,
) -> tuple[NDArray[Any], Indices]:
    """Give the answer of each row's likeliest expert, and which expert that is."""
    densities, points = [], []
    for expert in experts:
        factors = expert["factors"]
        whitened = whiten(features - expert["origin"], factors)
        densities.append(best_log_density(whitened, expert["centres"], factors))
        coordinates = np.hstack([whitened @ expert["axes"], levels])
        # Clip to the training range: beyond it the kernel decays to zero.
        points.append(np.clip(coordinates, *expert["bounds"]))
    densities[0] += clean_advantage * features.shape[1]
    chosen = np.argmax(densities, axis=0)
    answers = [
        getattr(experts[k]["classifier"], method)(points[k][chosen == k])
        for k in np.unique(chosen)
    ]
    order = np.argsort(np.argsort(chosen, kind="stable"))
    return np.concatenate(answers)[order], chosen
