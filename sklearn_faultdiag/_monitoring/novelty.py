"""An outlier detector of raw windows, trained on one state of a machine."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils import Tags

from .._core.recordings import encode_groups, split_recordings
from .._core.validation import FloatArray, check_real
from .._core.window_transformer import validate_windows
from .baseline import Baseline
from .departure import Departure, judge_recording, window_novelty
from .indicators import Bands, Layout, describe_windows, plan_layout
from .limits import fit_baselines


class NoveltyDetector(OutlierMixin, BaseEstimator):
    """Tell whether vibration is still like that of the recordings trained on.

    Train it on healthy recordings alone, at the speeds and loads that you expect. It
    compares the noise floor, spectral lines, modulation, impacts and level of each
    channel with what it expects at that operating point. The limits come from holding
    out each training recording in turn; :doc:`/methods/novelty` gives the method.

    Parameters
    ----------
    false_alarm_rate : float, default=0.05
        The share of new recordings of the same state that may be called outliers.
        Changes too small to matter never are, so a steady machine raises fewer.
    n_jobs : int, default=None
        The number of workers, as in joblib.

    Attributes
    ----------
    baseline_ : named tuple
        The operating points that were seen, and the limits around them.
    bands_ : named tuple
        The resolution of the spectra that are compared.
    offset_ : float
        The score below which a window is an outlier: -1.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_bearing
    >>> known, new = make_bearing(random_state=0), make_bearing(1, random_state=1)
    >>> healthy = known.target == "healthy"
    >>> detector = NoveltyDetector()
    >>> detector = detector.fit(known.data[healthy], groups=known.groups[healthy])
    >>> found = detector.score_recordings(new.data, groups=new.target)
    >>> sorted(str(state) for state, one in found.items() if one.novelty > 1)
    ['ball', 'inner', 'outer']
    """

    window_shape_: tuple[int, ...]
    _stored = ("baseline_", "bands_", "offset_", "window_shape_")
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self, false_alarm_rate: float = 0.05, *, n_jobs: int | None = None
    ) -> None:
        self.false_alarm_rate = false_alarm_rate
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None, groups: ArrayLike | None = None) -> Self:
        """Learn the baseline and its limits.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows, those of each recording in order of time.
        y : None
            Ignored.
        groups : array-like of shape (n_windows,), optional
            The recording of each window. With one recording, or none named, nothing
            can be held out, and fixed limits stand in.

        Returns
        -------
        self
        """
        rate = check_false_alarm_rate(self)
        windows, bands = validate_windows(self, X, reset=True), Bands()
        group_of = None if groups is None else encode_groups(groups, len(windows))[1]
        layout = plan_layout(windows.shape[-1], bands)
        signatures, _ = describe_windows(windows, layout, n_jobs=self.n_jobs)
        one_class = np.zeros(len(windows), np.intp)
        (baseline,) = fit_baselines(signatures, one_class, group_of, layout, rate)
        return with_baseline(self, baseline, bands, self.window_shape_)

    def score_samples(self, X: ArrayLike) -> FloatArray:
        """Score each window: 0 is a perfect match, and below -1 is an outlier.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_windows,)
            Minus the greatest deviation of an indicator over its limit.
        """
        signatures, layout = self._describe(X)
        return -window_novelty(signatures, self.baseline_, layout)

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Shift `score_samples` so that outliers are negative.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_windows,)
        """
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.intp]:
        """Give 1 for each window that is like the baseline, and -1 for an outlier.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_windows,)
        """
        return np.where(self.decision_function(X) < 0, -1, 1)

    def score_recordings(
        self, X: ArrayLike, groups: ArrayLike | None = None
    ) -> dict[Any, Departure]:
        """Judge whole recordings, which shows fainter faults than single windows do.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`, each recording's in order of time.
        groups : array-like of shape (n_windows,), optional
            The recording of each window. By default all are of one, named None.

        Returns
        -------
        dict of Departure
            By recording, in the order in which they first appear.
        """
        signatures, layout = self._describe(X)
        return {
            name: judge_recording(signatures[rows], self.baseline_, layout)
            for name, rows in split_recordings(groups, len(signatures)).items()
        }

    def _describe(self, X: ArrayLike) -> tuple[NDArray[Any], Layout]:
        windows = validate_windows(self, X, reset=False)
        layout = plan_layout(windows.shape[-1], self.bands_)
        return describe_windows(windows, layout, n_jobs=self.n_jobs)[0], layout

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def check_false_alarm_rate(detector: NoveltyDetector) -> float:
    """Give a detector's rate, if it is one."""
    return check_real("false_alarm_rate", detector.false_alarm_rate, 0, 0.5, "(]")


def with_baseline(
    detector: Any, baseline: Baseline, bands: Bands, window_shape: tuple[int, ...]
) -> Any:
    """Make a detector a fitted one, with a baseline that is already learnt."""
    detector.baseline_, detector.bands_, detector.offset_ = baseline, bands, -1.0
    detector.window_shape_, detector.n_features_in_ = window_shape, window_shape[0]
    return detector
