"""Evidence of defects from the envelope spectrum."""

import warnings
from collections.abc import Mapping
from operator import itemgetter
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.validation import (
    FloatArray,
    check_integer,
    check_option,
    check_real,
    check_signal,
)
from .._core.window_transformer import validate_windows
from ..signal._bearing import check_orders
from ..signal._envelope.bands import band_bins
from ..signal._envelope.defect_lines import defect_families, level_names, line_levels
from ..signal._envelope.settings import DEFAULT_SETTINGS, STRONG_SCORE
from ..signal._order.tracking import order_track
from .base import FeatureExtractor

_MAX_HARMONICS = 16
_MIN_TURNS = 4


class EnvelopeFeatures(FeatureExtractor):
    """How far each defect's lines stand above the floor of the envelope spectrum.

    Nothing is learnt from data; the signal's level plays no part, and its spectrum is
    whitened. Windows should hold 20 turns or more. Every column is in decibels,
    ``10 log10(1 + power / floor)``, and larger means more evidence. For each key of
    ``fault_orders`` there are:

    - ``<key>_score``, the mean of its harmonics. Read this one, and the highest
      first. Above ``EnvelopeFeatures.STANDS_OUT`` (9 dB) it is not noise; above
      ``EnvelopeFeatures.STRONG`` (16 dB) it is beyond every healthy machine measured.
    - ``<key>_harmonic1``, ``<key>_harmonic2``, ..., except for "cage".
    - ``<key>_sidebands1``, ..., the mean of the pair around each harmonic, if the order
      is above 1.

    Then come the same for "shaft", at order 1, which is often high on a healthy
    machine. Last is what irregular impacts raise, such as those of a damaged ball:
    ``ball_hump1``, ``ball_hump2``, ``cage_comb`` and ``cage_comb_unwhitened``, given
    those keys, and ``floor``, ``floor_middle`` and ``floor_high``.
    See :doc:`/methods/envelope`.

    Parameters
    ----------
    fs : float, default=1.0
        The sampling rate in hertz.
    shaft_frequency : float, default=None
        Turns of the shaft per second (rpm / 60). If it differs between windows, pass
        it to `fit` and `transform` instead; it is requested as routed metadata.
        Windows with a speed for each sample are order-tracked.
    fault_orders : dict of str to float, default=None
        Each defect's impacts per turn of the shaft, as from
        `~sklearn_faultdiag.signal.defect_orders`. Sidebands are one shaft order from
        their line; those of "ball" are one "cage" order from it. Given "inner",
        "outer" and "ball", a missing "cage" is worked out from the first two.
    n_harmonics : int, default=4
        The number of harmonics of each defect.
    slip : float, default=0.02
        The greatest relative error of a defect's rate, from slip or a wrong speed.
    band : {"auto", "kurtosis"} or (float, float), default="auto"
        The band to demodulate. "auto" favours, for each defect, the bands in which its
        lines stand highest; "kurtosis" takes the most impulsive band, as
        `~sklearn_faultdiag.signal.kurtosis_band` does; a pair gives the edges in hertz.
    n_jobs : int, default=None
        The number of workers, as in joblib.
    verbose : int, default=0
        If true, show a progress bar.

    Attributes
    ----------
    orders_ : dict of str to float
        ``fault_orders``, with any keys that were added, in the order of the columns.
    speed_per_window_ : bool
        Whether `fit` was given speeds. If so, `transform` needs them too.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> import numpy as np
    >>> t = np.arange(12_000) / 12_000
    >>> rings = np.exp(-800 * (t % (1 / 107))) * np.sin(2 * np.pi * 3000 * t)
    >>> x = rings + np.random.default_rng(0).normal(scale=0.4, size=12_000)
    >>> extractor = EnvelopeFeatures(12_000, 30, {"inner": 5.415, "outer": 3.585})
    >>> levels = extractor.fit_transform([x])[0]
    >>> [
    ...     name
    ...     for name, level in zip(extractor.get_feature_names_out(), levels)
    ...     if name.endswith("_score") and level > extractor.STANDS_OUT
    ... ]
    ['outer_score']
    """

    STANDS_OUT: ClassVar[float] = DEFAULT_SETTINGS.detection_threshold
    STRONG: ClassVar[float] = STRONG_SCORE

    _stored = ("window_shape_", "orders_", "speed_per_window_", "_settings")

    __metadata_request__fit: ClassVar = {"shaft_frequency": True}
    __metadata_request__transform: ClassVar = {"shaft_frequency": True}

    def __init__(
        self,
        fs: float = 1.0,
        shaft_frequency: float | None = None,
        fault_orders: Mapping[str, float] | None = None,
        *,
        n_harmonics: int = 4,
        slip: float = 0.02,
        band: str | tuple[float, float] = "auto",
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.fs = fs
        self.shaft_frequency = shaft_frequency
        self.fault_orders = fault_orders
        self.n_harmonics = n_harmonics
        self.slip = slip
        self.band = band
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(
        self, X: ArrayLike, y: Any = None, shaft_frequency: ArrayLike | None = None
    ) -> Self:
        """Check the parameters and record the shape of a window.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_signals, n_times)
            The windows. Nothing is learnt from their values.
        y : None
            Ignored.
        shaft_frequency : float or array-like, optional
            The speed in hertz, in place of the parameter: of each window, with shape
            (n_windows,), or at each sample, with shape (n_windows, n_times).

        Returns
        -------
        self
        """
        windows = validate_windows(self, X, reset=True)
        self._prepare(windows.shape[-1])
        self.speed_per_window_ = shaft_frequency is not None
        if self.speed_per_window_:
            self._check_speeds(shaft_frequency, windows.shape)
        return self

    def transform(
        self, X: ArrayLike, shaft_frequency: ArrayLike | None = None
    ) -> FloatArray:
        """Compute the features of each window.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_signals, n_times)
            Windows of the shape seen in `fit`.
        shaft_frequency : float or array-like, optional
            The speed in hertz, in place of the parameter: of each window, with shape
            (n_windows,), or at each sample, with shape (n_windows, n_times).

        Returns
        -------
        ndarray of shape (n_windows, n_features)
            The features of the first signal, then those of the second, and so on.
        """
        windows = validate_windows(self, X, reset=False)
        speeds = self._check_speeds(shaft_frequency, windows.shape)
        means = speeds.reshape(len(speeds), -1).mean(axis=1)
        turns = means * (windows.shape[-1] / self.fs)
        if turns.min() < _MIN_TURNS:
            warnings.warn(
                f"A window holds only {turns.min():.2g} turns of the shaft, too few to "
                "tell defect lines apart. Use windows of 20 turns or more.",
                stacklevel=3,
            )
        return self._as_table(self._map(windows, turns, speeds), X)

    def fit_transform(
        self, X: ArrayLike, y: Any = None, shaft_frequency: ArrayLike | None = None
    ) -> FloatArray:
        """Call `fit`, then `transform`, with the same speeds.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_signals, n_times)
            The windows.
        y : None
            Ignored.
        shaft_frequency : float or array-like, optional
            The speed in hertz, in place of the parameter: of each window, with shape
            (n_windows,), or at each sample, with shape (n_windows, n_times).

        Returns
        -------
        ndarray of shape (n_windows, n_features)
        """
        return self.fit(X, y, shaft_frequency).transform(X, shaft_frequency)

    def _prepare(self, n_times: int) -> None:
        fs = check_real("fs", self.fs)
        check_integer("n_harmonics", self.n_harmonics, 1, _MAX_HARMONICS)
        check_real("slip", self.slip, 0, 0.25, "[]")
        if isinstance(self.band, str):
            check_option("band", self.band, ("auto", "kurtosis"))
        else:
            band_bins(self.band, fs, n_times)
        self._settings = DEFAULT_SETTINGS
        self.orders_ = check_orders(self.fault_orders)
        if self.orders_.keys() >= {"inner", "outer", "ball"}:
            # BPFI + BPFO is the number of balls, and FTF is BPFO over that number.
            n_balls = self.orders_["inner"] + self.orders_["outer"]
            self.orders_.setdefault("cage", self.orders_["outer"] / n_balls)
        self.orders_.setdefault("shaft", 1.0)
        if self.shaft_frequency is not None:
            self._check_below_nyquist(
                check_real("shaft_frequency", self.shaft_frequency)
            )

    def _check_below_nyquist(self, speed: float) -> None:
        name, order = max(("shaft", 1.0), *self.orders_.items(), key=itemgetter(1))
        if order * speed >= self.fs / 2:
            raise ValueError(
                f"At shaft_frequency={speed:g}, the {name!r} line at {order * speed:g} "
                f"is not below half of fs={self.fs:g}. Give both in hertz (rpm / 60), "
                "and fault_orders as multiples of the shaft frequency."
            )

    def _check_speeds(self, speeds: Any, shape: tuple[int, ...]) -> FloatArray:
        """Return a speed or a trace for each window: those passed, or the parameter."""
        n_windows, _, n_times = shape
        if speeds is None:
            # After a fit with speeds, a missing speed means that a scorer dropped it.
            if self.speed_per_window_ or self.shaft_frequency is None:
                raise ValueError(
                    "shaft_frequency is missing. Set the parameter for one speed, or "
                    "pass each window's to fit and transform. A Pipeline or search "
                    "does that under sklearn.set_config(enable_metadata_routing=True), "
                    "with scoring=None: named scorers pass no metadata to predict."
                )
            speeds = self.shaft_frequency
        if np.ndim(speeds) == 0:
            speeds = np.full(n_windows, speeds)
        speeds = check_signal(speeds, name="shaft_frequency", batch=True)
        if speeds.shape not in [(n_windows,), (n_windows, n_times)]:
            raise ValueError(
                f"shaft_frequency must be one number or have shape ({n_windows},), a "
                f"speed for each window, or ({n_windows}, {n_times}), one for each "
                f"sample; got {speeds.shape}."
            )
        check_real("shaft_frequency", float(speeds.min()))
        self._check_below_nyquist(speeds.max())
        return speeds

    def _names(self) -> list[str]:
        return level_names(defect_families(self.orders_), self.n_harmonics)

    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        band = (
            self.band
            if isinstance(self.band, str)
            else (float(self.band[0]) / self.fs, float(self.band[1]) / self.fs)
        )
        options = (
            defect_families(self.orders_),
            int(self.n_harmonics),
            float(self.slip),
            band,
        )
        levels = []
        for signal, turns, speeds in zip(signals, *window_values, strict=True):
            if np.ndim(speeds) and np.ptp(speeds):
                # At the mean speed the rate stays about the same, and so do the bands.
                per_turn = round(len(signal) / turns)
                signal = order_track(signal, self.fs, 60 * speeds, per_turn)
                turns = len(signal) / per_turn
            levels.append(line_levels(signal, float(turns), *options, self._settings))
        return np.array(levels)
