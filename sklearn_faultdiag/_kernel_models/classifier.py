"""The wavelet-kernel extreme learning machine, as a replacement for SVC."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.special import log_softmax
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, unique_labels

from .._core.validation import FloatArray, check_flag, check_option
from .base import KernelEstimator
from .calibration import Calibration, add_calibrated_batch, calibrate
from .labels import as_decision, encode_labels, keep_argmax, weigh_classes
from .model import KernelModel
from .problem import Samples, Settings
from .solvers import PAIRWISE_ONLY, SOLVERS, solve
from .streaming import (
    MAX_HARD_STREAM_ROWS,
    MAX_KEPT_ROWS,
    add_batch,
    keep_rows,
    start_low_rank,
    stays_pairwise,
)
from .validation import can_stream, check_settings, kernel_for


def gives_probabilities(classifier: Any) -> bool:
    """Read ``probability``, for which SVC's default "deprecated" means off."""
    return not isinstance(classifier.probability, str) and bool(classifier.probability)


class WaveletKELMClassifier(ClassifierMixin, KernelEstimator):
    """Kernel extreme learning machine that takes the place of `sklearn.svm.SVC`.

    It fits targets of +1 and -1 by regularised least squares. Where that would be slow
    or less accurate (see ``solver``), it minimises the squared hinge loss instead. With
    ``multi_class="ovr"``, ``fit_intercept=False`` and ``solver="exact"`` it is Eq. 29
    of Li et al. (2021): f(x) = k(x)' (I / C + K)^-1 T.

    Parameters
    ----------
    C : float, default=1.0
        Weight of the errors against smoothness. It may be infinite.
    a : float or "auto", default="auto"
        The wavelet's dilation. Set alone, it gives Eq. 34 of Li et al. (2021). "auto"
        follows ``gamma="scale"``, through a^2 = (1 + 1.75^2) / (2 gamma).
    gamma : float, "scale" or "auto", default="scale"
        Set alone, it gives SVC's kernel ``exp(-gamma |d|^2)``, with no oscillation.
        With ``a``, the wavelet's envelope is ``exp(-gamma |d|^2 / (1 + 1.75^2))``.
        "scale" follows ``a`` if that is set, and is otherwise 1 over the sum of the
        columns' weighted variances. "auto" is 1 / n_features.
    kernel : str or callable, default="wavelet"
        "wavelet", "rbf", "linear", "poly", "sigmoid" or "precomputed". A callable gets
        two whole tables and returns their kernel matrix.
    fit_intercept : bool, default=True
        Whether each model has an unpenalised intercept.
    degree : int, default=3
        Degree of the "poly" kernel.
    coef0 : float, default=0.0
        Constant term of the "poly" and "sigmoid" kernels.
    multi_class : {"ovo", "ovr"}, default="ovo"
        A model for each pair of classes, as in SVC, or the paper's one-hot targets.
    solver : {"auto", "exact", "active_set", "nystroem"}, default="auto"
        "exact" minimises the squared error. "active_set" minimises the squared hinge
        loss of each pair of classes: its predictions are much the same, but its scores
        reach further beyond +1 and -1. "nystroem" minimises the squared error of
        one-hot targets on ``n_centers`` rows. "auto" is "exact" up to 1,600 rows with
        at most 600 in any two classes, and "active_set" beyond. It is "active_set" at
        any size for the linear, poly and sigmoid kernels, and if ``a`` is not set and C
        is over 1,000 (over 100 if ``gamma`` is set). With ``multi_class="ovr"`` it is
        "exact" up to 6,000 rows and then "nystroem". Name a solver to keep one loss
        throughout, as in a learning curve.
    n_centers : int, optional
        The most centres in a low-rank model: by default 2,000, or for each pair in
        "active_set" from 3,000 with two classes down to 500 with many.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows.
    probability : bool, default=False
        Whether to offer `predict_proba`. It costs up to five more fits.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair.
    random_state : int, RandomState or None, default=None
        Seeds the samples that the solvers for large data draw. None is a fixed seed.
    shrinking : bool, default=True
        Accepted from SVC; no effect.
    tol : float, default=1e-3
        Accepted from SVC; no effect.
    cache_size : float, default=200
        Accepted from SVC; no effect.
    verbose : bool, default=False
        Accepted from SVC; no effect.
    max_iter : int, default=-1
        Accepted from SVC; no effect.
    break_ties : bool, default=False
        Accepted from SVC; no effect, as tied votes always go to the better margin.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_weight_ : ndarray of shape (n_classes,)
        The weight of each class.
    support_ : ndarray of shape (n_support,)
        Indices of the training rows that the model uses.
    support_vectors_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        Those rows; empty for a precomputed or callable kernel.
    n_support_ : ndarray of shape (n_classes,)
        How many belong to each class.
    dual_coef_ : {ndarray, sparse matrix} of shape (n_classes - 1, n_support)
        Their coefficients, laid out as in SVC. A one-hot model of three or more classes
        has a row for each class. Like ``coef_``, it is sparse if X was.
    intercept_ : ndarray of shape (n_models,)
        The intercept of each pair's or class's model.
    coef_ : {ndarray, sparse matrix} of shape (n_models, n_features)
        Weights of the features, for the linear kernel only.
    gamma_ : float
        The ``gamma`` used.
    a_ : float
        The ``a`` used; for a Gaussian, that of the wavelet with the same curvature.
    solver_ : str
        The solver used.
    n_iter_ : ndarray of shape (n_models,)
        Rounds that each model took; 1 except in "active_set".
    n_samples_seen_ : int
        Rows given to `fit` and to `partial_fit` since.
    n_features_in_ : int
        Number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> model = WaveletKELMClassifier(C=10).fit(X[::2], y[::2])
    >>> model.score(X[1::2], y[1::2]) > 0.95
    True
    """

    _stored = (
        *("classes_", "class_weight_", "n_samples_seen_"),
        *("_model", "_kept_rows", "_calibration"),
    )
    _kept_rows: Any  # `KeptRows`, or None once the model has low-rank sums.
    _calibration: Calibration | None

    def __init__(
        self,
        C: float = 1.0,
        a: float | str = "auto",
        gamma: float | str = "scale",
        kernel: Any = "wavelet",
        fit_intercept: bool = True,
        *,
        degree: int = 3,
        coef0: float = 0.0,
        multi_class: str = "ovo",
        solver: str = "auto",
        n_centers: int | None = None,
        class_weight: Any = None,
        probability: bool | str = False,
        decision_function_shape: str = "ovr",
        random_state: Any = None,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        break_ties: bool = False,
    ) -> None:
        self.C = C
        self.a = a
        self.gamma = gamma
        self.kernel = kernel
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.coef0 = coef0
        self.multi_class = multi_class
        self.solver = solver
        self.n_centers = n_centers
        self.class_weight = class_weight
        self.probability = probability
        self.decision_function_shape = decision_function_shape
        self.random_state = random_state
        self.shrinking = shrinking
        self.tol = tol
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.break_ties = break_ties

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows, or their kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies C row by row.

        Returns
        -------
        self
        """
        settings = classifier_settings(self)
        X, y = self._check_training_data(X, y)
        self.classes_, labels = encode_labels(y)
        self.class_weight_, weights = weigh_classes(
            self.class_weight, self.classes_, labels, sample_weight
        )
        self.n_samples_seen_ = len(labels)
        indices = np.arange(len(labels))
        self._fit(Samples(X, labels, weights, indices, len(self.classes_)), settings)
        return self

    def _fit(
        self, samples: Samples, settings: Settings, n_kept: int = MAX_KEPT_ROWS
    ) -> None:
        kernel = kernel_for(self, samples.X, samples.weights)
        model = solve(kernel, samples, settings)
        model, kept_rows = keep_rows(model, samples, settings, n_kept)
        calibration = None
        if gives_probabilities(self):
            settings = settings._replace(solver=model.solver)
            calibration = calibrate(kernel, samples, settings, self.class_weight_)
        self._kept_rows, self._calibration = kept_rows, calibration
        self._store(model.with_feature_coef())

    @available_if(can_stream)
    def partial_fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        classes: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> Self:
        """Learn from one more batch, in memory that does not grow with the stream.

        Each call fits the batch together with earlier rows. The first 16,000 are all
        kept, so until then the result is that of `fit`. Later it keeps the hard rows
        and a weighted sample of the rest: 16,000 in all, or up to 64,000 if the problem
        is hard and the batches have several thousand rows.

        With ``n_centers``, one-hot targets or the "exact" solver, a stream of over
        2,048 rows keeps a low-rank model, which is cheaper to update but less accurate.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The batch.
        y : array-like of shape (n_samples,)
            Its classes.
        classes : array-like of shape (n_classes,), optional
            Every class that will ever come. The first call needs it.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies C row by row.

        Returns
        -------
        self
        """
        settings = classifier_settings(self)
        is_first = not self.__sklearn_is_fitted__()
        if self.class_weight == "balanced":
            raise ValueError(
                "class_weight='balanced' needs all rows at once. Give partial_fit "
                "a dict, from sklearn.utils.class_weight.compute_class_weight."
            )
        if classes is None and is_first:
            raise ValueError("classes must be passed on the first call to partial_fit.")
        if classes is None:
            known = self.classes_
        else:
            known = encode_labels(unique_labels(classes))[0]
        if not (is_first or np.array_equal(known, self.classes_)):
            raise ValueError(f"classes must stay {self.classes_}; got {known}.")
        X, y = self._check_training_data(X, y, reset=is_first)
        check_classification_targets(y)
        if len(unknown := np.setdiff1d(y, known)):
            raise ValueError(
                f"y holds {unknown}, which is not among the classes {known}."
            )
        self.classes_, labels = known, np.searchsorted(known, y)
        self.class_weight_, weights = weigh_classes(
            self.class_weight, known, labels, sample_weight
        )
        n_before = 0 if is_first else self.n_samples_seen_
        self.n_samples_seen_ = n_before + len(labels)
        indices = n_before + np.arange(len(labels))
        if is_first or weights.any():
            batch = Samples(X, labels, weights, indices, len(known))
            self._learn_batch(batch, settings, is_first)
        return self

    def _learn_batch(self, batch: Samples, settings: Settings, is_first: bool) -> None:
        if not is_first and self._kept_rows is None:
            model, calibration = self._model, self._calibration
        else:
            if not is_first:
                batch = self._kept_rows.followed_by(batch, self._model, settings)
            if stays_pairwise(settings):
                batch = batch.without_zero_weights()
                return self._fit(batch, settings, MAX_HARD_STREAM_ROWS)
            if np.count_nonzero(batch.weights) <= MAX_KEPT_ROWS:
                return self._fit(batch.without_zero_weights(), settings)
            kernel = kernel_for(self, batch.X, batch.weights)
            model, calibration = start_low_rank(kernel, batch, settings), None
        if gives_probabilities(self):
            model, calibration = add_calibrated_batch(
                model, calibration, batch, settings, self.class_weight_
            )
        else:
            model = add_batch(model, batch, settings)
        self._kept_rows, self._calibration = None, calibration
        self._store(model)

    def _store(self, model: KernelModel) -> None:
        super()._store(model)
        n_iter, one_each = (
            model.solution.n_iter,
            np.ones_like(self.intercept_, np.int32),
        )
        self.n_iter_ = one_each if n_iter is None else n_iter
        self.n_support_ = model.n_support
        if sparse.issparse(model.support_vectors):  # As in SVC.
            as_sparse = type(model.support_vectors)
            self.dual_coef_ = as_sparse(model.solution.coef)
            if model.feature_coef is not None:
                self.coef_ = as_sparse(model.feature_coef)

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Score each class, or each pair of classes.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows, or their kernel with the training rows if precomputed.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
            For two classes, positive for ``classes_[1]``. Otherwise highest for the
            predicted class or, by pairs, positive for the first of the pair.
        """
        X = self._check_new_data(X)
        model, columns = self._model, self._columns
        if self.decision_function_shape == "ovr" or len(self.classes_) == 2:
            return as_decision(model.evaluate(X, columns, model.class_scores))
        if model.solution.class_starts is not None:
            return model.evaluate(X, columns)
        scores = model.evaluate(X, columns, model.class_scores)
        first, second = np.triu_indices(len(self.classes_), 1)
        return (scores[:, first] - scores[:, second]) / 2

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Give the class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows, or their kernel with the training rows if precomputed.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        X = self._check_new_data(X)
        return self.classes_[self._model.best_classes(X, self._columns)]

    @available_if(gives_probabilities)
    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Give the probability of each class.

        The most probable class is that of `predict`, unless ``class_weight`` is set.
        It changes `predict`, while probabilities reflect how common the classes are.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows, or their kernel with the training rows if precomputed.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        logs = self.predict_log_proba(X)
        return keep_argmax(np.exp(logs), logs.argmax(axis=1))

    @available_if(gives_probabilities)
    def predict_log_proba(self, X: ArrayLike) -> FloatArray:
        """Give the logarithm of `predict_proba`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows, or their kernel with the training rows if precomputed.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        X, model = self._check_new_data(X), self._model
        if self._calibration is None:
            raise NotFittedError("predict_proba needs a fit with probability=True.")
        scores = model.evaluate(X, self._columns, model.class_scores)
        logits = self._calibration.inverse_temperature * scores
        logits = np.where(model.present, logits + self._calibration.offsets, -np.inf)
        if np.ptp(self.class_weight_[model.present]) > 0:
            return log_softmax(logits, axis=1)
        # Where the offsets would overrule `predict`, call it a tie.
        winners = scores.argmax(axis=1)
        logits[np.arange(len(logits)), winners] = logits.max(axis=1)
        return keep_argmax(log_softmax(logits, axis=1), winners)


def classifier_settings(classifier: WaveletKELMClassifier) -> Settings:
    """Check a classifier's parameters, and give those that a solver needs."""
    multi_class, shape = classifier.multi_class, classifier.decision_function_shape
    check_option("multi_class", multi_class, ("ovo", "ovr"))
    settings = check_settings(classifier, SOLVERS, pairwise=multi_class == "ovo")
    check_option("decision_function_shape", shape, ("ovr", "ovo"))
    if classifier.probability != "deprecated":
        check_flag("probability", classifier.probability)
    if settings.solver in PAIRWISE_ONLY and not settings.pairwise:
        raise ValueError(
            f"solver={settings.solver!r} fits pairs of classes. Use multi_class='ovo', "
            "or solver='nystroem' for one-hot targets."
        )
    return settings
