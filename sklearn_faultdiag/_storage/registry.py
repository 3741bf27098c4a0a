"""What a model file may hold. Loading builds nothing else, and runs no code from it.

An estimator of this library lists the fitted attributes that a file holds in its class
attribute ``_stored``. They are all that its predictions depend on, tuned constants
included. Loading calls its constructor and then its ``__setstate__``.
"""

import functools
from importlib import import_module
from typing import Any

from sklearn.base import BaseEstimator

import sklearn_faultdiag

from .format1.diagnoser import Format1Diagnoser
from .stored import Stored, map_stored

# scikit-learn's estimators keep all their fitted attributes.
SKLEARN_MODULES = {
    "Pipeline": "sklearn.pipeline",
    "FeatureUnion": "sklearn.pipeline",
    "StandardScaler": "sklearn.preprocessing",
    "MinMaxScaler": "sklearn.preprocessing",
    "RobustScaler": "sklearn.preprocessing",
    "Normalizer": "sklearn.preprocessing",
    "PCA": "sklearn.decomposition",
    "SelectKBest": "sklearn.feature_selection",
    "VarianceThreshold": "sklearn.feature_selection",
}
# Each of these packages lists, as RECORDS, the named tuples in its estimators' state.
_RECORD_PACKAGES = ("_diagnosis", "_features", "_kernel_models", "_monitoring")
# These belong to the machine that trained. A file must not choose where we write.
_MACHINE_PARAMETERS = ("memory", "n_jobs", "verbose")
# No file holds these. SelectKBest's function is code, and only `fit` calls it.
LOCAL_PARAMETERS = (*_MACHINE_PARAMETERS, "score_func")
# What scikit-learn's own validation and `set_output` record on any estimator.
_COMMON_ATTRIBUTES = ("n_features_in_", "feature_names_in_", "_sklearn_output_config")


def estimator_class(name: str) -> Any:
    """Give the class of an estimator that a file may hold, or None."""
    if name in SKLEARN_MODULES:
        return getattr(import_module(SKLEARN_MODULES[name]), name)
    if name == Format1Diagnoser.__name__:
        return Format1Diagnoser
    found = getattr(sklearn_faultdiag, name, None)
    is_estimator = isinstance(found, type) and issubclass(found, BaseEstimator)
    return found if is_estimator else None


@functools.cache
def record_classes() -> dict[str, Any]:
    """Give the named tuples that a file may hold, by name."""
    packages = (import_module(f"sklearn_faultdiag.{name}") for name in _RECORD_PACKAGES)
    return {
        record.__name__: record
        for package in packages
        for record in getattr(package, "RECORDS", ())
    }


def stored_state(estimator: Any) -> dict[str, Any]:
    """Give the fitted attributes that a file holds of an estimator."""
    state = estimator.__getstate__()
    if hasattr(estimator, "_stored"):
        kept = {*estimator._stored, *_COMMON_ATTRIBUTES}
    else:
        kept = state.keys() - {*estimator.get_params(deep=False), "_sklearn_version"}
    function = state.get("score_func")
    if function and function is not type(estimator)().score_func:
        # Its name takes its place, so a new fit fails instead of using the default.
        if callable(function):
            state = state | {"score_func": getattr(function, "__name__", "unnamed")}
        kept.add("score_func")
    return {name: value for name, value in state.items() if name in kept}


def check_allowed(content: Any) -> None:
    """Refuse decoded content that names a class or an attribute that no file may."""
    map_stored(_check_estimator, content)


def _check_estimator(stored: Stored) -> None:
    if (cls := estimator_class(stored.name)) is None:
        raise ValueError(f"it names {stored.name!r}, which is not an allowed estimator")
    if set(_MACHINE_PARAMETERS) & {*stored.parameters, *stored.state}:
        raise ValueError(f"it sets one of {_MACHINE_PARAMETERS}")
    cls(**stored.parameters)
    declared = getattr(cls, "_stored", stored.state)
    if others := stored.state.keys() - {*declared, *_COMMON_ATTRIBUTES}:
        raise ValueError(f"a {stored.name} does not store {sorted(others)}")
