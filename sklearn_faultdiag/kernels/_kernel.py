"""Every kernel behind one interface, and the widths that follow the data."""

import math
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.extmath import safe_sparse_dot

from .._core.threads import blocks
from .._core.validation import FloatArray, Indices, check_option, check_real
from ._sparse import pack_sparse, pack_sparse_columns, sparse_kernel_matrix
from ._tiles import kernel_matrix, pack

KERNELS_WITH_GAMMA = ("wavelet", "rbf", "poly", "sigmoid")
KERNELS = (*KERNELS_WITH_GAMMA, "linear", "precomputed")
MORLET_FREQUENCY = 1.75
# The wavelet's curvature at zero, over that of its Gaussian envelope.
_CURVATURE = 1 + MORLET_FREQUENCY**2
# Rows further than this many widths from the origin lose their differences in float32.
_MAX_FLOAT32_DISTANCE = 100


class Kernel(NamedTuple):
    """A kernel with its widths settled.

    Its methods take all of X (dense, CSR, or kernel values if precomputed)
    and the ``rows`` wanted. ``origin`` is subtracted from dense rows, for accuracy;
    where it is None, rows are kept sparse. ``column_weights``, if any, multiply the
    terms of the linear kernel: see `_limit_columns`.
    """

    name: str
    gamma: float = 1.0
    a: float = math.inf
    degree: int = 3
    coef0: float = 0.0
    origin: FloatArray | None = None
    column_weights: FloatArray | None = None

    @property
    def is_stationary(self) -> bool:
        """Say whether the kernel depends on x - y alone."""
        return self.name in ("wavelet", "rbf")

    def columns(
        self, X: Any, rows: Indices | slice, dtype: DTypeLike = np.float64
    ) -> Any:
        """Prepare rows to be the columns of any number of calls to `block`.

        ``dtype`` is the least precision that will do.
        """
        if self.name == "precomputed":
            return rows
        Y = self.convert(X[rows])
        if not self.is_stationary:
            Y = Y if self.origin is None else Y - self.origin
            if self.column_weights is not None:
                Y = Y * self.column_weights
            return Y.T.tocsr() if self.origin is None else Y.T
        if self.origin is None:
            return pack_sparse_columns(Y, *self._rates(), dtype)
        decay, frequency = self._rates()
        if np.dtype(dtype) == np.float32:
            distance = np.abs(Y - self.origin).max(initial=0) * math.sqrt(decay)
            dtype = dtype if distance < _MAX_FLOAT32_DISTANCE else np.float64
        return pack(Y, self.origin, decay, -frequency, dtype), len(Y)

    def block(self, X: Any, rows: Indices | slice, columns: Any) -> NDArray[Any]:
        """Compute the kernel between rows and prepared columns."""
        if self.name == "precomputed":
            if isinstance(rows, slice):
                return X[rows].take(columns, axis=1)
            return X.take(rows[:, None] * X.shape[1] + columns)  # Faster than np.ix_.
        X = self.convert(X[rows])
        if not self.is_stationary:
            return self._of_products(X, columns)
        if self.origin is None:
            entries = pack_sparse(X, *self._rates(), columns.values.dtype)
            return sparse_kernel_matrix(entries, columns)
        return self._of_panels(X, columns, symmetric=False)

    def gram(
        self, X: Any, rows: Indices, dtype: DTypeLike = np.float64
    ) -> NDArray[Any]:
        """Compute the kernel among rows, as a new C-ordered array."""
        columns = self.columns(X, rows, dtype)
        if self.is_stationary and self.origin is None:
            if columns.values.dtype == dtype:
                return sparse_kernel_matrix(columns, columns)
        elif self.is_stationary and columns[0].dtype == dtype:
            return self._of_panels(self.convert(X[rows]), columns, symmetric=True)
        gram = np.empty((len(rows), len(rows)), dtype)
        for part in blocks(len(rows), 512):
            with np.errstate(over="ignore"):  # Solvers notice what float32 cannot hold.
                gram[part] = self.block(X, rows[part], columns)
        return gram

    def convert(self, X: Any) -> Any:
        """Make rows dense or sparse, as this kernel takes them."""
        if self.origin is not None or self.name == "precomputed":
            return X if isinstance(X, np.ndarray) else X.toarray()
        X = sparse.csr_array(X)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
        return X

    def _rates(self) -> tuple[float, float]:
        """Give the envelope's decay and the oscillation's angular frequency."""
        if self.name == "rbf":
            return self.gamma, 0.0
        return self.gamma / _CURVATURE, MORLET_FREQUENCY / self.a

    def _of_panels(self, X: Any, columns: Any, *, symmetric: bool) -> NDArray[Any]:
        right, n_columns = columns
        left = pack(X, cast(FloatArray, self.origin), *self._rates(), right.dtype)
        return kernel_matrix(left, right, (len(X), n_columns), symmetric)

    def _of_products(self, X: Any, columns: Any) -> FloatArray:
        with np.errstate(over="ignore", invalid="ignore"):
            if self.origin is None:
                values = safe_sparse_dot(X, columns, dense_output=True)
            else:
                values = (X - self.origin) @ columns
            if self.name != "linear":
                values *= self.gamma
                values += self.coef0
            if self.name == "sigmoid":
                np.tanh(values, out=values)
            elif self.name == "poly":
                base, values = values, np.ones_like(values)
                for bit in f"{self.degree:b}":  # Many times faster than np.power.
                    values *= values
                    if bit == "1":
                        values *= base
        # Solvers square these values, and sum the squares.
        if not (values.min(initial=0) > -1e120 and values.max(initial=0) < 1e120):
            raise ValueError(
                f"The {self.name} kernel overflows on these rows. Standardise the "
                "features, or lower gamma or degree."
            )
        return values


