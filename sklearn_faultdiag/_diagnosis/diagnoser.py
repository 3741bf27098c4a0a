"""A verdict on each recording, which may be "unknown"."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.metrics import accuracy_score
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping

from .._core.recordings import encode_groups, split_recordings
from .._core.validation import FloatArray, Indices
from .._core.window_transformer import validate_windows
from .._monitoring.departure import window_novelty
from .._monitoring.indicators import Bands, Layout, describe_windows, plan_layout
from .._monitoring.limits import fit_baselines
from .._monitoring.novelty import NoveltyDetector, check_false_alarm_rate, with_baseline
from .augmented import AugmentedClassifier
from .base import WindowClassifier, window_blocks, with_profile
from .class_names import check_class_names, find_healthy
from .delegation import (
    fit_and_hold_out,
    route,
    shared_profile,
    take_rows,
)
from .verdict import Evidence, Verdict, reach_verdict

# A class is the verdict only if it is this many times as likely as any other.
_ODDS = 2.0


class Diagnoser(WindowClassifier):
    """Give any classifier of raw windows a verdict per recording, and "unknown".

    The classes come from ``estimator``. A recording keeps the class of most of its
    windows only if that class's `NoveltyDetector` accepts it, the windows agree, and
    held-out training recordings show that the class is told apart from the others.
    "Healthy" must hold on every channel and in every part of the recording.

    One class is enough: the verdicts are then that class or "unknown".

    Parameters
    ----------
    estimator : classifier
        Takes raw windows: a `~sklearn_faultdiag.BlendedClassifier`, or a pipeline such
        as `~sklearn_faultdiag.pipelines.make_kpls_kelm` builds.
    novelty : NoveltyDetector, optional
        Each class gets a detector with its parameters. By default, the default ones.
    healthy : label, "auto" or None, default="auto"
        The healthy class. "auto" recognises healthy, normal, N, ok, good and baseline,
        in any case. If there is none, every class is guarded as strictly.

    Attributes
    ----------
    estimator_ : classifier or None
        The fitted copy of ``estimator``; None if there is one class.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    healthy_classes_ : list
        The labels that count as healthy; there may be none.
    detectors_ : list of NoveltyDetector
        One for each class.
    held_out_confusion_ : ndarray of shape (n_classes, n_classes) or None
        The share of each class's held-out windows (row) that were given each class
        (column). None if nothing was held out.
    odds_ : float
        How many times likelier than any other a class must be, to be the verdict.
    novelty_threshold_ : float
        The `novelty_score` above which a window is unlike its class: the typical limit
        on the shape of the spectrum, in decibels.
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
    >>> model.diagnose(10 * healthy)[0].verdict
    'unknown'
    """

    _delegate = "estimator"
    _stored: tuple[str, ...] = (
        "classes_",
        "healthy_classes_",
        "estimator_",
        "detectors_",
        "held_out_confusion_",
        "odds_",
        "novelty_threshold_",
        "window_shape_",
    )
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self, estimator: Any, novelty: Any = None, healthy: Any = "auto"
    ) -> None:
        self.estimator = estimator
        self.novelty = novelty
        self.healthy = healthy

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Train the classifier, and a detector for each class.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows, those of each recording in order of time.
        y : array-like of shape (n_windows,)
            Their classes.
        groups : array-like of shape (n_windows,), optional
            The recording or machine of each window. By default each class is taken for
            one recording, so none can be held out.
        **params : dict
            Metadata for ``estimator``, such as each window's shaft speed.

        Returns
        -------
        self
        """
        template = NoveltyDetector() if self.novelty is None else self.novelty
        if not isinstance(template, NoveltyDetector):
            raise TypeError(f"novelty must be a NoveltyDetector; got {template!r}.")
        rate = check_false_alarm_rate(template)
        windows, class_of = self._check_training(X, y, allow_one_class=True)
        classes = self.classes_.tolist()
        check_class_names(classes)
        self.healthy_classes_ = find_healthy(classes, self.healthy)
        group_of = None if groups is None else encode_groups(groups, len(windows))[1]

        self.estimator_ = clone(self.estimator) if len(classes) > 1 else None
        bands = Bands()
        layout = plan_layout(windows.shape[-1], bands)
        signatures, given = self._describe(windows, layout, template.n_jobs)
        self.held_out_confusion_ = None
        if params and isinstance(self.estimator, AugmentedClassifier):
            raise TypeError(f"fit takes X, y and groups; got {[*params]} as well.")
        if self.estimator_ is not None:
            self.held_out_confusion_ = fit_and_hold_out(
                self.estimator_,
                given,
                self.classes_[class_of],
                group_of,
                route(self, "fit", params),
                route(self, "predict", params, strict=False),
            )

        healthy = (
            classes.index(self.healthy_classes_[0]) if self.healthy_classes_ else None
        )
        baselines = fit_baselines(signatures, class_of, group_of, layout, rate, healthy)
        self.detectors_ = [
            with_baseline(clone(template), baseline, bands, self.window_shape_)
            for baseline in baselines
        ]
        self.odds_ = _ODDS
        self.novelty_threshold_ = float(
            np.mean([baseline.limits[:, -1, 0].mean() for baseline in baselines])
        )
        return self

    def novelty_score(self, X: ArrayLike, **params: Any) -> FloatArray:
        """Say how unlike the training recordings of its class each window is.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.
        **params : dict
            Metadata for the estimator's ``predict``.

        Returns
        -------
        ndarray of shape (n_windows,)
            Zero or more; larger is stranger. Compare it with ``novelty_threshold_``.
        """
        class_of, signatures, evidence = self._examine(X, params)
        scores = np.empty(len(class_of))
        for k in np.unique(class_of):
            rows, baseline = class_of == k, evidence.baselines[k]
            scores[rows] = window_novelty(signatures[rows], baseline, evidence.layout)
        return self.novelty_threshold_ * scores

    def diagnose(
        self, X: ArrayLike, groups: ArrayLike | None = None, **params: Any
    ) -> list[Verdict]:
        """Give one verdict on each recording.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`, each recording's in order of time.
        groups : array-like of shape (n_windows,), optional
            The recording of each window. By default all are of one recording.
        **params : dict
            Metadata for the estimator's ``predict``.

        Returns
        -------
        list of Verdict
            In the order in which the recordings first appear.
        """
        return self._classify_and_diagnose(X, groups, params)[1]

    def score(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        **params: Any,
    ) -> float:
        """Give the share of windows whose class `predict` gets right.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.
        y : array-like of shape (n_windows,)
            Their classes.
        sample_weight : array-like of shape (n_windows,), optional
            The weight of each window.
        **params : dict
            Metadata for the estimator's ``predict``.

        Returns
        -------
        float
        """
        return accuracy_score(y, self.predict(X, **params), sample_weight=sample_weight)

    def get_metadata_routing(self) -> MetadataRouter:
        """Say that metadata passes on to ``estimator``.

        Returns
        -------
        MetadataRouter
        """
        mapping = MethodMapping().add(caller="score", callee="predict")
        for method in ("fit", "predict", "decision_function", "predict_proba"):
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=self).add_self_request(self)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    def _classify_and_diagnose(
        self, X: ArrayLike, groups: ArrayLike | None, params: dict[str, Any]
    ) -> tuple[NDArray[Any], list[Verdict]]:
        """Give the results of `predict` and of `diagnose`, in one pass."""
        class_of, signatures, evidence = self._examine(X, params)
        return self.classes_[class_of], [
            reach_verdict(name, class_of[rows], signatures[rows], evidence)
            for name, rows in split_recordings(groups, len(class_of)).items()
        ]

    def _answer(self, method: str, X: ArrayLike, params: dict[str, Any]) -> Any:
        windows = validate_windows(self, X, reset=False)
        n_rows = len(windows)
        return np.concatenate(
            [
                self._ask(method, self._as_given(windows[rows]), params, rows, n_rows)
                for rows in window_blocks(windows)
            ]
        )

    def _ask(
        self, method: str, block: Any, params: dict[str, Any], rows: slice, n_rows: int
    ) -> NDArray[Any]:
        if self.estimator_ is None:  # There is one class.
            certain = {"predict": self.classes_[0], "predict_proba": [1.0]}
            return np.array([certain.get(method, 1.0)] * len(block))
        routed = take_rows(route(self, method, params), rows, n_rows)
        return getattr(self.estimator_, method)(block, **routed)

    def _describe(
        self, windows: NDArray[Any], layout: Layout, n_jobs: int | None
    ) -> tuple[FloatArray, NDArray[Any]]:
        """Give the signatures, and the windows with whatever the estimator shares."""
        profiler = shared_profile(self.estimator_)
        signatures, features = describe_windows(
            windows, layout, profiler, n_jobs=n_jobs
        )
        profile = features.reshape(len(windows), -1) if profiler else None
        return signatures, with_profile(self._as_given(windows), profile)

    def _examine(
        self, X: ArrayLike, params: dict[str, Any]
    ) -> tuple[Indices, NDArray[Any], Evidence]:
        """Give each window's class and signature, and what to judge them by."""
        windows = validate_windows(self, X, reset=False)
        detector, classes = self.detectors_[0], self.classes_.tolist()
        layout = plan_layout(windows.shape[-1], detector.bands_)
        class_of = np.empty(len(windows), np.intp)
        signatures = np.empty((*windows.shape[:2], layout.level.stop), np.float32)
        for rows in window_blocks(windows):
            signatures[rows], block = self._describe(
                windows[rows], layout, detector.n_jobs
            )
            labels = self._ask("predict", block, params, rows, len(windows))
            class_of[rows] = np.searchsorted(self.classes_, labels)
        evidence = Evidence(
            classes=classes,
            healthy=[classes.index(label) for label in self.healthy_classes_],
            baselines=[detector.baseline_ for detector in self.detectors_],
            layout=layout,
            confusion=self.held_out_confusion_,
            odds=self.odds_,
        )
        return class_of, signatures, evidence
