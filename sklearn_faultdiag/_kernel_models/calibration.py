"""Probabilities as softmax(scores / T + offsets), fitted to held-out scores.

The offsets restore how common each class is, which scores hide if classes are weighted
or one is rare. So class weights have no say here, while sample weights do.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from .._core.validation import FloatArray, Indices
from ..kernels._kernel import Kernel
from .model import KernelModel
from .problem import Samples, Settings
from .solvers import solve
from .solvers.nystroem import rank_in_class
from .streaming import add_batch

N_FOLDS = 5
_MIN_RECURRENCES = 2 * N_FOLDS
# Enough held-out rows to fit a few numbers. Those of five folds or batches are kept.
_ROWS_PER_FOLD = 2048
_MAX_HELD_OUT = N_FOLDS * _ROWS_PER_FOLD
# A wide prior, which keeps the offsets finite where held-out rows hold no error.
_OFFSET_DEVIATION = 5.0


class Calibration(NamedTuple):
    """The fitted map, and the latest held-out rows, from which a stream refits it."""

    inverse_temperature: float
    offsets: FloatArray
    scores: FloatArray
    labels: Indices
    weights: FloatArray


def calibrate(
    kernel: Kernel, samples: Samples, settings: Settings, class_weight: FloatArray
) -> Calibration:
    """Fit the map by cross-validation; on large data, on one fold."""
    folds = _calibration_folds(samples)
    n_folds = 1 if len(folds) > _MAX_HELD_OUT else N_FOLDS
    calibration = _uncalibrated(samples.n_classes)
    for fold in np.intersect1d(folds, range(n_folds)):
        training = samples._replace(weights=samples.weights * (folds != fold))
        model, held = solve(kernel, training, settings), np.flatnonzero(folds == fold)
        calibration = _append(calibration, model, samples.take(held), class_weight)
    return _trim(_refit(calibration))


def add_calibrated_batch(
    model: KernelModel,
    old: Calibration | None,
    batch: Samples,
    settings: Settings,
    class_weight: FloatArray,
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
        calibration = _append(calibration, model, batch.take(held), class_weight)
    return add_batch(model, batch, settings), _trim(_refit(calibration))


def fit_softmax(
    scores: FloatArray, labels: Indices, weights: FloatArray
) -> tuple[float, FloatArray]:
    """Minimise the weighted log-loss of softmax(factor * scores + offsets).

    Half an error is added, by moving a little of each row's label to the best of the
    other classes. Otherwise rows that happen to hold no error would make every later
    prediction certain.
    """
    n_rows = max(len(labels) if weights.mean() < 1 else weights.sum(), 2)
    shares, classes = weights / weights.sum(), np.arange(scores.shape[1])[:, None]
    scores = scores.T - scores.max(axis=1)  # Classes first: sums over them are faster.
    is_own = labels == classes
    is_runner_up = np.where(is_own, -np.inf, scores).argmax(axis=0) == classes
    targets = shares * (is_own + 0.5 / n_rows * is_runner_up) / (1 + 0.5 / n_rows)
    precision = 1 / (n_rows * _OFFSET_DEVIATION**2)
    # Standardised, so that the optimiser's steps suit the scores of any C.
    means = scores @ shares
    scores = np.ascontiguousarray(scores - means[:, None])
    spread = max(np.sqrt(np.square(scores).mean(axis=0) @ shares), 1e-5)
    scores /= spread

    def log_loss(parameters: FloatArray) -> tuple[float, FloatArray]:
        factor, offsets = parameters[0], parameters[1:]
        logits = factor * scores + offsets[:, None]
        logits -= logits.max(axis=0)
        odds = np.exp(logits)
        totals = odds.sum(axis=0)
        errors = odds * (shares / totals) - targets
        loss = (shares * np.log(totals)).sum() - (targets * logits).sum()
        gradient = (errors * scores).sum(), errors.sum(axis=1) + precision * offsets
        return loss + precision * (offsets @ offsets) / 2, np.append(*gradient)

    best = minimize(
        log_loss,
        np.append(1.0, np.zeros(len(means))),
        jac=True,
        bounds=[(1e-4, None)] + [(None, None)] * len(means),
        options={"ftol": 1e-13, "gtol": 1e-8},
    ).x
    return float(best[0] / spread), best[1:] - best[0] / spread * means


def _calibration_folds(samples: Samples) -> Indices:
    """Assign each class's rows to folds; -1 marks rows that cannot be held out.

    Equal rows share a fold, since one would give the other's label away. But a row
    that recurs often and with several labels is no duplicate: it is a value of discrete
    features, which new data will hold too, so every fold gets a share of it.
    """
    X, rows = samples.X, np.flatnonzero(samples.weights)
    # Any fixed projection will do, as long as equal rows get equal keys.
    direction = np.cos(np.arange(1, X.shape[1] + 1) ** 2)
    is_dense = isinstance(X, np.ndarray)
    keys = np.einsum("ij,j->i", X, direction) if is_dense else X @ direction
    rows = rows[np.lexsort((samples.labels[rows], keys[rows]))]
    labels = samples.labels[rows]
    _, first, sizes = np.unique(keys[rows], return_index=True, return_counts=True)
    is_discrete = (sizes >= _MIN_RECURRENCES) & (
        labels[first] != labels[first + sizes - 1]
    )
    starts_group = np.repeat(is_discrete, sizes)
    starts_group[first] = True
    groups = np.cumsum(starts_group) - 1
    group_folds = rank_in_class(labels[starts_group]) % N_FOLDS
    for label in np.unique(labels):
        own = groups[labels == label]
        if np.ptp(group_folds[own]) == 0:  # That fold's model would lack the class.
            group_folds[own] = -1
    folds = np.full(len(samples.y), -1)
    folds[rows] = group_folds[groups]
    return folds


def _uncalibrated(n_classes: int) -> Calibration:
    no_rows = np.empty((0, n_classes)), np.empty(0, np.intp), np.empty(0)
    return Calibration(1.0, np.zeros(n_classes), *no_rows)


def _append(
    old: Calibration, model: KernelModel, held: Samples, class_weight: FloatArray
) -> Calibration:
    """Add held-out rows with the model's scores of them."""
    scores = model.evaluate(held.X, model.columns(), model.class_scores)
    sample_weight = held.weights / class_weight[held.labels]
    return old._replace(
        scores=np.concatenate([old.scores, scores]),
        labels=np.append(old.labels, held.labels),
        weights=np.append(old.weights, sample_weight),
    )


def _trim(calibration: Calibration) -> Calibration:
    """Keep the latest held-out rows of each class, which carry its whole weight.

    The latest rows overall would all be of one class, if the rows are sorted.
    """
    _, _, scores, labels, weights = calibration
    if len(labels) <= _MAX_HELD_OUT:
        return calibration
    ages = rank_in_class(labels[::-1])[::-1]
    kept = np.sort(np.argsort(ages, kind="stable")[:_MAX_HELD_OUT])
    own, totals = labels[kept], np.bincount(labels, weights)
    weights = weights[kept] * totals[own] / np.bincount(own, weights[kept])[own]
    return calibration._replace(scores=scores[kept], labels=own, weights=weights)


def _refit(calibration: Calibration) -> Calibration:
    """Fit the map to the classes that have held-out rows.

    Any other gets the lowest offset: it has one row, or has only just arrived.
    """
    _, _, scores, labels, weights = calibration
    classes, labels = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        return calibration
    factor, fitted = fit_softmax(scores[:, classes], labels, weights)
    offsets = np.full(scores.shape[1], fitted.min())
    offsets[classes] = fitted
    return calibration._replace(inverse_temperature=factor, offsets=offsets)
