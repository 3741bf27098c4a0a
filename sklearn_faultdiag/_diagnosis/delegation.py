"""How a `Diagnoser` works with whatever classifier it wraps."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import clone
from sklearn.utils.metadata_routing import process_routing

from .._core.groups import take_table_rows
from .._core.recordings import group_parameters
from .._core.validation import FloatArray, Indices
from .._features.per_window import PerWindow, precompute_features
from .._features.profile import SpectralProfile
from ..signal._indicators.profile import PARTS, ProfileSettings, spectral_profile
from .augmented import AugmentedClassifier
from .blended import BlendedClassifier
from .held_out import confusion_shares, plan_held_out

_N_SPLITS = 3


def route(
    diagnoser: Any, method: str, params: dict[str, Any], *, strict: bool = True
) -> dict[str, Any]:
    """Give the metadata that a method of the wrapped classifier takes.

    Without scikit-learn's routing, that is all of it. Unless ``strict``, the metadata
    were meant for another method, and only what is requested is passed on.
    """
    if not (params and get_config()["enable_metadata_routing"]):
        return dict(params) if strict else {}
    if strict:
        return dict(process_routing(diagnoser, method, **params).estimator[method])
    routed = diagnoser.get_metadata_routing().route_params(caller=method, params=params)
    return dict(routed.estimator[method])


def take_rows(params: dict[str, Any], rows: Any, n_rows: int) -> dict[str, Any]:
    """Cut down the metadata that have a value for each window."""
    return {
        name: np.asarray(value)[rows] if np.shape(value)[:1] == (n_rows,) else value
        for name, value in params.items()
    }


def shared_profile(estimator: Any) -> Callable[..., FloatArray] | None:
    """Give the classifier's features as a function of spectra, if they are one."""
    if not isinstance(estimator, AugmentedClassifier):
        return None
    if getattr(estimator, "weights_", [1])[0] == 0:  # The blend does not use them.
        return None
    step = getattr(estimator, "features_", estimator.features)
    if isinstance(step, PerWindow):
        step = getattr(step, "transformer_", step.transformer)
    if type(step) is not SpectralProfile or not set(step.parts) <= set(PARTS):
        return None
    settings = getattr(step, "settings_", ProfileSettings())
    parts = dict.fromkeys(step.parts)
    return (
        functools.partial(spectral_profile, parts=parts, settings=settings)
        if parts
        else None
    )


def fit_and_hold_out(
    estimator: Any,
    windows: NDArray[Any],
    labels: NDArray[Any],
    group_of: Indices | None,
    fit_params: dict[str, Any],
    predict_params: dict[str, Any],
) -> FloatArray | None:
    """Fit a classifier, and give its confusion on held-out recordings, if any."""
    if group_of is not None:
        fit_params = fit_params | dict.fromkeys(group_parameters(estimator), group_of)
    estimator.fit(windows, labels, **fit_params)
    if group_of is None or isinstance(estimator, BlendedClassifier):
        return getattr(estimator, "held_out_confusion_", None)
    # A classifier that needs many rows may refuse a fold. Then nothing is known.
    with contextlib.suppress(ValueError):
        return _hold_out(
            estimator, np.asarray(windows), labels, group_of, fit_params, predict_params
        )
    return None


def _hold_out(
    estimator: Any,
    windows: NDArray[Any],
    labels: NDArray[Any],
    group_of: Indices,
    fit_params: dict[str, Any],
    predict_params: dict[str, Any],
) -> FloatArray | None:
    classes, class_of = np.unique(labels, return_inverse=True)
    folds = plan_held_out(windows, class_of, group_of, _N_SPLITS)
    if folds is None or folds.in_time_blocks.all():
        return None
    rows = folds.rows
    X = windows[rows]
    if not fit_params:
        estimator, X = precompute_features(estimator, X)
    predicted = []
    for train, test in folds.splits:
        fitted = clone(estimator).fit(
            take_table_rows(X, train),
            labels[rows[train]],
            **take_rows(fit_params, rows[train], len(labels)),
        )
        test_params = take_rows(predict_params, rows[test], len(labels))
        predicted.append(fitted.predict(take_table_rows(X, test), **test_params))
    found = np.searchsorted(classes, np.concatenate(predicted))
    return confusion_shares(class_of[folds.tested], found, len(classes))
