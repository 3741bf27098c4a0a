"""Cross-validation by recording, with a baseline and a confidence interval."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial import KDTree
from scipy.special import betaincinv
from sklearn import get_config
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import check_array
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import has_fit_parameter

from .._core.groups import encode
from .._core.parallel import map_rows
from .._core.validation import FloatArray, Indices, check_equal_lengths, check_samples
from .._splitting.folds import RecordingSplit, plan_folds
from ._result import Evaluation

_BASELINE_NEIGHBOURS = 5
_CHUNK_SAMPLES = 2**16


def evaluate(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike,
    groups: ArrayLike,
    *,
    conditions: ArrayLike | None = None,
    n_splits: int = 5,
    gap: int = 1,
    params: Mapping[str, ArrayLike] | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Evaluation:
    """Test a classifier on recordings that it was not trained on.

    Parameters
    ----------
    estimator : classifier
        It is cloned for each fold of :class:`RecordingSplit`. If its ``fit``, a
        step of its pipeline or its search's splitter takes ``groups``, it gets those
        of the training rows.
    X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
        The windows, in order of time within each recording. Features will do, but
        the baseline then means nothing.
    y : array-like of shape (n_windows,)
        The classes.
    groups : array-like of shape (n_windows,)
        What to hold out: the recording of each window or, for a stricter test, its
        machine, load or speed.
    conditions : array-like of shape (n_windows,), optional
        A load, speed or site by which to break the accuracy down. It does not
        change the folds.
    n_splits, gap : int
        As for :class:`RecordingSplit`.
    params : dict of array-like of shape (n_windows,), optional
        Values per window, such as ``shaft_frequency``. They go to ``fit`` and,
        where metadata routing asks for them, to ``predict``.
    n_jobs : int, optional
        Number of folds to run at once.
    verbose : int
        If true, show a progress bar on standard error.

    Returns
    -------
    Evaluation

    Examples
    --------
    >>> from sklearn.dummy import DummyClassifier
    >>> from sklearn_faultdiag.datasets import make_pump
    >>> from sklearn_faultdiag.evaluation import evaluate
    >>> pumps = make_pump(n_windows=2)
    >>> result = evaluate(DummyClassifier(), pumps.data, pumps.target, pumps.groups)
    >>> result.accuracy, result.evidence, result.n_recordings
    (0.25, 'held-out recordings', 8)
    """
    splitter = RecordingSplit(n_splits, gap=gap)
    check_equal_lengths("X", X)
    windows = check_array(X, allow_nd=True, ensure_all_finite=False, input_name="X")
    check_samples("X", windows)
    params = {name: np.asarray(values) for name, values in (params or {}).items()}
    _check_rows(len(windows), y=y, groups=groups, conditions=conditions, **params)
    labels = np.asarray(y)
    classes, class_of = encode("y", labels)
    check_classification_targets(labels)
    if len(classes) < 2:
        raise ValueError(f"y must hold two classes or more; got {classes.tolist()}.")
    by = None if conditions is None else encode("conditions", conditions)
    folds = plan_folds(windows, labels, groups, splitter.n_splits, splitter.gap)

    from tqdm.auto import tqdm

    fit_params = dict.fromkeys(_group_parameters(estimator), folds.groups) | params
    table = X if hasattr(X, "columns") else windows
    predictions = Parallel(n_jobs)(
        delayed(_fit_predict)(clone(estimator), table, labels, fit_params, train, test)
        for train, test in tqdm(
            folds.splits, "Evaluating", unit="fold", disable=not verbose
        )
    )
    baseline = _predict_baseline(windows, class_of, folds.splits)

    tested = np.concatenate([test for _, test in folds.splits])
    order = np.argsort(tested)
    tested, predicted = tested[order], np.concatenate(predictions)[order]
    confusion = _count_confusions(classes, class_of[tested], predicted)
    right = predicted == labels[tested]
    recall = confusion.diagonal() / confusion.sum(axis=1)
    sizes = np.unique(folds.groups[tested], return_counts=True)[1]
    time_block_classes = classes[np.unique(class_of[folds.in_time_blocks])].tolist()
    evidence = {0: "held-out recordings", len(classes): "time blocks"}
    return Evaluation(
        accuracy=float(right.mean()),
        interval=_confidence_interval(float(right.mean()), sizes),
        baseline_accuracy=float(np.mean(baseline[order] == class_of[tested])),
        chance=float(confusion.sum(axis=1).max() / len(tested)),
        recall=dict(zip(classes.tolist(), recall.tolist(), strict=True)),
        classes=classes,
        confusion_matrix=confusion,
        by_condition={}
        if by is None
        else _accuracy_by_condition(by[0], by[1][tested], right),
        evidence=evidence.get(len(time_block_classes), "mixed"),
        time_block_classes=time_block_classes,
        duplicates=_list_duplicates(np.asarray(groups), folds.groups),
        n_recordings=len(sizes),
        n_splits=len(folds.splits),
        tested=tested,
        predictions=predicted,
    )


def _check_rows(n_rows: int, /, **columns: Any) -> None:
    for name, values in columns.items():
        if values is not None and np.shape(values)[:1] != (n_rows,):
            raise ValueError(
                f"{name} must have a value for each of the {n_rows} windows; got "
                f"shape {np.shape(values)}."
            )


def _group_parameters(estimator: Any) -> list[str]:
    """Name the keywords of ``fit`` through which an estimator takes groups."""
    if has_fit_parameter(estimator, "groups"):
        return ["groups"]
    if get_config()["enable_metadata_routing"]:
        return list(get_routing_for_object(estimator).consumes("fit", ["groups"]))
    if isinstance(estimator, Pipeline):
        return [
            f"{step}__{name}"
            for step, inner in estimator.steps
            if hasattr(inner, "fit")
            for name in _group_parameters(inner)
        ]
    splitter = getattr(estimator, "cv", None)  # A search takes them among **params.
    return list(get_routing_for_object(splitter).consumes("split", ["groups"]))


def _fit_predict(
    estimator: Any,
    X: Any,
    y: NDArray[Any],
    params: dict[str, Any],
    train: Indices,
    test: Indices,
) -> NDArray[Any]:
    estimator.fit(
        _take_rows(X, train),
        y[train],
        **{name: values[train] for name, values in params.items()},
    )
    wanted = []
    if get_config()["enable_metadata_routing"]:
        wanted = get_routing_for_object(estimator).consumes("predict", params)
    test_params = {name: params[name][test] for name in wanted}
    return np.asarray(estimator.predict(_take_rows(X, test), **test_params))


def _take_rows(X: Any, rows: Indices) -> Any:
    """Index an array or a frame by position; brackets would pick a frame's columns."""
    is_frame = hasattr(X, "columns")
    return X.take(rows) if is_frame and hasattr(X, "take") else X[rows]


