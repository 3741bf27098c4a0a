"""The level as evidence of last resort, for classes that nothing else tells apart.

A level changes with speed, mounting and the gain of an amplifier, so it is not trusted
while there is a choice. But some grades of one fault differ in little else.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances

from .._core.groups import rows_by_group
from .._core.validation import FloatArray, Indices
from ..signal._sums import NEGLIGIBLE_POWER
from .whitening import fit_whitening, whiten

_CONFUSABLE = 0.25  # The share of mistakes between two classes; a guess makes 0.5.
# However steady a level was in training, it may move by this much on another day.
_DRIFT_DB = 1.5
_LEAST_SEPARATION = 1.8  # In deviations, drift included: at least 2.7 dB.


def measure_levels(windows: NDArray[Any]) -> FloatArray:
    """Give the decibels of each channel, then each over the mean of the channels."""
    signals = windows.reshape(len(windows), -1, windows.shape[-1])
    levels = 10 * np.log10(signals.var(axis=-1, dtype=np.float64) + NEGLIGIBLE_POWER)
    return np.hstack([levels, levels - levels.mean(axis=1, keepdims=True)])


def find_confusable(
    features: FloatArray, class_of: Indices, sources: Indices, n_channels: int
) -> NDArray[np.bool_]:
    """Mark the pairs of classes whose features overlap.

    Among hundreds of features, chance alone sets two classes apart. So they are
    modelled on the copies of their early ``sources``, and tested on the late ones.
    """
    halves = [
        np.array_split(rows[np.argsort(sources[rows], kind="stable")], 2)
        for rows in rows_by_group(class_of)
    ]
    early = np.concatenate([first for first, _ in halves])
    means, factors = fit_whitening(features[early], class_of[early], n_channels)
    centres = whiten(means, factors)
    mistaken = np.empty((len(means), len(means)))
    for k, (_, late) in enumerate(halves):
        distances = euclidean_distances(whiten(features[late], factors), centres)
        mistaken[k] = np.mean(distances <= distances[:, [k]], axis=0)
    return (mistaken + mistaken.T) / 2 > _CONFUSABLE


def weigh_levels(
    levels: FloatArray, class_of: Indices, confusable: NDArray[np.bool_]
) -> FloatArray:
    """Give one over each level's deviation if it parts a confusable pair, else 0."""
    means = np.stack([levels[rows].mean(axis=0) for rows in rows_by_group(class_of)])
    deviations = np.hypot((levels - means[class_of]).std(axis=0), _DRIFT_DB)
    first, second = np.nonzero(confusable)
    separates = np.abs(means[first] - means[second]) > _LEAST_SEPARATION * deviations
    return separates.any(axis=0) / deviations
