"""Band energies of an autoregressive spectrum."""

import warnings
from typing import Any

import numpy as np

from .._core.validation import FloatArray, check_flag, check_integer, check_option
from ..signal._ar.burg import MAX_ORDER, fit_reflections, truncate_by_criterion
from ..signal._ar.lattice import band_shares
from .base import FeatureExtractor

_MAX_BANDS = 2**16
# To keep its logarithm finite, a band with no energy gets this share of the window's.
_SILENT_SHARE = 1e-12


class ARSpectrumEnergy(FeatureExtractor):
    """Energy in equal frequency bands of each signal's autoregressive spectrum.

    A model is fitted to each signal, or each mode from a decomposer, by Burg's
    method. Its spectrum is integrated over each band, however sharp its peaks, so the
    energies of a signal add up to its variance.

    Parameters
    ----------
    order : int or {"aic", "bic"}, default=32
        The number of poles, or the criterion that picks it for each signal.
    n_bands : int, default=32
        The number of bands from 0 to half the sampling rate. One band gives the
        variance, which is the feature of Li et al. (2021).
    log : bool, default=True
        Give natural logarithms. The bands of a constant signal, such as a missing
        mode, then count as 1e-12 of the window's variance (of 1, if that is 0 too).
    relative : bool, default=False
        Give shares of the window's variance, summed over its signals, so that the
        features do not depend on its level.
    max_order : int, default=64
        The highest order that a criterion may pick.
    n_jobs : int, default=None
        The number of workers, as in joblib.
    verbose : int, default=0
        If true, show a progress bar.

    Attributes
    ----------
    order_ : int
        The order, or the highest that a criterion may pick. It is lowered, with a
        warning, if the windows are too short.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> import numpy as np
    >>> tone = 2 * np.sin(2 * np.pi * 0.2 * np.arange(1000))
    >>> ARSpectrumEnergy(n_bands=4, log=False).fit_transform([tone]).round(3)
    array([[0., 2., 0., 0.]])
    """

    _stored = ("window_shape_", "order_", "_silent_share")

    def __init__(
        self,
        order: int | str = 32,
        n_bands: int = 32,
        log: bool = True,
        relative: bool = False,
        *,
        max_order: int = 64,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.order = order
        self.n_bands = n_bands
        self.log = log
        self.relative = relative
        self.max_order = max_order
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _prepare(self, n_times: int) -> None:
        check_integer("n_bands", self.n_bands, 1, _MAX_BANDS)
        check_flag("log", self.log)
        check_flag("relative", self.relative)
        order = check_integer("max_order", self.max_order, 1, MAX_ORDER)
        if isinstance(self.order, str):
            check_option("order", self.order, ("aic", "bic"))
        else:
            order = check_integer("order", self.order, 1, MAX_ORDER)
        self._silent_share = _SILENT_SHARE
        self.order_ = min(order, n_times - 1)
        if self.order_ < order:
            warnings.warn(
                f"Windows of {n_times} samples are too short for order {order}; "
                f"using order {self.order_}.",
                stacklevel=3,
            )

    def _names(self) -> list[str]:
        return [f"ar_band{band}" for band in range(self.n_bands)]

    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        reflections, variances = fit_reflections(signals, self.order_)
        if isinstance(self.order, str):
            n_times = signals.shape[1]
            reflections = truncate_by_criterion(reflections, n_times, self.order)
        return band_shares(reflections, int(self.n_bands)) * variances[:, None]

    def _compute_windows(self, windows: FloatArray, *window_values: Any) -> FloatArray:
        energies = super()._compute_windows(windows)
        totals = energies.sum(axis=1, keepdims=True)
        totals[totals == 0] = 1.0
        if self.log:
            energies = np.where(energies > 0, energies, self._silent_share * totals)
        if self.relative:
            energies /= totals
        return np.log(energies) if self.log else energies
