"""Least squares on a few centres, in memory that does not grow with the rows.

The kernel's values at the centres, whitened, are features whose inner products
approximate the kernel. A fit needs only their *moments*: the weighted Gram matrix of
the columns [1, targets, features]. Moments add up over blocks and over batches.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from ..._core.memory import check_memory
from ..._core.threads import blocks
from ..._core.validation import FloatArray, Indices
from ...kernels._kernel import Kernel
from ..problem import LowRankSums, Samples, Settings, Solution, make_generator
from .cholesky import EPSILON, solve_definite

DEFAULT_CENTERS = 2000
# A centre must add this share of the kernel's diagonal to what the others span.
_RANK_TOLERANCE = 1e-11


def fit_nystroem(kernel: Kernel, samples: Samples, settings: Settings) -> Solution:
    """Fit one-hot or continuous targets on a random sample of centres."""
    rng = make_generator(settings.random_state)
    centers, sums = fit_basis(kernel, samples, samples.labels, settings.n_centers, rng)
    return solve_sums(centers, sums, settings)


def solve_sums(centers: Indices, sums: LowRankSums, settings: Settings) -> Solution:
    """Find the centres' coefficients from the sums over all rows."""
    n_targets = len(sums.moments) - len(sums.whitener) - 1
    coef, intercept = solve_moments(
        sums.moments, n_targets, settings.C, settings.fit_intercept
    )
    return Solution(centers, coef @ sums.whitener.T, intercept, sums=sums)


def check_moment_memory(n_columns: int, parameter: str = "n_centers") -> None:
    """Refuse moments that cannot be held, with their factors and one block."""
    check_memory(
        48 * float(n_columns) ** 2,
        f"A fit on {n_columns:,} basis functions and targets",
        f"Lower {parameter}.",
    )


def independent_rows(gram: FloatArray, floor: float) -> tuple[Indices, FloatArray]:
    """Pick rows by pivoted Cholesky until the rest add less than ``floor``.

    Returns them with their whitener: the upper triangular W with W' K W = I.
    """
    if not len(gram) or not gram.diagonal().max() > floor:
        return np.empty(0, np.intp), np.empty((0, 0))
    factor, pivots, rank, _ = lapack.dpstrf(gram, tol=floor, lower=True)
    inverse = lapack.dtrtri(factor[:rank, :rank], lower=True)[0]
    return pivots[:rank].astype(np.intp) - 1, np.triu(inverse.T)


def choose_centers(
    kernel: Kernel, X: Any, candidates: Indices
) -> tuple[Indices, FloatArray]:
    """Drop the candidates that others span; give the rest and their whitener."""
    gram = kernel.gram(X, candidates)
    floor = _RANK_TOLERANCE * np.abs(gram.diagonal()).max()
    if kernel.name == "sigmoid":  # It is indefinite: keep its positive part.
        values, vectors = np.linalg.eigh(gram)
        return candidates, vectors / np.sqrt(
            np.where(values > len(gram) * floor, values, np.inf)
        )
    chosen, whitener = independent_rows(gram, floor)
    if not len(chosen):  # The kernel is zero: keep one centre, whose feature is zero.
        return candidates[:1], np.zeros((1, 1))
    return candidates[chosen], whitener


def sample_rows(
    labels: Indices, rows: Indices, size: int, rng: np.random.Generator
) -> Indices:
    """Draw rows so that a class's share goes as the root of its size."""
    rows = rng.permutation(rows)
    counts = np.bincount(labels[rows])
    keys = rank_in_class(labels[rows]) / np.sqrt(counts[labels[rows]])
    return rows[np.argsort(keys, kind="stable")[:size]]


def rank_in_class(labels: Indices) -> Indices:
    """Count, for each row, the earlier rows of its class."""
    order = np.argsort(labels, kind="stable")
    ranks = np.empty_like(order)
    ranks[order] = np.arange(len(order)) - np.searchsorted(labels[order], labels[order])
    return ranks


