"""Kernel partial least squares, as a supervised reducer."""

import math
import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils import Tags, check_array

from .._core.memory import check_memory
from .._core.validation import (
    FloatArray,
    Indices,
    check_flag,
    check_integer,
    check_option,
)
from ..kernels._kernel import Kernel, check_widths
from .base import KernelEstimator
from .model import make_model
from .problem import Samples, Solution, make_generator
from .solvers import MAX_EXACT_ROWS
from .solvers.exact import check_exact_memory
from .solvers.nystroem import fit_basis, split_moments
from .solvers.pls import pls_rotations
from .validation import check_kernel_parameters, has_named_kernel, kernel_for


class KPLSReducer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, KernelEstimator):
    """Project rows on the directions of a kernel's space that best predict the target.

    The training scores are centred and uncorrelated. With the linear kernel they are
    those of `sklearn.cross_decomposition.PLSRegression`, up to sign and scale.

    Parameters
    ----------
    n_components : int, optional
        Number of scores, which may exceed the number of classes. Those that the data
        cannot supply are zero, with a warning. By default 32, or twice the classes if
        that is more, or as many as the data supply if that is fewer.
    kernel : str or callable, default="rbf"
        "rbf", "wavelet", "linear", "poly", "sigmoid", "precomputed" or a callable.
    gamma : float, "scale" or "auto", optional
        The kernel's inverse squared width on the scaled features, as in
        `WaveletKELMClassifier`. By default "scale", with the "rbf" and "wavelet"
        kernels twice as wide: a narrow one gives all distant rows the same scores.
    scale : bool, default=True
        Whether to standardise the features and any continuous targets. Sparse
        features are scaled but not centred.
    a : float or "auto", default="auto"
        The wavelet's dilation, as in `WaveletKELMClassifier`.
    degree : int, default=3
        Degree of the "poly" kernel.
    coef0 : float, default=1.0
        Constant term of the "poly" and "sigmoid" kernels.
    target : {"auto", "classes", "continuous"}, default="auto"
        How to read a one-column y. "auto" takes it for classes unless it holds floats
        that are fractional or have more than max(20, 2 sqrt(n_samples)) values.
    solver : {"auto", "exact", "nystroem"}, default="auto"
        "auto" is "exact" up to 6,000 rows, and then "nystroem".
    n_centers : int, optional
        The most centres in a low-rank model; by default 2,000.
    random_state : int, RandomState or None, default=None
        Seeds the choice of centres. None is a fixed seed.

    Attributes
    ----------
    n_components_ : int
        Number of scores.
    support_ : ndarray of shape (n_support,)
        Indices of the training rows that the projection uses.
    support_vectors_ : {ndarray, sparse matrix} of shape (n_support, n_features)
        Those rows, as scaled; empty for a precomputed or callable kernel.
    dual_coef_ : ndarray of shape (n_components_, n_support)
        Their coefficients.
    intercept_ : ndarray of shape (n_components_,)
        What centres the scores.
    gamma_ : float
        The ``gamma`` used.
    a_ : float
        The ``a`` used.
    solver_ : str
        The solver used.
    n_features_in_ : int
        Number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> KPLSReducer(2).fit_transform(*load_wine(return_X_y=True)).shape
    (178, 2)
    """

    _stored = ("n_components_", "_model", "_mean", "_deviation")

    def __init__(
        self,
        n_components: int | None = None,
        kernel: Any = "rbf",
        gamma: float | str | None = None,
        scale: bool = True,
        *,
        a: float | str = "auto",
        degree: int = 3,
        coef0: float = 1.0,
        target: str = "auto",
        solver: str = "auto",
        n_centers: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.kernel = kernel
        self.gamma = gamma
        self.scale = scale
        self.a = a
        self.degree = degree
        self.coef0 = coef0
        self.target = target
        self.solver = solver
        self.n_centers = n_centers
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the directions.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows, or their kernel matrix if ``kernel="precomputed"``.
        y : array-like of shape (n_samples,) or (n_samples, n_targets)
            Class labels, or continuous targets.

        Returns
        -------
        self
        """
        check_kernel_parameters(self, ("exact", "nystroem"))
        check_widths("scale" if self.gamma is None else self.gamma, self.a)
        check_flag("scale", self.scale)
        check_option("target", self.target, ("auto", "classes", "continuous"))
        if self.n_components is not None:
            check_integer("n_components", self.n_components, 1)
        features, y = self._check_training_data(X, y, multi_output=True)
        labels, targets = self._encode(y)
        wanted = self.n_components or max(32, 2 * targets.shape[1])
        check_memory(24.0 * wanted * len(y), f"n_components={wanted}", "Lower it.")

        self._mean = self._deviation = None
        if self.scale and has_named_kernel(self):
            self._mean, self._deviation = _mean_and_deviation(features)
        features = self._scaled(features)
        samples = Samples(features, targets, np.ones(len(y)), np.arange(len(y)))
        kernel = self._make_kernel(samples)
        automatic = "exact" if len(y) <= MAX_EXACT_ROWS else "nystroem"
        solver = automatic if self.solver == "auto" else self.solver
        if solver == "exact":
            support = samples.indices
            coef, intercept = _fit_exact(kernel, features, targets, min(wanted, len(y)))
        else:
            rng = make_generator(self.random_state)
            support, (whitener, moments) = fit_basis(
                kernel, samples, labels, self.n_centers, rng
            )
            covariance, cross, means, _ = split_moments(moments, targets.shape[1], True)
            rotations = pls_rotations(
                cross, covariance.dot, np.asarray, min(wanted, len(whitener))
            )
            coef, intercept = rotations @ whitener.T, -rotations @ means

        self.n_components_ = self.n_components or max(len(coef), 1)
        if n_missing := self.n_components_ - len(coef):
            warnings.warn(
                f"The data supply only {len(coef)} of {self.n_components_} "
                "components: X or y is used up. The remaining columns are zero.",
                stacklevel=2,
            )
        coef = np.vstack([coef, np.zeros((n_missing, coef.shape[1]))])
        intercept = np.append(intercept, np.zeros(n_missing))
        self._store(
            make_model(kernel, solver, Solution(support, coef, intercept), samples)
        )
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Give the scores of rows.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows, or their kernel with the training rows if precomputed.

        Returns
        -------
        ndarray of shape (n_samples, n_components_)
        """
        X = self._scaled(self._check_new_data(X))
        return self._model.evaluate(X, self._columns)

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _make_kernel(self, samples: Samples) -> Kernel:
        gamma = "scale" if self.gamma is None else self.gamma
        kernel = kernel_for(self, samples.X, samples.weights, gamma=gamma)
        a_sets_width = kernel.name == "wavelet" and self.a != "auto"
        if self.gamma is None and kernel.is_stationary and not a_sets_width:
            return kernel._replace(gamma=kernel.gamma / 4, a=2 * kernel.a)
        return kernel

    def _encode(self, y: NDArray[Any]) -> tuple[Indices, FloatArray]:
        """Give class numbers, all zero if y is continuous, and centred targets."""
        y = y.reshape(len(y), -1)
        if y.shape[1] == 1 and self.target != "continuous":
            values, labels = np.unique(y[:, 0], return_inverse=True)
            is_quantity = isinstance(values[0], float | np.floating) and (
                len(values) > max(20, 2 * math.sqrt(len(y))) or any(values % 1)
            )
            if self.target == "classes" or not is_quantity:
                check_memory(
                    32.0 * len(values) * len(y),
                    f"A target of {len(values):,} classes",
                    "If y is a quantity, set target='continuous'.",
                )
                indicators = labels[:, None] == np.arange(len(values))
                return labels, indicators - indicators.mean(axis=0)
        targets = check_array(y, dtype=np.float64, input_name="y")
        mean, deviation = _mean_and_deviation(targets)
        targets = (targets - mean) / (deviation if self.scale else 1)
        return np.zeros(len(y), np.intp), targets

    def _scaled(self, X: Any) -> Any:
        if self._deviation is None:
            return X
        if sparse.issparse(X) and self._mean is None:
            return X @ sparse.diags_array(1 / self._deviation, format="csr")
        X = X.toarray() if sparse.issparse(X) else X
        scaled = X - (0 if self._mean is None else self._mean)
        return np.divide(scaled, self._deviation, out=scaled)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _mean_and_deviation(X: Any) -> tuple[Any, FloatArray]:
    """Give the columns' means, unless sparse, and deviations, 1 where constant."""
    is_dense = not sparse.issparse(X)
    with np.errstate(over="ignore", invalid="ignore"):
        scaler = StandardScaler(with_mean=is_dense).fit(X)
    if not np.isfinite(scaler.var_).all():
        raise ValueError("X or y holds values whose squares overflow. Rescale them.")
    return scaler.mean_ if is_dense else None, scaler.scale_


def _fit_exact(
    kernel: Kernel, X: Any, targets: FloatArray, n_components: int
) -> tuple[FloatArray, FloatArray]:
    """Give coefficients and intercepts on all training rows."""
    check_exact_memory(len(targets), 1)
    gram = kernel.gram(X, np.arange(len(targets)))
    size, means = np.abs(gram.diagonal()).max(), gram.mean(axis=0)
    gram -= means
    gram -= (means - means.mean())[:, None]
    if np.abs(gram.diagonal()).max() <= 1e-13 * size:  # Only rounding is left.
        gram[:] = 0

    def multiply(rows: FloatArray) -> FloatArray:
        return rows @ gram

    coef = pls_rotations(targets.T, multiply, multiply, n_components)
    coef -= coef.mean(axis=1, keepdims=True)
    return coef, -coef @ means
