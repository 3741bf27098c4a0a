"""What the classifiers of raw windows share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils import Tags, check_consistent_length, gen_batches
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from .._core.validation import FloatArray
from .._core.window_transformer import validate_windows
from .._kernel_models.labels import encode_labels

_BLOCK_SAMPLES = 2**23


class ProfiledWindows(np.ndarray):
    """Windows that carry their features, so that no classifier computes them again."""

    profile: FloatArray | None = None


def with_profile(windows: NDArray[Any], profile: FloatArray | None) -> NDArray[Any]:
    """Attach the features (n_windows, n_features) of an `AugmentedClassifier`."""
    if profile is None:
        return windows
    profiled = windows.view(ProfiledWindows)
    profiled.profile = profile
    return profiled


def profile_of(X: Any) -> FloatArray | None:
    """Give the features that `with_profile` attached, if it did."""
    return X.profile if type(X) is ProfiledWindows else None


def window_blocks(windows: NDArray[Any]) -> list[slice]:
    """Cut windows (n_windows, n_channels, n_times) into blocks of bounded memory."""
    n_windows, n_channels, n_times = windows.shape
    # However short a window, its features take room.
    size = max(1, _BLOCK_SAMPLES // (n_channels * max(n_times, 1024)))
    return list(gen_batches(n_windows, size))


def _delegate_has(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, self._delegate), method)


class WindowClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator, ABC):
    """A classifier of raw windows that hands them on, block by block, to others."""

    window_shape_: tuple[int, ...]
    _delegate: str  # The parameter that holds the classifier whose answers are given.

    @abstractmethod
    def _answer(self, method: str, X: ArrayLike, params: dict[str, Any]) -> Any:
        """Give the result of one of the methods below."""

    def predict(self, X: ArrayLike, **params: Any) -> NDArray[Any]:
        """Give each window a trained class, however strange the window is.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.
        **params : dict
            Metadata, such as each window's shaft speed, for a `Diagnoser`'s estimator.

        Returns
        -------
        ndarray of shape (n_windows,)
        """
        return self._answer("predict", X, params)

    @available_if(_delegate_has("decision_function"))
    def decision_function(self, X: ArrayLike, **params: Any) -> FloatArray:
        """Give the classifier's scores.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.
        **params : dict
            Metadata, such as each window's shaft speed, for a `Diagnoser`'s estimator.

        Returns
        -------
        ndarray of shape (n_windows, n_classes), or (n_windows,) for two classes
        """
        return self._answer("decision_function", X, params)

    @available_if(_delegate_has("predict_proba"))
    def predict_proba(self, X: ArrayLike, **params: Any) -> FloatArray:
        """Give the classifier's probabilities, which assume a trained class.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.
        **params : dict
            Metadata, such as each window's shaft speed, for a `Diagnoser`'s estimator.

        Returns
        -------
        ndarray of shape (n_windows, n_classes)
        """
        return self._answer("predict_proba", X, params)

    def _check_training(
        self, X: ArrayLike, y: ArrayLike, *, allow_one_class: bool = False
    ) -> tuple[NDArray[Any], NDArray[np.intp]]:
        """Set ``classes_``; give 3-D windows, and the place of each one's class."""
        windows = validate_windows(self, X, reset=True)
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is "
                "None."
            )
        labels = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        labels = column_or_1d(labels, warn=True)
        check_consistent_length(windows, labels)
        if allow_one_class and (labels == labels[0]).all():
            check_classification_targets(labels)
            self.classes_, class_of = labels[:1].copy(), np.zeros(len(labels), np.intp)
        else:
            self.classes_, class_of = encode_labels(labels)
        return windows, class_of

    def _as_given(self, windows: NDArray[Any]) -> NDArray[Any]:
        """Drop the axis of channels again, if the input had none."""
        return windows.reshape(len(windows), *self.window_shape_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        # Tables of a few features, read as windows, have no spectrum to speak of.
        tags.classifier_tags.poor_score = True
        return tags
