"""The extreme learning machine on random features: both papers' baseline."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core.jit import jit
from .._core.simd import VECTOR_SIZE, exp_of_negative, load, store, where_greater
from .._core.validation import FloatArray, check_integer, check_option, check_real
from ..kernels._kernel import mean_and_variances
from .labels import as_decision, encode_labels, weigh_classes
from .model import map_blocks
from .pairs import class_scores
from .problem import make_generator, one_hot
from .solvers.exact import solve_exact
from .solvers.nystroem import check_moment_memory, solve_moments, sum_moments
from .validation import check_new_rows, check_some_weight

# Each may overwrite its argument.
_ACTIVATIONS: dict[str, Any] = {
    "sigmoid": lambda z: _logistic(z),
    "tanh": lambda z: 2 * _logistic(2 * z) - 1,
    "relu": lambda z: np.maximum(z, 0, out=z),
}
# Standard deviation of a unit's input: wide enough to leave the sigmoid's linear part.
_INPUT_DEVIATION = 2.0


class ELMClassifier(ClassifierMixin, BaseEstimator):
    """A random hidden layer under a ridge fit to one-hot targets (Huang et al., 2006).

    The random weights are scaled to the spread of the training rows.

    Parameters
    ----------
    n_hidden : int, default=500
        Number of hidden units.
    C : float, default=1.0
        Weight of the errors against the size of the output weights.
    activation : {"sigmoid", "tanh", "relu"}, default="sigmoid"
        The hidden units' function.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows.
    random_state : int, RandomState or None, default=None
        Seeds the hidden layer. None is a fixed seed.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    class_weight_ : ndarray of shape (n_classes,)
        The weight of each class.
    hidden_weights_ : ndarray of shape (n_features, n_hidden)
        The random weights.
    hidden_biases_ : ndarray of shape (n_hidden,)
        The random biases.
    output_weights_ : ndarray of shape (n_classes, n_hidden)
        The fitted weights; one row for two classes.
    intercept_ : ndarray of shape (n_classes,)
        The fitted intercepts; one for two classes.
    n_features_in_ : int
        Number of features.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Their names, if X had string column names.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> X, y = load_iris(return_X_y=True)
    >>> ELMClassifier().fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9
    True
    """

    _stored = (
        "classes_",
        "class_weight_",
        "hidden_weights_",
        "hidden_biases_",
        "output_weights_",
        "intercept_",
        "_present",
    )

    def __init__(
        self,
        n_hidden: int = 500,
        *,
        C: float = 1.0,
        activation: str = "sigmoid",
        class_weight: Any = None,
        random_state: Any = None,
    ) -> None:
        self.n_hidden = n_hidden
        self.C = C
        self.activation = activation
        self.class_weight = class_weight
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Draw the hidden layer and fit the output weights.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            Training rows.
        y : array-like of shape (n_samples,)
            Their classes.
        sample_weight : array-like of shape (n_samples,), optional
            Multiplies C row by row.

        Returns
        -------
        self
        """
        n_hidden = check_integer("n_hidden", self.n_hidden, 1)
        C = check_real("C", self.C, brackets="(]")
        check_option("activation", self.activation, _ACTIVATIONS)
        features, values = validate_data(
            self, X, y, accept_sparse="csr", dtype=np.float64
        )
        self.classes_, labels = encode_labels(values)
        self.class_weight_, weights = weigh_classes(
            self.class_weight, self.classes_, labels, sample_weight
        )
        rows = np.flatnonzero(check_some_weight(weights))
        check_moment_memory(
            math.isqrt(n_hidden * max(min(n_hidden, len(rows)), features.shape[1])),
            "n_hidden",
        )

        rng = make_generator(self.random_state)
        mean, variances = mean_and_variances(features, weights)
        variance = variances.sum()
        scale = _INPUT_DEVIATION / math.sqrt(variance if variance > 1e-300 else 1.0)
        self.hidden_weights_ = rng.normal(0, scale, (features.shape[1], n_hidden))
        self.hidden_biases_ = (
            rng.normal(0, _INPUT_DEVIATION, n_hidden) - mean @ self.hidden_weights_
        )

        targets = one_hot(labels[rows], len(self.classes_))
        if len(rows) < n_hidden:  # The system in the rows is the smaller one.
            hidden = self._hidden(features[rows])
            coef, self.intercept_ = solve_exact(
                hidden @ hidden.T, targets, weights[rows], C, True
            )
            self.output_weights_ = coef @ hidden
        else:
            moments = sum_moments(
                lambda part: self._hidden(features[part]), rows, targets, weights[rows]
            )
            self.output_weights_, self.intercept_ = solve_moments(
                moments, targets.shape[1], C, True
            )
        self._present = np.bincount(labels, weights) > 0
        return self

    def decision_function(self, X: ArrayLike) -> FloatArray:
        """Score each class.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_samples, n_features)
            New rows.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            For two classes (n_samples,), positive for ``classes_[1]``.
        """
        return as_decision(self._scores(X))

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
        winners = self._scores(X).argmax(axis=1)
        return self.classes_[winners]

    def _hidden(self, features: Any) -> FloatArray:
        inputs = features @ self.hidden_weights_
        inputs += self.hidden_biases_
        return _ACTIVATIONS[self.activation](inputs)

    def _scores(self, X: ArrayLike) -> FloatArray:
        check_is_fitted(self, "output_weights_")
        features = check_new_rows(self, X)
        outputs = map_blocks(
            lambda part: self._hidden(features[part]) @ self.output_weights_.T,
            features.shape[0],
            len(self.hidden_biases_),
        )
        return class_scores(outputs + self.intercept_, self._present, pairwise=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _logistic(inputs: FloatArray) -> FloatArray:
    """Give 1 / (1 + exp(-inputs)). NumPy's is vectorised only under AVX-512."""
    values = inputs.ravel()
    whole = len(values) - len(values) % VECTOR_SIZE
    _overwrite_with_logistic(values[:whole])
    values[whole:] = expit(values[whole:])
    return values.reshape(inputs.shape)


@jit(_nrt=False)
def _overwrite_with_logistic(values: FloatArray) -> None:
    for i in range(0, len(values), VECTOR_SIZE):
        z = load(values, i)
        negative = 0.0 - z
        decay = exp_of_negative(where_greater(z, negative, z, negative))
        upper = 1.0 / (1.0 + decay)
        store(values, i, where_greater(z, negative, upper, decay * upper))
