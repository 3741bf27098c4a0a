"""Checks of the kernel estimators' parameters and data."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length
from sklearn.utils.validation import column_or_1d, validate_data

from .._core.memory import check_memory
from .._core.validation import (
    FloatArray,
    check_flag,
    check_integer,
    check_option,
    check_real,
)
from ..kernels._kernel import (
    KERNELS,
    Kernel,
    check_widths,
    make_kernel,
    sets_gamma_alone,
)
from .problem import Settings

_MAX_EXACT_C = 1000
# A script that sets gamma has usually had its C tuned for the hinge loss as well.
_MAX_EXACT_C_WITH_GAMMA = 100


def check_kernel_parameters(estimator: Any, solvers: Iterable[str]) -> None:
    """Check the parameters that every kernel estimator has, apart from the widths."""
    if not callable(estimator.kernel):
        check_option("kernel", estimator.kernel, KERNELS)
    check_integer("degree", estimator.degree, 0)
    check_real("coef0", estimator.coef0, -np.inf)
    check_option("solver", estimator.solver, ("auto", *solvers))
    if estimator.n_centers is not None:
        check_integer("n_centers", estimator.n_centers, 1)


def check_settings(
    estimator: Any, solvers: Iterable[str], *, pairwise: bool
) -> Settings:
    """Check the parameters that the classifier and the regressor share."""
    check_kernel_parameters(estimator, solvers)
    check_widths(estimator.gamma, estimator.a)
    check_real("C", estimator.C, brackets="(]")
    check_flag("fit_intercept", estimator.fit_intercept)
    return Settings(
        float(estimator.C),
        bool(estimator.fit_intercept),
        estimator.solver,
        pairwise,
        estimator.n_centers,
        estimator.random_state,
        max_exact_C(estimator.kernel, estimator.gamma, estimator.a),
        _kernel_name(estimator),
    )


def max_exact_C(kernel: Any, gamma: float | str, a: float | str) -> float:
    """Give the C above which a classifier needs the hinge loss to match SVC.

    At a large C, least squares bends to put even the easy rows on their targets, and
    overfits. Setting ``a`` asks for the paper's model, which is least squares at any C.
    """
    if kernel not in ("wavelet", "rbf"):
        return _MAX_EXACT_C
    if a != "auto":
        return np.inf
    return _MAX_EXACT_C_WITH_GAMMA if sets_gamma_alone(gamma, a) else _MAX_EXACT_C


def has_named_kernel(estimator: Any) -> bool:
    """Say whether the kernel is computed here: neither precomputed nor a callable."""
    return not callable(estimator.kernel) and estimator.kernel != "precomputed"


def _kernel_name(estimator: Any) -> str:
    return estimator.kernel if has_named_kernel(estimator) else "precomputed"


def can_stream(estimator: Any) -> bool:
    """Say whether an estimator offers ``partial_fit``, as `available_if` asks."""
    if not has_named_kernel(estimator):
        raise AttributeError("partial_fit needs a named kernel, to compute with.")
    return True


def kernel_for(estimator: Any, X: Any, weights: FloatArray, **widths: Any) -> Kernel:
    """Make an estimator's kernel for training rows; ``widths`` replace its own."""
    return make_kernel(
        _kernel_name(estimator),
        X,
        check_some_weight(weights),
        gamma=widths.get("gamma", estimator.gamma),
        a=widths.get("a", estimator.a),
        degree=estimator.degree,
        coef0=estimator.coef0,
        fit_intercept=getattr(estimator, "fit_intercept", True),
        C=getattr(estimator, "C", None),
    )


def check_weights(sample_weight: ArrayLike | None, n_rows: int) -> FloatArray:
    """Give one finite, non-negative weight per row."""
    if sample_weight is None or np.isscalar(sample_weight):
        sample_weight = np.full(n_rows, 1.0 if sample_weight is None else sample_weight)
    weights = np.array(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight must have shape ({n_rows},); got {weights.shape}."
        )
    if not (valid := np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(
            f"sample_weight must be finite and not negative; got {weights[~valid][0]}."
        )
    return weights


def check_some_weight(weights: FloatArray) -> FloatArray:
    """Refuse weights that leave nothing to learn from."""
    if not weights.any():
        raise ValueError(
            "Every row has a weight of zero; at least one must be positive."
        )
    return weights


def check_training_data(
    estimator: Any, X: Any, y: Any, *, reset: bool = True, multi_output: bool = False
) -> tuple[Any, NDArray[Any]]:
    """Give X as `Kernel` takes it, and y as an array.

    For a callable kernel X becomes its kernel matrix, which then counts as precomputed.
    """
    if callable(estimator.kernel):
        # As in SVC, the callable gets X as it came, which need not hold numbers.
        check_consistent_length(X, y)
        validate_data(estimator, X, y, skip_check_array=True)
        y = check_array(y, ensure_2d=False, dtype=None, input_name="y")
        check_memory(
            16 * float(len(y)) ** 2,
            f"A callable kernel on {len(y):,} rows",
            "Use a named kernel, which is computed in blocks.",
        )
        X = call_kernel(estimator.kernel, X, X)
        y = y if multi_output else column_or_1d(y, warn=True)
    else:
        X, y = validate_data(
            estimator,
            X,
            y,
            reset=reset,
            accept_sparse="csr" if has_named_kernel(estimator) else False,
            dtype=np.float64,
            order="C",
            multi_output=multi_output,
        )
    if estimator.kernel == "precomputed" and X.shape != (y.shape[0], y.shape[0]):
        raise ValueError(
            "The kernel matrix of the training rows must be square, with a row for "
            f"each label; got shape {X.shape}."
        )
    return X, y.toarray() if sparse.issparse(y) else y


def check_new_rows(estimator: Any, X: Any) -> Any:
    """Check rows given to a fitted estimator."""
    # scikit-learn's checks take several times as long as predicting one row.
    if (
        type(X) is np.ndarray
        and X.dtype == np.float64
        and X.shape[1:] == (getattr(estimator, "n_features_in_", None),)
        and len(X)
        and not hasattr(estimator, "feature_names_in_")
        and np.isfinite(X).all()
    ):
        return X
    return validate_data(
        estimator, X, reset=False, accept_sparse="csr", dtype=np.float64
    )


def call_kernel(kernel: Any, X: Any, Y: Any) -> FloatArray:
    """Call a user's kernel, and check what it returns."""
    values = kernel(X, Y)
    values = values.toarray() if sparse.issparse(values) else values
    values = check_array(values, dtype=np.float64, order="C", input_name="kernel")
    expected = tuple(A.shape[0] if hasattr(A, "shape") else len(A) for A in (X, Y))
    if values.shape != expected:
        raise ValueError(
            f"kernel(X, Y) must return shape {expected}, with a row for each of X "
            f"and a column for each of Y; got {values.shape}."
        )
    return values
