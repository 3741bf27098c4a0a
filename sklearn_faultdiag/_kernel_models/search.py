"""The classifier that chooses C, a and gamma by cross-validation."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.stats import rankdata
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import LeaveOneOut
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.validation import FloatArray, check_integer, check_real
from ..kernels._kernel import KERNELS_WITH_GAMMA, check_widths
from .classifier import WaveletKELMClassifier, classifier_settings, gives_probabilities
from .grid_scores import Search, score_grid
from .labels import encode_labels
from .scoring import check_scoring
from .validation import check_training_data, check_weights, kernel_for

_SEARCH_PARAMETERS = ("Cs", "gammas", "a_values", "cv", "scoring")


class WaveletKELMClassifierCV(ClassifierMixin, BaseEstimator):
    """`WaveletKELMClassifier` with C, a and gamma chosen by cross-validation.

    The scores are those of refitting each candidate on each split. Wherever the exact
    solver applies they cost far less: all values of C share a kernel matrix, and any
    number of folds share its eigendecomposition.

    Parameters
    ----------
    Cs : int or array-like of float, default=10
        Values of C, or how many to space evenly on a log scale from 0.1 to 1,000.
    gammas : int or array-like, default=5
        Values of ``gamma``, or how many to space evenly on a log scale from 1/16 to 4
        times that of "scale".
    a_values : array-like, default=("auto",)
        Values of ``a``, each tried with every ``gamma``. "auto" leaves ``gamma`` set
        alone, which gives a Gaussian kernel unless it is "scale".
    cv : int, splitter or iterable of splits, optional
        By default leave one row out or, given ``groups``, one group. Where each
        split costs a fit (a solver that is not exact, the "sigmoid" kernel, an infinite
        C), single rows or more than ten groups are merged into five folds. An integer
        means stratified folds, which keep ``groups`` whole.
    scoring : str or callable, optional
        A scikit-learn scorer; by default accuracy. Scorers of probabilities get one
        calibration for all splits, unless ``cv`` is given and ``probability`` is on.
    kernel : str or callable, default="wavelet"
        As in `WaveletKELMClassifier`, like all that follow.
    fit_intercept : bool, default=True
        Whether each model has an intercept.
    degree : int, default=3
        Degree of the "poly" kernel.
    coef0 : float, default=0.0
        Constant term of the "poly" and "sigmoid" kernels.
    multi_class : {"ovo", "ovr"}, default="ovo"
        A model for each pair of classes, or one-hot targets.
    solver : {"auto", "exact", "active_set", "nystroem"}, default="auto"
        The solver. If ``cv`` is None and the kernel is a wavelet or Gaussian, "auto"
        means "exact" at every C on up to 2,048 rows with at most 600 in any two classes
        (or 6,000 with 256), for ``best_estimator_`` too. "exact" keeps leave-one-out at
        any size that fits in memory.
    n_centers : int, optional
        The most centres in a low-rank model.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows.
    probability : bool, default=False
        Whether to offer `predict_proba`.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        Whether `decision_function` has a column for each class or for each pair.
    random_state : int, RandomState or None, default=None
        Seeds the solvers for large data. None is a fixed seed.

    Attributes
    ----------
    best_estimator_ : WaveletKELMClassifier
        The best candidate, fitted on all rows. It holds the coefficients.
    best_params_ : dict
        Its ``C``, ``a`` and ``gamma``. Of tied candidates the first is taken.
    best_score_ : float
        Its mean held-out score.
    best_index_ : int
        Its place in ``cv_results_``.
    C_ : float
        The C chosen.
    gamma_ : float
        The ``gamma`` chosen, as a number.
    a_ : float
        The ``a`` chosen, as a number.
    cv_results_ : dict of ndarray
        As in `GridSearchCV`, without times. Splits are listed if there are at most 100.
    n_splits_ : int
        Number of splits.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    n_features_in_ : int
        Number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> model = WaveletKELMClassifierCV().fit(*load_iris(return_X_y=True))
    >>> model.n_splits_, len(model.cv_results_["params"]), model.best_score_ > 0.95
    (150, 50, True)
    """

    _stored = (
        "best_estimator_",
        "best_params_",
        "best_score_",
        "best_index_",
        "C_",
        "gamma_",
        "a_",
        "cv_results_",
        "n_splits_",
        "classes_",
    )
    # As with group splitters, `groups` is routed here without being asked for.
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        Cs: Any = 10,
        gammas: Any = 5,
        a_values: Any = ("auto",),
        cv: Any = None,
        *,
        scoring: Any = None,
        kernel: Any = "wavelet",
        fit_intercept: bool = True,
        degree: int = 3,
        coef0: float = 0.0,
        multi_class: str = "ovo",
        solver: str = "auto",
        n_centers: int | None = None,
        class_weight: Any = None,
        probability: bool = False,
        decision_function_shape: str = "ovr",
        random_state: Any = None,
    ) -> None:
        self.Cs = Cs
        self.gammas = gammas
        self.a_values = a_values
        self.cv = cv
        self.scoring = scoring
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

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Score every candidate, and fit the best on all rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows, or their kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), optional
            Weights of the rows, in fitting and in scoring.
        groups : array-like of shape (n_samples,), optional
            The recording or unit of each row. Windows of one recording resemble each
            other, so without it the scores of windows are too high.

        Returns
        -------
        self
        """
        classifier = self._classifier()
        settings = classifier_settings(classifier)
        features, y = check_training_data(classifier, X, y)
        classes, labels = encode_labels(y)
        weights = check_weights(sample_weight, len(labels))
        scorer = check_scoring(self.scoring)
        search = Search(
            classifier, settings, features, classes, labels, weights, scorer
        )
        if self.cv is None or isinstance(self.cv, LeaveOneOut):
            search = search.with_exact_solver()
        Cs, widths = self._grid(
            kernel_for(classifier, features, search.samples().weights).gamma
        )
        scores, splits = score_grid(search, Cs, widths, self.cv, groups)
        self.n_splits_ = len(splits.tests)

        candidates = [{"C": C, **width} for C in Cs for width in widths]
        if np.isnan(scores).any(axis=1).all():
            raise ValueError(
                f"scoring={self.scoring!r} is NaN on some split for every candidate."
            )
        self.cv_results_ = results = _tabulate(candidates, scores, self.n_splits_)
        self.best_index_ = int(results["rank_test_score"].argmin())
        self.best_params_ = candidates[self.best_index_]
        self.best_score_ = float(results["mean_test_score"][self.best_index_])

        of_C, of_width = divmod(self.best_index_, len(widths))
        best = search.classifier_for(Cs[of_C], widths[of_width], splits.train(0))
        best.fit(X, y, sample_weight)
        self.best_estimator_, self.classes_ = best, best.classes_
        self.C_, self.gamma_, self.a_ = best.C, best.gamma_, best.a_
        for name in "n_features_in_", "feature_names_in_":
            self.__dict__.pop(name, None)
            if hasattr(best, name):
                setattr(self, name, getattr(best, name))
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Score each class, as `WaveletKELMClassifier.decision_function` does.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples,), (n_samples, n_classes) or (n_samples, n_pairs)
        """
        return self._best().decision_function(X)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Give the class of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples,)
        """
        return self._best().predict(X)

    @available_if(gives_probabilities)
    def predict_proba(self, X: ArrayLike) -> FloatArray:
        """Give the probability of each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._best().predict_proba(X)

    @available_if(gives_probabilities)
    def predict_log_proba(self, X: ArrayLike) -> FloatArray:
        """Give the logarithm of `predict_proba`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
        """
        return self._best().predict_log_proba(X)

    def _best(self) -> WaveletKELMClassifier:
        if not hasattr(self, "best_estimator_"):
            check_is_fitted(self, "best_estimator_")
        return self.best_estimator_

    def _classifier(self) -> WaveletKELMClassifier:
        parameters = self.get_params(deep=False)
        for name in _SEARCH_PARAMETERS:
            del parameters[name]
        return WaveletKELMClassifier(**parameters)

    def _grid(self, scale: float) -> tuple[list[float], list[dict[str, Any]]]:
        """List the values of C, and of the widths that this kernel has."""
        Cs = [
            check_real("Cs", C, brackets="(]")
            for C in _values("Cs", self.Cs, 0.1, 1000)
        ]
        gammas = _values("gammas", self.gammas, scale / 16, scale * 4)
        a_values = _listed("a_values", self.a_values)
        for gamma in gammas:
            for a in a_values:
                check_widths(gamma, a)
        if self.kernel != "wavelet":
            a_values = ["auto"]
        if self.kernel not in KERNELS_WITH_GAMMA:
            gammas = ["scale"]
        return Cs, [{"a": a, "gamma": gamma} for a in a_values for gamma in gammas]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self._classifier()).input_tags
        return tags


def _values(name: str, grid: Any, low: float, high: float) -> list[Any]:
    """Read a grid that is a count, one value or a list of them."""
    if isinstance(grid, int | np.integer):
        if check_integer(name, grid, 1, 1000) == 1:
            return [low**0.5 * high**0.5]
        return np.geomspace(low, high, grid).tolist()
    return _listed(name, grid)


def _listed(name: str, grid: Any) -> list[Any]:
    """Give one value or several as a list that is not empty."""
    if not (values := np.atleast_1d(np.asarray(grid, dtype=object)).tolist()):
        raise ValueError(f"{name} must not be empty.")
    return values


def _tabulate(
    candidates: list[dict[str, Any]], scores: FloatArray, n_splits: int
) -> dict[str, Any]:
    """Lay out scores (n_candidates, n_scored_splits) as GridSearchCV does."""
    results: dict[str, Any] = {"params": candidates}
    for name in candidates[0]:
        values = [candidate[name] for candidate in candidates]
        has_names = any(isinstance(value, str) for value in values)
        results[f"param_{name}"] = np.array(values, object if has_names else float)
    if scores.shape[1] == n_splits <= 100:
        results |= {f"split{i}_test_score": s for i, s in enumerate(scores.T.copy())}
    means = scores.mean(axis=1)
    # Rounded, so that the order of a sum cannot break a tie.
    comparable = np.nan_to_num(means, nan=-np.inf).clip(-1e290).round(12)
    return results | {
        "mean_test_score": means,
        "std_test_score": scores.std(axis=1),
        "rank_test_score": rankdata(-comparable, "min").astype(np.int32),
    }
