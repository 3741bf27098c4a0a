"""Probabilities by temperature scaling: softmax(scores / T), with T fitted held out."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar

from .._core.validation import FloatArray, Indices
from ..kernels._kernel import Kernel
from .model import KernelModel
from .problem import Samples, Settings
from .solvers import solve
from .streaming import add_batch

N_FOLDS = 5
# Enough held-out rows to fit one number. Those of five folds or batches are kept.
_ROWS_PER_FOLD = 2048
_MAX_HELD_OUT = N_FOLDS * _ROWS_PER_FOLD


class Calibration(NamedTuple):
    """The fitted 1 / T, and the latest held-out rows, from which a stream refits it."""

    inverse_temperature: float
    scores: FloatArray
    labels: Indices
    weights: FloatArray


def calibrate(kernel: Kernel, samples: Samples, settings: Settings) -> Calibration:
    """Fit the temperature by cross-validation; on large data, on one fold."""
    folds = _calibration_folds(samples)
    n_folds = 1 if len(folds) > _MAX_HELD_OUT else N_FOLDS
    calibration = _uncalibrated(samples.n_classes)
    for fold in np.intersect1d(folds, range(n_folds)):
        training = samples._replace(weights=samples.weights * (folds != fold))
        model, held = solve(kernel, training, settings), np.flatnonzero(folds == fold)
        calibration = _append(calibration, model, samples, held)
    return _refit(calibration, samples.present())


def add_calibrated_batch(
    model: KernelModel, old: Calibration | None, batch: Samples, settings: Settings
) -> tuple[KernelModel, Calibration]:
    """Do as `add_batch`, but first score the batch, which is held out until then."""
    batch = batch.without_zero_weights()
    if not len(model.solution.support):  # No model yet: hold out a fifth of the batch.
        is_held = np.arange(len(batch.y)) % N_FOLDS == 0
        model = add_batch(model, batch.take(np.flatnonzero(~is_held)), settings)
        batch = batch.take(np.flatnonzero(is_held))
    calibration = old or _uncalibrated(batch.n_classes)
    held = np.flatnonzero(model.present[batch.labels])[-_ROWS_PER_FOLD:]
    if len(held):
        calibration = _append(calibration, model, batch, held)
    return add_batch(model, batch, settings), _refit(calibration, model.present)


def fit_inverse_temperature(
    scores: FloatArray, labels: Indices, weights: FloatArray
) -> float:
    """Minimise the weighted log-loss of softmax(factor * scores) over the factor.

    Half an error is added, by moving a little of each row's label to the best of the
    other classes. Otherwise rows that happen to hold no error would make every later
    prediction certain.
    """
    is_own = labels[:, None] == np.arange(scores.shape[1])
    scores = scores - scores.max(axis=1, keepdims=True)
    best_other = np.where(is_own, -np.inf, scores).max(axis=1)
    smoothing = 0.5 / max(len(labels) if weights.mean() < 1 else weights.sum(), 2)
    shares = weights / weights.sum()
    target_score = shares @ (scores[is_own] + smoothing * best_other) / (1 + smoothing)

    def log_loss(log_factor: float) -> float:
        factor = np.exp(log_factor)
        log_sums = np.log(np.exp(factor * scores).sum(axis=1))
        return (shares * log_sums).sum() - factor * target_score

    best = minimize_scalar(log_loss, bounds=(-10, 10), options={"xatol": 1e-10})
    return float(np.exp(best.x))


def _calibration_folds(samples: Samples) -> Indices:
    """Assign each class's rows to folds; -1 marks rows that cannot be held out.

    Equal rows share a fold, since one would give the other's label away.
    """
    X, labels, is_weighted = samples.X, samples.labels, samples.weights > 0
    # Any fixed projection will do, as long as equal rows get equal keys.
    direction = np.cos(np.arange(1, X.shape[1] + 1) ** 2)
    is_dense = isinstance(X, np.ndarray)
    keys = np.einsum("ij,j->i", X, direction) if is_dense else X @ direction
    folds = np.full(len(labels), -1)
    for label in np.unique(labels[is_weighted]):
        rows = np.flatnonzero((labels == label) & is_weighted)
        ranks = np.unique(keys[rows], return_inverse=True)[1]
        if ranks.any():
            folds[rows] = ranks % N_FOLDS
    return folds


def _uncalibrated(n_classes: int) -> Calibration:
    return Calibration(1.0, np.empty((0, n_classes)), np.empty(0, np.intp), np.empty(0))


def _append(
    old: Calibration, model: KernelModel, samples: Samples, rows: Indices
) -> Calibration:
    """Add held-out rows with the model's scores of them, dropping the oldest."""
    scores = model.evaluate(samples.X[rows], model.columns(), model.class_scores)
    return old._replace(
        scores=np.concatenate([old.scores, scores])[-_MAX_HELD_OUT:],
        labels=np.append(old.labels, samples.labels[rows])[-_MAX_HELD_OUT:],
        weights=np.append(old.weights, samples.weights[rows])[-_MAX_HELD_OUT:],
    )


def _refit(calibration: Calibration, present: NDArray[np.bool_]) -> Calibration:
    """Fit the temperature to the held-out scores of the classes that are present."""
    _, scores, labels, weights = calibration
    if not len(labels) or np.count_nonzero(present) < 2:
        return calibration
    labels = (np.cumsum(present) - 1)[labels]
    factor = fit_inverse_temperature(scores[:, present], labels, weights)
    return calibration._replace(inverse_temperature=factor)