def make_kernel(
    name: str,
    X: Any,
    weights: FloatArray,
    *,
    gamma: float | str,
    a: float | str,
    degree: int = 3,
    coef0: float = 0.0,
    fit_intercept: bool = True,
    C: float | None = None,
) -> Kernel:
    """Settle a kernel's widths on weighted training rows, for a model with this C."""
    if name == "precomputed":
        return Kernel(name)
    mean, variances = mean_and_variances(X, weights)
    variance = float(variances.sum())
    if name == "wavelet" and sets_gamma_alone(gamma, a):
        # A gamma chosen for SVC is often narrow. The wavelet of equal curvature would
        # then give a row's neighbours values of random sign.
        name = "rbf"
    is_wavelet = name == "wavelet"
    if is_wavelet and gamma == "scale" and not isinstance(a, str):
        gamma = _CURVATURE / (2 * float(a) ** 2)
    elif gamma == "scale":
        gamma = 1 / variance if variance > 1e-300 else 1.0
    elif gamma == "auto":
        gamma = 1 / X.shape[1]
    gamma = float(gamma)
    if isinstance(a, str) or not is_wavelet:
        a = math.sqrt(_CURVATURE / (2 * gamma)) if gamma else math.inf
    kernel = Kernel(name, gamma, float(a), int(degree), float(coef0))
    if not (
        sparse.issparse(X) and X.shape[1] > 64 and X.nnz < 0.05 * math.prod(X.shape)
    ):
        # An intercept absorbs a linear model's shift; poly and sigmoid would change.
        may_shift = kernel.is_stationary or (name == "linear" and fit_intercept)
        kernel = kernel._replace(origin=mean if may_shift else np.zeros_like(mean))
    if name == "linear" and C is not None:
        offsets = mean if kernel.origin is None else mean - kernel.origin
        with np.errstate(over="ignore"):  # The kernel itself reports an overflow.
            limited = _limit_columns(variances + offsets**2, C * weights.sum())
        return kernel._replace(column_weights=limited)
    return kernel


def sets_gamma_alone(gamma: float | str, a: float | str) -> bool:
    """Say whether the widths are given as a script for SVC gives them."""
    return gamma != "scale" and a == "auto"


