"""Cross-validation by recording, with a baseline and a confidence interval."""

import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike, NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils import check_array
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed

from .._core.groups import count_confusions, encode, take_table_rows
from .._core.recordings import group_parameters
from .._core.validation import Indices, check_equal_lengths, check_samples
from .._features.per_window import precompute_features
from .._splitting.folds import RecordingSplit, plan_folds
from ._baseline import predict_baseline
from ._result import Evaluation, confidence_interval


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
        of the training rows. A `~sklearn_faultdiag.Diagnoser`'s verdicts are counted
        too, and for that one class is enough.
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
    if len(classes) < 2 and not hasattr(estimator, "diagnose"):
        raise ValueError(
            f"y must hold two classes or more; got {classes.tolist()}. Only a "
            "Diagnoser can be tested on one class, for false alarms."
        )
    by = None if conditions is None else encode("conditions", conditions)
    folds = plan_folds(windows, labels, groups, splitter.n_splits, splitter.gap)

    from tqdm.auto import tqdm

    fit_params = dict.fromkeys(group_parameters(estimator), folds.groups) | params
    table = X if hasattr(X, "columns") else windows
    # With a worker for each fold, computing the features once would save no time.
    if not params and effective_n_jobs(n_jobs) < len(folds.splits):
        estimator, table = precompute_features(estimator, table)
    # A group may be a machine, with a recording of each of several classes.
    names, group_of = encode("groups", folds.groups)
    recordings = group_of * len(classes) + class_of
    results = Parallel(n_jobs)(
        delayed(_fit_predict)(
            clone(estimator), table, labels, recordings, fit_params, split
        )
        for split in tqdm(folds.splits, "Evaluating", unit="fold", disable=not verbose)
    )
    predictions = [labelled for labelled, _ in results]
    judged = [pair for _, some in results for pair in some]
    outcomes = [outcome for _, outcome in judged]
    misjudged = {number // len(classes) for number, kind in judged if kind != "right"}
    baseline = predict_baseline(windows, class_of, folds.splits)

    tested = np.concatenate([test for _, test in folds.splits])
    order = np.argsort(tested)
    tested, predicted = tested[order], np.concatenate(predictions)[order]
    confusion = _confusion_matrix(classes, class_of[tested], predicted)
    right = predicted == labels[tested]
    recall = confusion.diagonal() / confusion.sum(axis=1)
    sizes = np.unique(folds.groups[tested], return_counts=True)[1]
    time_block_classes = classes[np.unique(class_of[folds.in_time_blocks])].tolist()
    evidence = {0: "held-out recordings", len(classes): "time blocks"}
    return Evaluation(
        accuracy=float(right.mean()),
        interval=confidence_interval(float(right.mean()), sizes),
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
        verdicts={kind: outcomes.count(kind) for kind in ("right", "unknown", "wrong")}
        if outcomes
        else {},
        misjudged=names[sorted(misjudged)].tolist(),
    )


def _check_rows(n_rows: int, /, **columns: Any) -> None:
    for name, values in columns.items():
        if values is not None and np.shape(values)[:1] != (n_rows,):
            raise ValueError(
                f"{name} must have a value for each of the {n_rows} windows; got "
                f"shape {np.shape(values)}."
            )


def _fit_predict(
    estimator: Any,
    X: Any,
    y: NDArray[Any],
    recordings: Indices,
    params: dict[str, Any],
    split: tuple[Indices, Indices],
) -> tuple[NDArray[Any], list[tuple[int, str]]]:
    """Give the test windows' labels, and how each recording's verdict came out."""
    train, test = split
    estimator.fit(
        take_table_rows(X, train),
        y[train],
        **{name: values[train] for name, values in params.items()},
    )
    wanted = []
    if get_config()["enable_metadata_routing"]:
        wanted = get_routing_for_object(estimator).consumes("predict", params)
    test_params = {name: params[name][test] for name in wanted}
    tested = take_table_rows(X, test)
    if not hasattr(estimator, "_classify_and_diagnose"):
        return np.asarray(estimator.predict(tested, **test_params)), []
    labels, verdicts = estimator._classify_and_diagnose(
        tested, recordings[test], test_params
    )
    truth = dict(zip(recordings[test].tolist(), y[test].tolist(), strict=True))
    outcomes = []
    for found in verdicts:
        is_right = found.verdict == truth[found.recording]
        outcome = "unknown" if found.reason else "right" if is_right else "wrong"
        outcomes.append((found.recording, outcome))
    return labels, outcomes


def _confusion_matrix(
    classes: NDArray[Any], true: Indices, predicted: NDArray[Any]
) -> Indices:
    if not (known := np.isin(predicted, classes)).all():
        raise ValueError(
            f"estimator must be a classifier of {classes.tolist()}; it predicted "
            f"{predicted[~known].tolist()[0]!r}."
        )
    return count_confusions(true, np.searchsorted(classes, predicted), len(classes))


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
