"""Coordinates in which whatever varies within a class counts for little."""

import numpy as np
from numpy.typing import NDArray
from scipy import linalg

from .._core.validation import FloatArray

# Variance added to each feature, in shares of its own and of the median feature's.
_OWN_SHRINKAGE, _COMMON_SHRINKAGE = 0.4, 0.5


def fit_whitening(
    features: FloatArray, class_of: NDArray[np.intp], n_blocks: int
) -> tuple[FloatArray, list[FloatArray]]:
    """Model the classes as Gaussians with one covariance.

    Parameters
    ----------
    features : ndarray of shape (n_rows, n_features)
        The rows.
    class_of : ndarray of shape (n_rows,)
        The classes, numbered from 0.
    n_blocks : int
        The number of equal runs of features that count as independent. With one for
        each channel, the cost grows with the channels and not with their cube.

    Returns
    -------
    means : ndarray of shape (n_classes, n_features)
    factors : list of ndarray
        For each block, the triangular matrix that gives its rows unit covariance.
    """
    means = np.stack(
        [features[class_of == k].mean(axis=0) for k in range(class_of.max() + 1)]
    )
    residuals = features - means[class_of]
    # Classes without any spread still need a scale.
    common = max(
        np.median(np.einsum("ij,ij->j", residuals, residuals)) / len(residuals),
        1e-12 * means.var(),
        np.finfo(float).tiny ** 0.5,
    )
    factors = []
    for block in np.array_split(residuals, min(n_blocks, features.shape[1]), axis=1):
        covariance = block.T @ block / len(block)
        added = _OWN_SHRINKAGE * covariance.diagonal() + _COMMON_SHRINKAGE * common
        covariance[np.diag_indices_from(covariance)] += added
        root = linalg.cholesky(covariance.T, overwrite_a=True, check_finite=False)
        factors.append(linalg.lapack.dtrtri(root, overwrite_c=True)[0])
    return means, factors


def whiten(features: FloatArray, factors: list[FloatArray]) -> FloatArray:
    """Map rows to coordinates in which a class has unit covariance."""
    blocks = np.array_split(features, len(factors), axis=1)
    return np.hstack([b @ factor for b, factor in zip(blocks, factors, strict=True)])


def best_log_density(
    whitened: FloatArray, centres: FloatArray, factors: list[FloatArray]
) -> FloatArray:
    """Give each row's log density under the nearest class, but for a constant."""
    nearness = (whitened @ centres.T - np.vecdot(centres, centres) / 2).max(axis=1)
    log_scale = sum(np.log(factor.diagonal()).sum() for factor in factors)
    return nearness - np.vecdot(whitened, whitened) / 2 + log_scale
