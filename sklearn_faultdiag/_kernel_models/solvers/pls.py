"""Partial least squares in a kernel's feature space (Rosipal and Trejo, 2001)."""

from collections.abc import Callable

import numpy as np

from ..._core.validation import FloatArray

Operator = Callable[[FloatArray], FloatArray]


def pls_rotations(
    cross: FloatArray, covariance: Operator, metric: Operator, n_components: int
) -> FloatArray:
    """Find the directions whose scores covary most with what is left of the targets.

    For centred features F and targets Y, a direction is a row of coordinates in any
    basis. In that of the training rows, ``cross`` is Y' and both operators multiply by
    the centred kernel matrix. In an orthonormal one, ``metric`` does nothing.

    Parameters
    ----------
    cross : ndarray of shape (n_targets, n_coordinates)
        Y'F.
    covariance : callable
        Multiplies a direction by F'F.
    metric : callable
        Maps directions u to the m for which m @ v is the inner product of u and v.
    n_components : int
        The most directions to find.

    Returns
    -------
    ndarray of shape (n_found, n_coordinates)
        Scaled as ``PLSRegression.x_rotations_``. The scores are uncorrelated.
    """
    cross, measured_cross = cross.copy(), metric(cross).copy()
    rotations, measured_loadings = np.zeros((2, n_components, cross.shape[1]))
    # An eigenvector's sign is arbitrary: make its product with this vector positive.
    # The entries are unequal, so that balanced classes do not make the product zero.
    ramp = np.sqrt(np.arange(2, len(cross) + 2))
    for k in range(n_components):
        values, vectors = np.linalg.eigh(cross @ measured_cross.T)
        if k == 0:
            first_value = values[-1]
        if not values[-1] > max(1e-14 * first_value, 0):
            return rotations[:k]
        target_weights = vectors[:, -1] * np.copysign(
            values[-1] ** -0.5, vectors[:, -1] @ ramp
        )
        rotation = target_weights @ cross
        for _ in range(2):  # Once more, to remove what rounding left.
            rotation -= (measured_loadings[:k] @ rotation) @ rotations[:k]
        loading = covariance(rotation)
        measured = metric(loading)
        variance = measured @ rotation
        if k == 0:
            first_variance = variance
        if not variance > max(1e-11 * first_variance, 0):
            return rotations[:k]
        explained = measured_cross @ rotation / variance
        cross -= np.outer(explained, loading)
        measured_cross -= np.outer(explained, measured)
        rotations[k], measured_loadings[k] = rotation, measured / variance
    return rotations
