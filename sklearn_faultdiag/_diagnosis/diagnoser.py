"""A verdict on each recording, which may be "unknown"."""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import check_consistent_length

from .._core.groups import encode, rows_by_group
from .._core.validation import FloatArray, Indices
from .._core.window_transformer import validate_windows
from .base import WindowClassifier
from .ceilings import measure_rise
from .novelty import examine, summarise

UNKNOWN = "unknown"


class Verdict(NamedTuple):
    """What `Diagnoser.diagnose` finds for one recording.

    Attributes
    ----------
    recording : object
        Its name in ``groups``, or None if there were no groups.
    verdict : object
        A trained class, or ``"unknown"``.
    nearest : object
        The class that most windows were given, even if the verdict is unknown.
    agreement : float
        The share of windows that were given that class.
    novelty : float
        The median novelty score over the threshold, or the recording's rise above the
        nearest class over its limit if that is more. Above 1 the verdict is unknown.
    reason : {"spectrum", "level"} or None
        Why the verdict is unknown: the spectrum, of the signal or its envelope, is
        unlike any trained on; or it is familiar but far louder or quieter. None if the
        verdict is a class.
    level_change : float
        Decibels above the most similar training data of the class given, in the
        channel that differs most; the median over the windows.
    n_windows : int
        The number of windows.
    """

    recording: Any
    verdict: Any
    nearest: Any
    agreement: float
    novelty: float
    reason: str | None
    level_change: float
    n_windows: int


class Diagnoser(WindowClassifier):
    """Give any classifier of raw windows a verdict per recording, and "unknown".

    The classes come from ``estimator``. Novelty does not, since a classifier
    discards just what did not tell its classes apart: it is a root-mean-square
    distance, in decibels, from a window's spectral profile to that of the nearest
    stretch of training data. Against the class that it is given, a change of level
    counts too, and so does a whole recording's rise in impacts, lines or modulation.

    Parameters
    ----------
    estimator : classifier
        Takes raw windows: an `~sklearn_faultdiag.AugmentedClassifier`, or a pipeline
        such as `~sklearn_faultdiag.pipelines.make_kpls_kelm` builds.

    Attributes
    ----------
    estimator_ : classifier
        The fitted copy of ``estimator``.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    novelty_threshold_ : float
        The novelty above which a recording is unknown. It is set by holding out each
        group in turn, or blocks of time where a class has only one.
    references_ : dict
        The mean profile and level of each stretch of training data, and their limits.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_pump
    >>> from sklearn_faultdiag.pipelines import make_kpls_kelm
    >>> pumps = make_pump()
    >>> model = Diagnoser(make_kpls_kelm()).fit(pumps.data, pumps.target, pumps.groups)
    >>> healthy = pumps.data[pumps.target == "healthy"][:10]
    >>> model.diagnose(healthy)[0].verdict
    'healthy'
    >>> louder = model.diagnose(10 * healthy)[0]
    >>> louder.verdict, louder.reason
    ('unknown', 'level')
    """

    _delegate = "estimator"
    _stored = (
        "classes_",
        "window_shape_",
        "estimator_",
        "references_",
        "novelty_threshold_",
    )
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Train the classifier, and learn what is familiar.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows, those of each recording in order of time.
        y : array-like of shape (n_windows,)
            Their classes.
        groups : array-like of shape (n_windows,), optional
            The recording or machine of each window. They affect only what counts as
            unknown. By default each class is taken for one recording.

        Returns
        -------
        self
        """
        windows, class_of = self._check_training(X, y)
        check_class_names(self.classes_.tolist())
        group_of = class_of if groups is None else _encode_groups(groups, windows)[1]
        self.estimator_ = clone(self.estimator).fit(
            self._as_given(windows), self.classes_[class_of]
        )
        self.references_ = summarise(windows, class_of, group_of)
        self.novelty_threshold_ = float(self.references_["views"][0]["reaches"].max())
        return self

    @property
    def healthy_class_(self) -> Any:
        """The label of the healthy class, or None if there is none."""
        names = ("healthy", "normal", "n", "ok", "good", "baseline")
        labels = self.classes_.tolist()
        return next((label for label in labels if str(label).lower() in names), None)

    def novelty_score(self, X: ArrayLike) -> FloatArray:
        """Say how unlike the training data each window is, in spectrum or in level.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_windows,)
            Zero or more; larger is stranger. Compare it with ``novelty_threshold_``.
        """
        findings = self._in_blocks(
            self._examine, validate_windows(self, X, reset=False)
        )
        return self.novelty_threshold_ * findings[:, 1:3].max(axis=1)

    def diagnose(self, X: ArrayLike, groups: ArrayLike | None = None) -> list[Verdict]:
        """Give one verdict on each recording.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.
        groups : array-like of shape (n_windows,), optional
            The recording of each window. By default all are of one recording.

        Returns
        -------
        list of Verdict
            In the order in which the recordings first appear.
        """
        windows = validate_windows(self, X, reset=False)
        names: list[Any] = [None]
        recordings = [np.arange(len(windows))]
        if groups is not None:
            names, group_of = _encode_groups(groups, windows)
            recordings = rows_by_group(group_of)
        findings = self._in_blocks(self._examine, windows)
        return [
            self._judge(name, findings[rows])
            for name, rows in sorted(
                zip(names, recordings, strict=True), key=lambda pair: pair[1][0]
            )
        ]

    def _answer(self, method: str, windows: NDArray[Any]) -> NDArray[Any]:
        return getattr(self.estimator_, method)(windows)

    def _examine(self, windows: NDArray[Any]) -> FloatArray:
        """Give the number of each window's class, and then what `examine` finds."""
        class_of = np.searchsorted(self.classes_, self.estimator_.predict(windows))
        return np.column_stack([class_of, examine(windows, class_of, self.references_)])

    def _judge(self, name: Any, findings: FloatArray) -> Verdict:
        class_of, distances, loudnesses, changes = findings[:, :4].T
        votes = np.bincount(class_of.astype(np.intp))
        nearest = self.classes_.tolist()[votes.argmax()]
        rise = measure_rise(
            findings[:, 4:], votes.argmax(), self.references_["ceilings"]
        )
        novelty = max(rise, float(np.median(np.maximum(distances, loudnesses))))
        reason = None
        if novelty > 1:
            reason = "spectrum" if max(rise, np.median(distances)) > 1 else "level"
        return Verdict(
            recording=name,
            verdict=UNKNOWN if reason else nearest,
            nearest=nearest,
            agreement=int(votes.max()) / len(findings),
            novelty=novelty,
            reason=reason,
            level_change=float(np.median(changes)),
            n_windows=len(findings),
        )


def check_class_names(classes: list[Any]) -> None:
    """Refuse a class that could not be told from the verdict "unknown"."""
    if UNKNOWN in classes:
        raise ValueError(
            f"A class is named {UNKNOWN!r}, which is the verdict on a recording "
            "that is like no class. Rename it, or leave it out."
        )


def _encode_groups(groups: Any, windows: NDArray[Any]) -> tuple[list[Any], Indices]:
    names, group_of = encode("groups", groups)
    check_consistent_length(windows, group_of)
    return names.tolist(), group_of
