"""The kernel extreme learning machine for quantities, such as a fault's severity."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.utils import Tags, check_array
from sklearn.utils.metaestimators import available_if

from .._core.validation import FloatArray
from .base import KernelEstimator
from .problem import Samples, Settings
from .solvers import PAIRWISE_ONLY, SOLVERS, solve
from .streaming import MAX_KEPT_ROWS, add_batch, keep_rows, start_low_rank
from .validation import can_stream, check_settings, check_weights, kernel_for

_SOLVERS = [name for name in SOLVERS if name not in PAIRWISE_ONLY]


class WaveletKELMRegressor(RegressorMixin, KernelEstimator):
    """Kernel ridge regression with the wavelet kernel and an intercept.

    Without the intercept it is `sklearn.kernel_ridge.KernelRidge` at ``alpha = 1 / C``.

    Parameters
    ----------
    C : float, default=1.0
        Weight of the squared errors against smoothness. It may be infinite.
    a : float or "auto", default="auto"
        The wavelet's dilation, as in `WaveletKELMClassifier`.
    gamma : float, "scale" or "auto", default="scale"
        The kernel's inverse squared width, as in `WaveletKELMClassifier`.
    kernel : str or callable, default="wavelet"
        "wavelet", "rbf", "linear", "poly", "sigmoid", "precomputed" or a callable.
    fit_intercept : bool, default=True
        Whether the model has an unpenalised intercept.
    degree : int, default=3
        Degree of the "poly" kernel.
    coef0 : float, default=0.0
        Constant term of the "poly" and "sigmoid" kernels.
    solver : {"auto", "exact", "nystroem"}, default="auto"
        "auto" is "exact" up to 6,000 rows, and then "nystroem".
    n_centers : int, optional
        The most centres in a low-rank model; by default 2,000.
    random_state : int, RandomState or None, default=None
        Seeds the choice of centres. None is a fixed seed.

    Attributes
    ----------
    support_ : ndarray of shape (n_support,)
        Indices of the training rows that the model uses.
    support_vectors_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        Those rows; empty for a precomputed or callable kernel.
    dual_coef_ : ndarray of shape (n_targets, n_support)
        Their coefficients.
    intercept_ : ndarray of shape (n_targets,)
        The intercepts.
    coef_ : ndarray of shape (n_targets, n_features)
        Weights of the features, for the linear kernel only.
    gamma_ : float
        The ``gamma`` used.
    a_ : float
        The ``a`` used.
    solver_ : str
        The solver used.
    n_samples_seen_ : int
        Rows given to `fit` and to `partial_fit` since.
    n_features_in_ : int
        Number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.linspace(0, 6, 50)[:, None]
    >>> model = WaveletKELMRegressor(C=1000).fit(X, np.sin(X[:, 0]))
    >>> model.predict([[1.0]]).round(2)
    array([0.84])
    """

    _stored = ("n_samples_seen_", "_model", "_kept_rows", "_target_shape")
    _kept_rows: Any  # `KeptRows`, or None once the model has low-rank sums.
    n_samples_seen_: int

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
        solver: str = "auto",
        n_centers: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.C = C
        self.a = a
        self.gamma = gamma
        self.kernel = kernel
        self.fit_intercept = fit_intercept
        self.degree = degree
        self.coef0 = coef0
        self.solver = solver
        self.n_centers = n_centers
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows, or their kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Their values.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies C row by row.

        Returns
        -------
        self
        """
        settings = check_settings(self, _SOLVERS, pairwise=False)
        self._fit(self._check_batch(X, y, sample_weight, reset=True), settings)
        return self

    def _fit(self, samples: Samples, settings: Settings) -> None:
        kernel = kernel_for(self, samples.X, samples.weights)
        model = solve(kernel, samples, settings)
        model, self._kept_rows = keep_rows(model, samples, settings)
        self._store(model.with_feature_coef())

    @available_if(can_stream)
    def partial_fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn from one more batch, in memory that does not grow with the stream.

        Up to 2,048 rows the result is that of `fit` on them all. After that the widths
        are fixed, and the model is low-rank.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            The batch.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Its values.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies C row by row.

        Returns
        -------
        self
        """
        settings = check_settings(self, _SOLVERS, pairwise=False)
        is_first = not self.__sklearn_is_fitted__()
        batch = self._check_batch(X, y, sample_weight, reset=is_first)
        if is_first or batch.weights.any():
            self._learn_batch(batch, settings, is_first)
        return self

    def _learn_batch(self, batch: Samples, settings: Settings, is_first: bool) -> None:
        if not is_first and self._kept_rows is None:
            model = self._model
        else:
            if not is_first:
                batch = self._kept_rows.followed_by(batch, self._model, settings)
            if np.count_nonzero(batch.weights) <= MAX_KEPT_ROWS:
                return self._fit(batch.without_zero_weights(), settings)
            kernel = kernel_for(self, batch.X, batch.weights)
            model = start_low_rank(kernel, batch, settings)
        self._store(add_batch(model, batch, settings))
        self._kept_rows = None

    def predict(self, X: ArrayLike) -> FloatArray:
        """Give the value of each row.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows, or their kernel with the training rows if precomputed.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_targets)
        """
        X = self._check_new_data(X)
        return self._model.evaluate(X, self._columns).reshape(-1, *self._target_shape)

    def _check_batch(
        self, X: Any, y: Any, sample_weight: Any, *, reset: bool
    ) -> Samples:
        X, y = self._check_training_data(X, y, reset=reset, multi_output=True)
        y = check_array(y, ensure_2d=False, dtype=np.float64, input_name="y")
        if reset:
            self._target_shape = y.shape[1:]
        elif y[0].size != len(self.intercept_):
            raise ValueError(
                f"y must keep its {len(self.intercept_)} columns; got shape {y.shape}."
            )
        weights = check_weights(sample_weight, len(y))
        n_before = 0 if reset else self.n_samples_seen_
        self.n_samples_seen_ = n_before + len(y)
        return Samples(X, y.reshape(len(y), -1), weights, n_before + np.arange(len(y)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
