"""Exact held-out outputs for every C and every fold, from one eigendecomposition.

The exact solver gives coef = H t, with H = V diag(1 / (values + 1 / C)) V'. Leaving out
the rows g is the same as replacing their targets by the held-out predictions, and those
are t_g - (H_gg)^-1 coef_g.
"""

import numpy as np

from ..._core.threads import blocks
from ..._core.validation import FloatArray, Indices
from .cholesky import EPSILON
from .exact import spectrum


def held_out_outputs(
    values: FloatArray,
    members: Indices,
    targets: FloatArray,
    weights: FloatArray,
    folds: Indices,
    Cs: FloatArray,
    fit_intercept: bool,
) -> FloatArray:
    """Predict each row by the model fitted on the members outside its fold.

    Parameters
    ----------
    values : ndarray of shape (n_rows, n_members)
        The kernel between all rows and the members.
    members : ndarray of shape (n_members,)
        The rows that this model trains on.
    targets : ndarray of shape (n_members, n_targets)
        Their targets.
    weights : ndarray of shape (n_members,)
        Their positive weights.
    folds : ndarray of shape (n_rows,)
        The fold of each row, numbered from 0.
    Cs : ndarray of shape (n_Cs,)
        Finite values of C.
    fit_intercept : bool
        Whether the model has an intercept.

    Returns
    -------
    ndarray of shape (n_Cs, n_rows, n_targets)
    """
    if not len(members):
        return np.zeros((len(Cs), len(values), targets.shape[1]))
    gram = values[members]
    eigenvalues, vectors = spectrum(gram, weights, fit_intercept)
    shifted = eigenvalues + 1 / Cs[:, None]
    shifted = np.where(shifted > 0, shifted, 1 / Cs[:, None])
    # Eigenvalues below this are rounding error, and would make H_gg singular.
    floor = len(gram) * EPSILON * eigenvalues.max(initial=0)
    inverse_values = 1 / np.maximum(shifted, floor)
    shares = fit_intercept * weights / weights.sum()
    mean_values = shares @ gram

    def solve(changed: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Fit targets (n_Cs, n_targets, n_members), each under its own C."""
        coef = _times(_times(changed, vectors) * inverse_values[:, None], vectors.T)
        return coef, (changed @ shares - coef @ mean_values)[..., None]

    all_targets = np.tile(targets.T, (len(Cs), 1, 1))
    coef, intercept = solve(all_targets)
    outputs = _times(coef, values.T) + intercept

    fold_sizes, member_folds = np.bincount(folds), folds[members]
    alone = (fold_sizes[member_folds] == 1) & (len(members) > 1)
    leverage = inverse_values @ np.square(vectors[alone]).T
    outputs[..., members[alone]] = (
        targets[alone].T - coef[..., alone] / leverage[:, None]
    )

    is_member = np.zeros(len(values), bool)
    is_member[members] = True
    for fold in np.unique(member_folds[~alone]):
        left_out = np.flatnonzero(member_folds == fold)
        if len(left_out) == len(members):
            outputs[..., folds == fold] = 0
            continue
        own, changed = vectors[left_out], all_targets.copy()
        for part in blocks(len(Cs), max(1, 2**18 // own.size)):
            H_gg = _times(own * inverse_values[part, None], own.T)
            errors = np.linalg.solve(H_gg, coef[part][..., left_out].mT)
            changed[part, :, left_out] -= errors.mT
        outputs[..., members[left_out]] = changed[..., left_out]
        if len(left_out) < fold_sizes[fold]:
            others = np.flatnonzero((folds == fold) & ~is_member)
            fold_coef, fold_intercept = solve(changed)
            outputs[..., others] = _times(fold_coef, values[others].T) + fold_intercept
    return outputs.mT


def _times(stack: FloatArray, matrix: FloatArray) -> FloatArray:
    """Multiply a stack of matrices by one matrix, in one call to BLAS."""
    depth, height, length = stack.shape
    return (stack.reshape(depth * height, length) @ matrix).reshape(
        depth, height, matrix.shape[1]
    )
