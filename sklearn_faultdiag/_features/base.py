"""The base class of transformers that give a table of features."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin

from .._core.validation import FloatArray
from .._core.window_transformer import WindowTransformer, validate_windows


class FeatureExtractor(WindowTransformer):
    """A window transformer that gives a table, as an array or a frame."""

    def transform(self, X: ArrayLike) -> FloatArray:
        """Compute the features of each window.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_signals, n_times)
            Windows of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_windows, n_features)
            The features of the first signal, then those of the second, and so on.
        """
        return self._as_table(self._map(validate_windows(self, X, reset=False)), X)

    def _as_table(self, features: FloatArray, X: Any) -> Any:
        """Give features the index that came with modes, if pandas output is on."""
        index = getattr(X, "frame_index", None)
        if index is None:
            return features
        # Called on this estimator, it uses its output setting and its feature names.
        table = _Table.transform(self, features)
        if hasattr(table, "iloc"):
            table.index = index
            return table
        return features


class _Table(TransformerMixin):
    """An identity `transform`, which scikit-learn wraps to obey `set_output`."""

    def transform(self: Any, X: FloatArray) -> Any:
        return X
