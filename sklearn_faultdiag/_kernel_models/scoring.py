"""scikit-learn's scorers, applied to class scores that are already computed."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import get_scorer

from .._core.validation import FloatArray, Indices
from .calibration import fit_softmax
from .labels import as_decision


def check_scoring(scoring: Any) -> Any:
    """Give the scorer, or None for accuracy, which is computed without one."""
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(
            f"scoring must be one name, a callable or None; got {scoring!r}."
        )
    return None if scoring in (None, "accuracy") else get_scorer(scoring)


def score_estimator(
    scorer: Any, estimator: Any, X: Any, y: NDArray[Any], weights: FloatArray
) -> float:
    """Call a scorer, which need not accept weights unless some differ from 1."""
    if (weights == 1).all():
        return float(scorer(estimator, X, y))
    return float(scorer(estimator, X, y, sample_weight=weights))


def apply_scorer(
    scorer: Any,
    by_split: list[FloatArray],
    tests: list[Indices],
    classes: NDArray[Any],
    labels: Indices,
    weights: FloatArray,
    *,
    pool: bool,
) -> FloatArray:
    """Turn each split's class scores (n_Cs, n_test, n_classes) into one score a C.

    Splits are scored together, as one, if each is a single row, or if ``pool`` is set
    and one of them holds a single class: most scorers are undefined there.
    """
    rows, held = np.concatenate(tests), np.concatenate(by_split, axis=1)
    labels, weights = labels[rows], weights[rows]
    edges = np.cumsum([0] + [len(test) for test in tests])
    totals, is_leave_one_out = (
        np.add.reduceat(weights, edges[:-1]),
        len(rows) == len(tests),
    )
    if scorer is None:
        right = np.add.reduceat(
            (held.argmax(axis=2) == labels) * weights, edges[:-1], axis=1
        )
        if is_leave_one_out:  # Dividing each row by its own weight would cancel it.
            return right[:, totals > 0] / totals[totals > 0].mean()
        return right[:, totals > 0] / totals[totals > 0]
    parts = [slice(*edges[i : i + 2]) for i in np.flatnonzero(totals)]
    if (pool or is_leave_one_out) and any(np.ptp(labels[p]) == 0 for p in parts):
        parts = [slice(None)]
    y, results = classes[labels], []
    for scores in held:
        given = _GivenScores(
            classes, cache(partial(fit_softmax, scores, labels, weights))
        )
        results.append(
            [score_estimator(scorer, given, scores[p], y[p], weights[p]) for p in parts]
        )
    return np.array(results)


class _GivenScores(ClassifierMixin, BaseEstimator):
    """The classifier that a scorer sees: its input rows are already class scores.

    ``calibrate`` is called only if the scorer asks for probabilities.
    """

    def __init__(
        self, classes: NDArray[Any], calibrate: Callable[[], tuple[float, FloatArray]]
    ) -> None:
        self.classes = self.classes_ = classes
        self.calibrate = calibrate

    def fit(self, X: FloatArray, y: Any) -> Self:
        return self

    def decision_function(self, X: FloatArray) -> FloatArray:
        return as_decision(X)

    def predict(self, X: FloatArray) -> NDArray[Any]:
        return self.classes[X.argmax(axis=1)]

    def predict_proba(self, X: FloatArray) -> FloatArray:
        factor, offsets = self.calibrate()
        return softmax(factor * X + offsets, axis=1)
