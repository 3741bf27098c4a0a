"""Wavelet and Gaussian kernel matrices of wide sparse rows, which stay sparse.

cos(u - v) = cos u cos v (1 + tan u tan v), and the last factor is 1 unless both rows
have the feature. So the cost is that of a sparse matrix product. The product is summed
as logarithms, since its three parts can overflow where the whole does not.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.jit import jit
from .._core.validation import FloatArray


def pack_sparse(
    X: Any, decay: float, frequency: float, *, by_feature: bool
) -> tuple[Any, ...]:
    """Give CSR rows as pointers, indices, values, tangents, row logs and row signs."""
    rows = np.repeat(np.arange(X.shape[0]), np.diff(X.indptr))
    cosines = np.cos(frequency * X.data)
    logs = np.bincount(rows, np.log(np.abs(cosines)) - decay * X.data**2, X.shape[0])
    signs = 1.0 - 2 * (np.bincount(rows, cosines < 0, X.shape[0]) % 2)
    entries = X.tocsc() if by_feature else X
    return (
        entries.indptr.astype(np.intp),
        entries.indices.astype(np.intp),
        math.sqrt(2 * decay) * entries.data,
        np.tan(frequency * entries.data),
        logs.astype(np.float64),
        signs,
    )


def sparse_kernel_matrix(left: tuple[Any, ...], right: tuple[Any, ...]) -> FloatArray:
    """Compute the kernel between rows packed by row and rows packed by feature."""
    logs, signs = np.add.outer(left[4], right[4]), np.outer(left[5], right[5])
    _add_shared_features(*left[:4], *right[:4], logs, signs)
    np.exp(np.minimum(logs, 0, out=logs), out=logs)
    return np.multiply(logs, signs, out=logs)


@jit
def _add_shared_features(
    row_starts: NDArray[np.intp],
    features: NDArray[np.intp],
    left_values: FloatArray,
    left_tangents: FloatArray,
    feature_starts: NDArray[np.intp],
    columns: NDArray[np.intp],
    right_values: FloatArray,
    right_tangents: FloatArray,
    logs: FloatArray,
    signs: FloatArray,
) -> None:
    for row in range(len(logs)):
        for i in range(row_starts[row], row_starts[row + 1]):
            for j in range(
                feature_starts[features[i]], feature_starts[features[i] + 1]
            ):
                logs[row, columns[j]] += left_values[i] * right_values[j]
                factor = 1 + left_tangents[i] * right_tangents[j]
                if factor != 1:
                    logs[row, columns[j]] += np.log(abs(factor))
                    if factor < 0:
                        signs[row, columns[j]] *= -1
