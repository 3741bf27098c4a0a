"""The multi-domain features on a logarithmic scale, and relations between channels."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin

from .._core.validation import FloatArray
from .multi_domain import MultiDomainFeatures

_SIGNED = "time_mean", "spectrum_mean_phase", "spectrum_max_phase"
_TINY = np.finfo(float).tiny


class MultiChannelFeatures(MultiDomainFeatures):
    """The logarithms of `MultiDomainFeatures`, and how the channels relate.

    Amplitudes change by factors, so their logarithms suit a kernel better than they
    do. The three features that have a sign (the mean, and two phases) stay as they are.

    After those of every channel come two columns for each channel and the next: the
    logarithm of the ratio of their variances, and their correlation. They show the
    direction in which a machine vibrates. The last channel is paired with the first.

    Parameters
    ----------
    fs : float, default=1.0
        The sampling rate.
    domains : str or sequence of str, default=("time", "frequency", "wavelet")
        The groups of features to compute.
    wavelet : str, default="db5"
        The name of a discrete wavelet in PyWavelets.
    level : int, default=3
        The depth of the packet tree.
    n_jobs : int, default=None
        The number of workers, as in joblib.
    verbose : int, default=0
        If true, show a progress bar.

    Attributes
    ----------
    domains_ : tuple of str
        The groups of features, in the order of the columns.
    filters_ : ndarray of shape (2, n_taps)
        The wavelet's low-pass and high-pass filters.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).normal(size=512)
    >>> extractor = MultiChannelFeatures()
    >>> values = extractor.fit_transform([[x, -3 * x]])[0].round(3).tolist()
    >>> dict(zip(extractor.get_feature_names_out()[-2:], values[-2:]))
    {'x0_x1_log_variance_ratio': -2.197, 'x0_x1_correlation': -1.0}
    """

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
        """Name the features.

        Parameters
        ----------
        input_features : array-like of str, optional
            Names along axis 1 of the input: for 3-D input, the channels.

        Returns
        -------
        ndarray of str objects
        """
        names = super().get_feature_names_out(input_features).tolist()
        if len(self.window_shape_) == 2:
            channels = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
            names += [
                f"{channels[first]}_{channels[second]}_{relation}"
                for relation in ("log_variance_ratio", "correlation")
                for first, second in zip(*_neighbours(len(channels)), strict=True)
            ]
        return np.asarray(names, dtype=object)

    def _names(self) -> list[str]:
        return [name if name in _SIGNED else f"log_{name}" for name in super()._names()]

    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        features = super()._compute(signals)
        signed = [name in _SIGNED for name in super()._names()]
        return np.where(signed, features, np.log(np.maximum(features, _TINY)))

    def _compute_windows(self, windows: FloatArray, *window_values: Any) -> FloatArray:
        features = super()._compute_windows(windows)
        if windows.shape[1] == 1:
            return features
        first, second = _neighbours(windows.shape[1])
        centred = windows - windows.mean(axis=-1, keepdims=True)
        norms = np.sqrt(np.vecdot(centred, centred) + _TINY)
        products = np.vecdot(centred[:, : len(first)], centred[:, second])
        log_ratios = 2 * (np.log(norms[:, first]) - np.log(norms[:, second]))
        correlations = products / norms[:, first] / norms[:, second]
        return np.hstack([features, log_ratios, correlations])


def _neighbours(n_channels: int) -> tuple[NDArray[Any], NDArray[Any]]:
    """Pair each channel with the next, so that the pairs grow as the channels do."""
    first = np.arange(n_channels if n_channels > 2 else n_channels - 1)
    return first, (first + 1) % n_channels
