"""The baseline that a model must beat: RMS and kurtosis, as any meter shows them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.neighbors import NearestNeighbors

from .._core.parallel import map_rows
from .._core.validation import FloatArray, Indices
from ..signal._moments import even_moments, kurtosis

_BASELINE_NEIGHBOURS = 5
_CHUNK_SAMPLES = 2**16


def predict_baseline(
    windows: NDArray[Any], class_of: Indices, splits: list[tuple[Indices, Indices]]
) -> Indices:
    """Vote among the nearest training windows, in standardised RMS and kurtosis."""
    chunk_rows = max(1, _CHUNK_SAMPLES // windows[0].size)
    features = map_rows(_log_rms_and_kurtosis, windows, chunk_rows=chunk_rows)
    predictions = []
    for train, test in splits:
        spread = features[train].std(axis=0)
        scaled = features / np.where(spread > 1e-9, spread, 1)
        # Use no more neighbours than the smallest class has rows, or it could not win.
        sizes = np.unique(class_of[train], return_counts=True)[1]
        search = NearestNeighbors(n_neighbors=min(_BASELINE_NEIGHBOURS, sizes.min()))
        nearest = search.fit(scaled[train]).kneighbors(scaled[test])[1]
        votes = class_of[train][nearest]
        support = (votes[:, :, np.newaxis] == votes[:, np.newaxis]).sum(axis=2)
        predictions.append(votes[np.arange(len(test)), support.argmax(axis=1)])
    return np.concatenate(predictions)


def _log_rms_and_kurtosis(windows: FloatArray) -> FloatArray:
    second, fourth = even_moments(windows - windows.mean(axis=-1, keepdims=True))
    rms = np.sqrt(np.maximum(second, np.finfo(float).tiny))
    # Only a silent window has a kurtosis below 1.
    features = np.stack([rms, np.maximum(kurtosis(second, fourth), 1)], axis=-1)
    return np.log(features).reshape(len(windows), -1)
