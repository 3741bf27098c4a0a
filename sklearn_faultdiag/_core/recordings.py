"""The recording of each window, as ``groups`` names it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn import get_config
from sklearn.pipeline import Pipeline
from sklearn.utils import check_consistent_length
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from .groups import encode, rows_by_group
from .validation import Indices


def encode_groups(groups: ArrayLike, n_windows: int) -> tuple[list[Any], Indices]:
    """Give the names of the recordings, sorted, and the number of each window's."""
    names, group_of = encode("groups", groups)
    check_consistent_length(range(n_windows), group_of)
    return names.tolist(), group_of


def split_recordings(groups: ArrayLike | None, n_windows: int) -> dict[Any, Indices]:
    """Give the rows of each recording, in the order in which they first appear."""
    if groups is None:
        return {None: np.arange(n_windows)}
    names, group_of = encode_groups(groups, n_windows)
    pairs = zip(names, rows_by_group(group_of), strict=True)
    return dict(sorted(pairs, key=lambda pair: pair[1][0]))


def group_parameters(estimator: Any) -> list[str]:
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
            for name in group_parameters(inner)
        ]
    splitter = getattr(estimator, "cv", None)  # A search takes them among **params.
    return list(get_routing_for_object(splitter).consumes("split", ["groups"]))