def _predict_baseline(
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
        ranks = np.arange(1, min(_BASELINE_NEIGHBOURS, sizes.min()) + 1)
        votes = class_of[train][KDTree(scaled[train]).query(scaled[test], ranks)[1]]
        support = (votes[:, :, np.newaxis] == votes[:, np.newaxis]).sum(axis=2)
        predictions.append(votes[np.arange(len(test)), support.argmax(axis=1)])
    return np.concatenate(predictions)


def _log_rms_and_kurtosis(windows: FloatArray) -> FloatArray:
    # Imported late: it loads numba, which `RecordingSplit` does not need.
    from ..signal._moments import even_moments, kurtosis

    second, fourth = even_moments(windows - windows.mean(axis=-1, keepdims=True))
    rms = np.sqrt(np.maximum(second, np.finfo(float).tiny))
    # Only a silent window has a kurtosis below 1.
    features = np.stack([rms, np.maximum(kurtosis(second, fourth), 1)], axis=-1)
    return np.log(features).reshape(len(windows), -1)


def _count_confusions(
    classes: NDArray[Any], true: Indices, predicted: NDArray[Any]
) -> Indices:
    if not (known := np.isin(predicted, classes)).all():
        raise ValueError(
            f"estimator must be a classifier of {classes.tolist()}; it predicted "
            f"{predicted[~known].tolist()[0]!r}."
        )
    pairs = true * len(classes) + np.searchsorted(classes, predicted)
    return np.bincount(pairs, minlength=len(classes) ** 2).reshape(len(classes), -1)


def _confidence_interval(accuracy: float, sizes: Indices) -> tuple[float, float]:
    """Give Clopper and Pearson's 95% interval, with a recording as one trial.

    That is the worst case, in which a recording's windows are all right or all
    wrong. Unlike a bootstrap it does not shrink to a point when all are right.
    """
    n_trials = sizes.sum() ** 2 / np.sum(sizes**2)  # Kish's effective sample size.
    right, wrong = accuracy * n_trials, (1 - accuracy) * n_trials
    return (
        float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0,
        float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0,
    )


def _accuracy_by_condition(
    keys: NDArray[Any], key_of: Indices, right: NDArray[np.bool_]
) -> dict[Any, float]:
    counts = np.bincount(key_of)
    present = np.flatnonzero(counts)
    shares = np.bincount(key_of, right)[present] / counts[present]
    means = dict(zip(keys[present].tolist(), shares.tolist(), strict=True))
    if keys.dtype.kind != "U":
        return means
    # Natural order: "800 rpm" comes before "1000 rpm".
    order = sorted(means, key=lambda k: re.sub(r"\d+", lambda n: n[0].zfill(20), k))
    return {key: means[key] for key in order}


def _list_duplicates(names: NDArray[Any], merged: NDArray[Any]) -> list[list[Any]]:
    originals = np.unique(merged[names != merged])
    return [np.unique(names[merged == name]).tolist() for name in originals]