def extend_centers(
    kernel: Kernel,
    X: Any,
    labels: Indices,
    candidates: Indices,
    columns: Any,
    whitener: FloatArray,
    used: Indices,
    quota: int,
) -> tuple[Indices, FloatArray]:
    """Choose further centres from a batch, and extend the whitener to them.

    Each class may have ``quota`` centres, and has ``used`` some. The fewer are left,
    the more a row must differ from the centres, which saves some for a late condition.
    The features of the old centres do not change, and nor do their moments.
    """
    candidates = candidates[used[labels[candidates]] < quota]
    if not len(candidates):
        return candidates, whitener
    features = np.empty((len(candidates), 0))
    if len(whitener):
        features = kernel.block(X, candidates, columns) @ whitener
    gram = kernel.gram(X, candidates)
    scale = np.abs(gram.diagonal()).max()
    unexplained = gram.diagonal() - np.einsum("ij,ij->i", features, features)
    filled = (used[labels[candidates]] + rank_in_class(labels[candidates])) / quota
    # Rows of a batch may repeat each other, so one batch never takes the last places.
    max_filled = 0.9 + 0.1 * used[labels[candidates]] / quota
    admitted = np.flatnonzero((filled < max_filled) & (unexplained > scale * filled**8))
    features = features[admitted]
    residual = gram[np.ix_(admitted, admitted)] - features @ features.T
    chosen, corner = independent_rows(residual, 1e3 * _RANK_TOLERANCE * scale)
    if not len(chosen):
        return chosen, whitener
    border = -whitener @ (features[chosen].T @ corner)
    extended = np.block([[whitener, border], [np.zeros(border.T.shape), corner]])
    return candidates[admitted[chosen]], extended


def sum_moments(
    features: Callable[[Indices], FloatArray],
    rows: Indices,
    targets: FloatArray,
    weights: FloatArray,
    whitener: FloatArray | None = None,
) -> FloatArray:
    """Sum the moments of ``features(rows) @ whitener``, in blocks.

    ``targets`` (n_rows, n_targets) and ``weights`` have an entry for each of ``rows``.
    A block is multiplied in the precision of its features.
    """
    # Whitening the sum saves two thirds of the work, but squares the condition number.
    whiten_sum = (
        whitener is not None
        and len(rows) > 2 * len(whitener)
        and whitener.diagonal().max() < 300 * whitener.diagonal().min()
    )
    moments: Any = 0.0
    for part in blocks(len(rows), 4096):
        block = features(rows[part])
        if whitener is not None and not whiten_sum:
            block = block @ whitener
        columns = np.ones((len(block), 1)), targets[part], block
        block = np.concatenate(columns, axis=1, dtype=block.dtype)
        block *= np.sqrt(weights[part, None]).astype(block.dtype)
        moments = np.add(moments, block.T @ block, dtype=np.float64)
    if whitener is not None and whiten_sum:
        first = len(moments) - len(whitener)
        moments[:, first:] = moments[:, first:] @ whitener
        moments[first:] = whitener.T @ moments[first:]
    return moments


def split_moments(
    moments: FloatArray, n_targets: int, center: bool
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """Give F'F, T'F and the means of F and T, for features F and targets T."""
    means = center * moments[0] / moments[0, 0]
    targets, features = slice(1, 1 + n_targets), slice(1 + n_targets, None)
    products = moments[:, features] - np.outer(moments[0], means[features])
    return products[features], products[targets], means[features], means[targets]


def solve_moments(
    moments: FloatArray,
    n_targets: int,
    C: float,
    fit_intercept: bool,
    penalty: FloatArray | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Minimise c' penalty c + C sum_i w_i (t_i - c' f_i - b)^2 for each target.

    The penalty is by default the identity. Returns the c as rows, and the b.
    """
    system, cross, feature_means, target_means = split_moments(
        moments, n_targets, fit_intercept
    )
    if penalty is not None:
        system += penalty / C
    # Rounding can leave the sums indefinite: add the smallest jitter that cures it.
    jitter = 4 * len(system) * EPSILON * moments.diagonal()[1 + n_targets :] + 1e-150
    for growth in 100.0 ** np.arange(8):
        coef = solve_definite(system, (penalty is None) / C + growth * jitter, cross)
        if coef is not None:
            return coef, target_means - coef @ feature_means
    raise ValueError("The features or weights are too large to sum. Rescale them.")


def fit_basis(
    kernel: Kernel,
    samples: Samples,
    strata: Indices,
    n_centers: int | None,
    rng: np.random.Generator,
) -> tuple[Indices, LowRankSums]:
    """Draw centres from every stratum, and sum the moments of all rows."""
    X, rows = samples.X, np.flatnonzero(samples.weights)
    targets, weights = samples.targets(rows), samples.weights[rows]
    n_centers = min(n_centers or DEFAULT_CENTERS, len(rows))
    check_moment_memory(n_centers + targets.shape[1])
    centers, whitener = choose_centers(
        kernel, X, sample_rows(strata, rows, n_centers, rng)
    )
    columns = kernel.columns(X, centers)
    moments = sum_moments(
        lambda part: kernel.block(X, part, columns), rows, targets, weights, whitener
    )
    return centers, LowRankSums(whitener, moments)
