"""What every transformer of raw windows shares: validation, chunks and names."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .parallel import map_rows
from .validation import (
    FloatArray,
    check_equal_lengths,
    check_samples,
    check_workers,
)


def validate_windows(estimator: Any, X: ArrayLike, *, reset: bool) -> NDArray[Any]:
    """Check a batch of windows, and record or compare ``window_shape_``.

    The dtype is left alone, so that a memory-mapped batch is not copied.

    Returns
    -------
    ndarray of shape (n_windows, n_signals, n_times)
    """
    if not (reset or hasattr(estimator, "window_shape_")):
        check_is_fitted(estimator, "window_shape_")
    # scikit-learn's checks take longer than the features of one window.
    if (
        not reset
        and type(X) is np.ndarray
        and X.dtype.kind in "fiu"
        and X.shape[1:] == estimator.window_shape_
        and not hasattr(estimator, "feature_names_in_")
    ):
        windows = X
    else:
        check_equal_lengths("X", X)
        windows = validate_data(
            estimator, X, reset=reset, allow_nd=True, ensure_all_finite=False
        )
    if windows.ndim > 3 or windows.size == 0:
        raise ValueError(
            "X must have shape (n_windows, n_times) or (n_windows, n_channels, "
            f"n_times) and not be empty; got {windows.shape}."
        )
    if windows.dtype.kind == "O":  # A list that holds None, for one.
        windows = windows.astype(np.float64)
    if reset:
        check_workers(
            getattr(estimator, "n_jobs", None), getattr(estimator, "verbose", 0)
        )
        estimator.window_shape_ = windows.shape[1:]
    elif windows.shape[1:] != estimator.window_shape_:
        raise ValueError(
            f"X has windows of shape {windows.shape[1:]}, but "
            f"{type(estimator).__name__} was fitted on {estimator.window_shape_}."
        )
    check_samples("X", windows)
    return windows.reshape(len(windows), -1, windows.shape[-1])


class WindowTransformer(TransformerMixin, BaseEstimator, ABC):
    """A transformer whose output for a window depends on that window alone.

    A subclass has the parameters ``n_jobs`` and ``verbose``, and supplies
    `_prepare`, `_compute` and `_names`.
    """

    n_jobs: int | None
    verbose: int
    window_shape_: tuple[int, ...]
    _gives_table: ClassVar[bool] = True

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # scikit-learn's opt-out of frame output is not inherited by itself.
        if not cls._gives_table:
            kwargs["auto_wrap_output_keys"] = None
        super().__init_subclass__(**kwargs)

    @abstractmethod
    def _prepare(self, n_times: int) -> None:
        """Check the parameters, and settle whatever follows from the length."""

    @abstractmethod
    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        """Map signals (n_signals, n_times) to outputs (n_signals, n_outputs, ...)."""

    @abstractmethod
    def _names(self) -> list[str]:
        """Name the outputs of one signal."""

    def _chunk_samples(self) -> int:
        """Give the input samples in one parallel task: some milliseconds of work."""
        return 2**18

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Check the parameters and record the shape of a window.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_signals, n_times)
            The windows. Nothing is learnt from their values.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        self._prepare(validate_windows(self, X, reset=True).shape[-1])
        return self

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
        """Name the outputs along axis 1.

        Parameters
        ----------
        input_features : array-like of str, optional
            Names along axis 1 of the input. For 3-D input they prefix the names of
            the outputs, and default to ``x0``, ``x1``, ...

        Returns
        -------
        ndarray of str objects
        """
        check_is_fitted(self)
        signals = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        names = self._names()
        if len(self.window_shape_) == 2:
            names = [f"{signal}_{name}" for signal in signals for name in names]
        return np.asarray(names, dtype=object)

    def _map(self, windows: NDArray[Any], *window_values: NDArray[Any]) -> FloatArray:
        """Run `_compute` over checked windows; ``window_values`` have a row each."""
        return map_rows(
            self._compute_windows,
            windows,
            *window_values,
            chunk_rows=max(1, self._chunk_samples() // windows[0].size),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
        )

    def _compute_windows(self, windows: FloatArray, *window_values: Any) -> FloatArray:
        n_windows, n_signals, n_times = windows.shape
        outputs = self._compute(
            windows.reshape(-1, n_times),
            *(np.repeat(values, n_signals, axis=0) for values in window_values),
        )
        return outputs.reshape(n_windows, -1, *outputs.shape[2:])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags
