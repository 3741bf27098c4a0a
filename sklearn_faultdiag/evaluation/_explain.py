"""Which bands, channels, modes and features a fitted model's answers rest on."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted

from .._core.sampling import draw_seed
from .._core.threads import borrow_blas_threads
from .._core.validation import (
    check_equal_lengths,
    check_integer,
    check_real,
    check_samples,
)
from ._evaluate import _check_rows
from ._explanation import Explanation, Importance
from ._pairs import Pairs
from ._swaps import Breakdown, swap_channels, swap_columns
from ._taps import private_copy


def explain(
    estimator: Any,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    fs: float | None = None,
    channel_names: Sequence[str] | None = None,
    bands: int | ArrayLike = 16,
    max_windows: int = 128,
    max_channels: int = 4,
    params: Mapping[str, ArrayLike] | None = None,
    random_state: Any = 0,
) -> Explanation:
    """Find the frequency bands, channels, modes and features that decide for a model.

    Each window takes one such part from a window of another class. The part counts by
    how far that moves the model's scores towards the other class.

    Parameters
    ----------
    estimator : fitted classifier, regressor or novelty detector
        A pipeline, a search or a `~sklearn_faultdiag.Diagnoser`. It is not changed.
    X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
        Windows of recordings that it was **not** trained on. For a model with none of
        this library's window steps, 2-D input is a table of features unless ``fs`` is
        given.
    y : array-like of shape (n_windows,), optional
        Their classes or targets. A model of one class takes any labels, and explains
        how their novelty differs. Given one label or none, it says where a doubled
        amplitude would raise the novelty most.
    fs : float, optional
        The sampling rate, for bands in hertz. By default that of a step which has one;
        failing that, frequencies are in cycles per sample.
    channel_names : sequence of str, optional
        By default ``x0``, ``x1``, ...
    bands : int or array-like, default=16
        The number of equal bands up to half the sampling rate, or their rising edges.
    max_windows : int, default=128
        The most windows to use, shared among the classes; each gets at least two.
    max_channels : int, default=4
        Only this many channels, the most important, are broken down further.
    params : dict of array-like of shape (n_windows, ...), optional
        Values per window for the model's ``predict``, such as ``shaft_frequency``.
    random_state : int, RandomState or None, default=0
        Seeds the pairing of windows.

    Returns
    -------
    Explanation

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_faultdiag.pipelines import make_kpls_kelm
    >>> X, y = np.random.default_rng(0).normal(size=(80, 2, 1024)), np.arange(80) % 2
    >>> X[y == 1, 1] += np.sin(2 * np.pi * 1100 / 8000 * np.arange(1024))
    >>> model = make_kpls_kelm().fit(X[:40], y[:40])
    >>> found = explain(model, X[40:], y[40:], fs=8000, channel_names=["DE", "FE"])
    >>> found.bands[0].name
    'FE: 1,000 to 1,250 Hz'
    """
    check_is_fitted(estimator)
    model, steps = private_copy(getattr(estimator, "best_estimator_", estimator))
    max_channels = check_integer("max_channels", max_channels, 1)
    check_equal_lengths("X", X)
    data = check_array(X, allow_nd=True, ensure_all_finite=False, input_name="X")
    check_samples("X", data)
    if data.ndim > 3:
        raise ValueError(f"X must have 2 or 3 axes; got shape {data.shape}.")
    values = {name: np.asarray(value) for name, value in (params or {}).items()}
    _check_rows(len(data), y=y, **values)
    fs = _sampling_rate(fs, steps)
    channels = _check_channel_names(channel_names, data.shape)
    is_table = data.ndim == 2 and not (fs or steps or hasattr(model, "window_shape_"))
    edges = [] if is_table else _band_edges(bands, fs or 1.0, data.shape[-1])
    pairs = Pairs(
        model,
        data,
        _labels(y, model, len(data)),
        values,
        like=X,
        max_windows=check_integer("max_windows", max_windows, 2),
        rng=np.random.default_rng(draw_seed(random_state)),
    )

    # BLAS threads would wait on each other over these hundreds of small batches.
    with borrow_blas_threads(), warnings.catch_warnings():
        # The first pass has given the model's warnings, and every other would too.
        warnings.simplefilter("ignore", UserWarning)
        by_channel = _ranked(swap_channels(pairs, channels))
        chosen = [part.name for part in by_channel[:max_channels]] or channels
        breakdown = Breakdown(pairs, channels, chosen, fs)
        by_band = _ranked(breakdown.swap_bands(edges))
        by_mode, by_feature = breakdown.swap_outputs(steps)
        if is_table:
            by_feature = list(swap_columns(pairs, getattr(X, "columns", None)))
    return Explanation(
        bands=by_band,
        channels=by_channel,
        modes=_ranked(by_mode),
        features=_ranked(by_feature),
        fs=fs,
        n_windows=len(pairs.X),
        accuracy=pairs.accuracy,
        is_sensitivity=pairs.donors is None,
    )


def _labels(y: ArrayLike | None, model: Any, n_rows: int) -> Any:
    if y is not None:
        return np.asarray(y)
    if is_regressor(model) or (is_classifier(model) and len(model.classes_) > 1):
        raise ValueError("y must give the class or target of each window; got None.")
    return np.full(n_rows, getattr(model, "classes_", [0])[0])


def _sampling_rate(fs: float | None, steps: list[Any]) -> float | None:
    if fs is not None:
        return check_real("fs", fs)
    # A step's default, 1, says that the rate is not known.
    rates = {float(getattr(step, "fs", None) or 1) for step in steps} - {1}
    return rates.pop() if len(rates) == 1 else None


def _check_channel_names(names: Any, shape: tuple[int, ...]) -> list[str]:
    n_channels = shape[1] if len(shape) == 3 else 1
    if names is None:
        return [f"x{k}" for k in range(n_channels)]
    if np.shape(names) != (n_channels,) or len(set(map(str, names))) < n_channels:
        raise ValueError(
            f"channel_names must be a list of {n_channels} different names; got "
            f"{names!r}."
        )
    return list(map(str, names))


def _band_edges(bands: Any, fs: float, n_times: int) -> list[float]:
    if np.ndim(bands) == 0:
        n_bands = min(check_integer("bands", bands, 1), n_times)
        return np.linspace(0, fs / 2, n_bands + 1).tolist()
    edges = np.asarray(bands, np.float64)
    rises = edges.ndim == 1 and len(edges) > 1 and (np.diff(edges) > 0).all()
    if not (rises and edges[0] >= 0 and edges[-1] <= fs / 2):
        raise ValueError(
            "bands must be a count, or two or more rising edges from 0 to half the "
            f"sampling rate, {fs / 2:g}; got {bands!r}. For edges in hertz, give fs."
        )
    return edges.tolist()


def _ranked(parts: Iterable[Importance]) -> list[Importance]:
    return sorted(parts, key=lambda part: -part.share)
