"""What every solver takes and gives."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.sampling import draw_seed
from .._core.validation import FloatArray, Indices
from .pairs import combine


class Samples(NamedTuple):
    """Checked training rows.

    Attributes
    ----------
    X : {ndarray, CSR matrix} of shape (n_rows, n_features)
        The rows, or their kernel matrix if it is precomputed.
    y : ndarray of shape (n_rows,) or (n_rows, n_targets)
        Class numbers, or continuous targets.
    weights : ndarray of shape (n_rows,)
        Sample weights times class weights. Rows of weight zero are not fitted.
    indices : ndarray of shape (n_rows,)
        The position of each row among all that the estimator has been given.
    n_classes : int
        Number of classes; continuous targets count as one.
    """

    X: Any
    y: NDArray[Any]
    weights: FloatArray
    indices: Indices
    n_classes: int = 1

    @property
    def labels(self) -> Indices:
        """The class number of each row."""
        return self.y if self.n_classes > 1 else np.zeros(len(self.y), np.intp)

    def targets(self, rows: Indices | slice) -> FloatArray:
        """Give least-squares targets, of shape (n_rows, n_models)."""
        y = self.y[rows]
        return one_hot(y, self.n_classes) if self.n_classes > 1 else y

    def present(self) -> NDArray[np.bool_]:
        """Say which classes have a row of positive weight."""
        return np.bincount(self.labels, self.weights, self.n_classes) > 0

    def class_counts(self, rows: Indices) -> NDArray[np.int32]:
        """Count how many of some rows are in each class."""
        return np.bincount(self.labels[rows], minlength=self.n_classes).astype(np.int32)

    def by_class(self) -> tuple[Indices, Indices]:
        """Give the rows of positive weight sorted by class, and where each starts."""
        rows, labels = np.flatnonzero(self.weights), self.labels
        rows = rows[np.argsort(labels[rows], kind="stable")]
        return rows, np.searchsorted(labels[rows], np.arange(self.n_classes + 1))

    def is_within(self, max_rows: int, max_pair: int) -> bool:
        """Compare the rows of positive weight, in all and in any two classes."""
        sizes = np.bincount(self.labels[self.weights > 0])
        return sizes.sum() <= max_rows and np.sort(sizes)[-2:].sum() <= max_pair

    def take(self, rows: Indices) -> "Samples":
        """Select rows."""
        X, y, weights, indices, n_classes = self
        return Samples(X[rows], y[rows], weights[rows], indices[rows], n_classes)

    def without_zero_weights(self) -> "Samples":
        """Select the rows of positive weight."""
        return self if self.weights.all() else self.take(np.flatnonzero(self.weights))


class Settings(NamedTuple):
    """An estimator's checked parameters.

    ``pairwise`` is ``multi_class="ovo"``. ``max_exact_C`` is the largest C at which
    "auto" fits pairs by least squares. A callable's ``kernel_name`` is "precomputed".
    """

    C: float
    fit_intercept: bool
    solver: str
    pairwise: bool
    n_centers: int | None
    random_state: Any
    max_exact_C: float
    kernel_name: str


def kernel_needs_hinge(samples: Samples, settings: Settings) -> bool:
    """Say whether the kernel is one with which least squares classifies badly.

    Only a local kernel, whose k(x, x) is constant, can level off at +1 and -1. With any
    other, a severe fault scores far beyond its target, and least squares lessens that
    error by moving the boundary past the mild faults.
    """
    if settings.kernel_name == "precomputed":
        diagonal = samples.X.diagonal()
        return not np.allclose(diagonal, diagonal[0], rtol=1e-3, atol=0)
    return settings.kernel_name in ("linear", "poly", "sigmoid")


class LowRankSums(NamedTuple):
    """The whitener of some centres, and the moments of all rows: see `nystroem`."""

    whitener: FloatArray
    moments: FloatArray


class Solution(NamedTuple):
    """Models of the form f(x) = sum_i coef_i k(x, X[support_i]) + intercept.

    Attributes
    ----------
    support : ndarray of shape (n_support,)
        The rows that the models use.
    coef : ndarray of shape (n_models, n_support) or (n_classes - 1, n_support)
        Their coefficients: a row for each model, or in the layout of `pairs`.
    intercept : ndarray of shape (n_models,)
        The intercepts.
    class_starts : ndarray of shape (n_classes + 1,) or None
        Where each class starts in the support, if the models are pairwise.
    n_iter : ndarray of shape (n_models,) or None
        The iterations of each model, if the solver iterates.
    precision : {"float64", "float32"}
        Kernel values of this type are as accurate as the solver.
    sums : LowRankSums or None
        What more rows can be added to, if the solver is low-rank.
    """

    support: Indices
    coef: FloatArray
    intercept: FloatArray
    class_starts: Indices | None = None
    n_iter: NDArray[np.int32] | None = None
    precision: str = "float64"
    sums: LowRankSums | None = None

    def outputs(self, block: FloatArray) -> FloatArray:
        """Turn kernel values (n_rows, n_support) into outputs (n_rows, n_models)."""
        return combine(block, self.coef, self.class_starts) + self.intercept


def pairwise_solution(
    support: Indices, coef: FloatArray, intercept: FloatArray, starts: Indices
) -> Solution:
    """Collect pairwise models. As in SVC, a binary one is positive for class 1."""
    if len(intercept) == 1:
        coef, intercept = -coef, -intercept
    return Solution(support, coef, intercept, starts)


def one_hot(labels: Indices, n_classes: int) -> FloatArray:
    """Give targets of +1 and -1: a column a class, or only the second of two."""
    return np.where(labels[:, None] == np.arange(n_classes == 2, n_classes), 1.0, -1.0)


def make_generator(random_state: Any) -> np.random.Generator:
    """Seed a generator. None is a fixed seed, so that default fits are repeatable."""
    return np.random.default_rng(0 if random_state is None else draw_seed(random_state))