def _limit_columns(mean_squares: FloatArray, total_C: float) -> FloatArray | None:
    """Weigh down columns so large that the others would be lost in their rounding.

    The coefficient of such a column is so small that it is not penalised in effect.
    That still holds at the limit, so the model is the same to about 1 part in 1e8.
    """
    smallest = mean_squares[mean_squares > 0].min(initial=np.inf)
    limit = 1e8 * max(smallest, 1 / max(total_C, 1e-100))
    if not limit < mean_squares.max() < np.inf:
        return None
    return limit / np.maximum(mean_squares, limit)


def mean_and_variances(X: Any, weights: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Give the weighted mean and variance of each column."""
    shares = weights / weights.sum()
    with np.errstate(over="ignore", invalid="ignore"):
        if sparse.issparse(X):
            mean = X.T @ shares
            square = X.multiply(X).T @ shares
            start = 0.0
        else:
            # Measured from one of the rows, an offset cannot swamp the spread.
            start, mean, square = X[shares.argmax()], np.zeros(X.shape[1]), 0.0
            for part in blocks(len(X), 4096):
                offsets = X[part] - start
                mean += np.einsum("i,ij->j", shares[part], offsets)
                square += np.einsum("i,ij->j", shares[part], offsets * offsets)
        variances = square - mean * mean
        is_finite = math.isfinite(variances.sum())
    if not is_finite:
        raise ValueError(
            f"X holds values as large as {abs(X).max():g}, whose squares overflow. "
            "Rescale the features."
        )
    return start + mean, variances


def check_widths(gamma: Any, a: Any) -> None:
    """Check the two width parameters of an estimator."""
    if isinstance(gamma, str):
        check_option("gamma", gamma, ("scale", "auto"))
    else:
        check_real("gamma", gamma, brackets="[)")
    if isinstance(a, str):
        check_option("a", a, ("auto",))
    else:
        check_real("a", a, 1e-150, 1e150)


def wavelet_kernel(
    X: ArrayLike, Y: ArrayLike | None = None, *, a: float, gamma: float | None = None
) -> FloatArray:
    """Compute the Morlet wavelet kernel between the rows of X and Y.

    With d = x - y, it is ``prod(cos(1.75 d / a)) * exp(-|d|^2 / (2 a^2))``: Eq. 34 of
    Li et al. (2021). It is positive definite, though entries can be negative.

    Parameters
    ----------
    X : {array-like, sparse matrix} of shape (n_rows_X, n_features)
        The first rows.
    Y : {array-like, sparse matrix} of shape (n_rows_Y, n_features), optional
        The second rows; by default X.
    a : float
        The wavelet's dilation. The larger, the slower it oscillates.
    gamma : float, optional
        Sets the envelope apart from ``a``, to ``exp(-gamma |d|^2 / (1 + 1.75^2))``.

    Returns
    -------
    ndarray of shape (n_rows_X, n_rows_Y)

    Examples
    --------
    >>> wavelet_kernel([[0.0], [1.0]], a=1.0).round(3)
    array([[ 1.   , -0.108],
           [-0.108,  1.   ]])
    """
    check_real("a", a, 1e-150, 1e150)
    if gamma is not None:
        check_real("gamma", gamma, brackets="[)")
    left = right = check_array(X, "csr", dtype=np.float64, input_name="X")
    if Y is not None and Y is not X:
        right = check_array(Y, "csr", dtype=np.float64, input_name="Y")
    if left.shape[1] != right.shape[1]:
        raise ValueError(
            f"X and Y must have the same number of features; got {left.shape[1]} and "
            f"{right.shape[1]}."
        )
    rows = np.arange(right.shape[0])
    kernel = make_kernel(
        "wavelet",
        right,
        np.ones(len(rows)),
        gamma="scale" if gamma is None else gamma,
        a=a,
    )
    if left is right:
        return kernel.gram(right, rows)
    return kernel.block(left, slice(None), kernel.columns(right, rows))
