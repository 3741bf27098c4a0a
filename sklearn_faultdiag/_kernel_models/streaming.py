"""Learning batch by batch, in memory that does not grow with the stream.

A short stream keeps its rows (`KeptRows`), and each batch fits them all again. A long
one keeps only their sums over some centres (`LowRankSums`), to which batches are added.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core.validation import FloatArray, Indices
from ..kernels._kernel import Kernel
from .model import KernelModel, make_model
from .problem import LowRankSums, Samples, Settings, Solution, make_generator
from .solvers import nystroem

MAX_KEPT_ROWS = 2048


class KeptRows(NamedTuple):
    """Weighted rows that stand for all seen: the support vectors, then ``other_rows``.

    The model holds the support vectors. The remaining fields cover both parts.
    """

    other_rows: Any
    y: NDArray[Any]
    weights: FloatArray
    indices: Indices

    def followed_by(self, batch: Samples, model: KernelModel) -> Samples:
        """Give these rows followed by a batch."""
        return Samples(
            _stack_rows(model.support_vectors, self.other_rows, batch.X),
            np.concatenate([self.y, batch.y]),
            np.concatenate([self.weights, batch.weights]),
            np.concatenate([self.indices, batch.indices]),
            batch.n_classes,
        )


def keep_rows(
    model: KernelModel, samples: Samples, settings: Settings
) -> tuple[KernelModel, KeptRows | None]:
    """Prepare a model of ``samples`` for later batches: keep its sums, or else rows.

    Its support is renumbered from positions in ``samples`` to positions in the stream.
    """
    labels, weights, support = samples.labels, samples.weights, model.solution.support
    sums = model.solution.sums if len(labels) > MAX_KEPT_ROWS else None
    solution = model.solution._replace(support=samples.indices[support], sums=sums)
    model = model._replace(solution=solution)
    if sums is not None or model.kernel.name == "precomputed":
        return model, None
    others = np.setdiff1d(np.flatnonzero(weights), support, assume_unique=True)
    if len(others) > MAX_KEPT_ROWS:
        # Keep a sample of them, which carries each class's whole weight.
        totals = np.bincount(labels[others], weights[others])
        rng = make_generator(settings.random_state)
        others = nystroem.sample_rows(labels, others, MAX_KEPT_ROWS, rng)
        own, weights = labels[others], weights.copy()
        weights[others] *= totals[own] / np.bincount(own, weights[others])[own]
    kept = np.concatenate([support, others])
    return model, KeptRows(
        samples.X[others], samples.y[kept], weights[kept], samples.indices[kept]
    )


def start_low_rank(kernel: Kernel, batch: Samples, settings: Settings) -> KernelModel:
    """Give a model with no centres and sums of zero, ready for `add_batch`."""
    n_targets, no_rows = batch.targets(slice(1)).shape[1], np.empty(0, np.intp)
    n_centers = settings.n_centers or nystroem.DEFAULT_CENTERS
    nystroem.check_moment_memory(1 + n_targets + n_centers)
    sums = LowRankSums(np.empty((0, 0)), np.zeros((1 + n_targets, 1 + n_targets)))
    empty = Solution(no_rows, np.empty((n_targets, 0)), np.zeros(n_targets), sums=sums)
    return make_model(kernel, "nystroem", empty, batch)


def add_batch(model: KernelModel, batch: Samples, settings: Settings) -> KernelModel:
    """Take new centres from a batch, add its rows to the sums, and solve again."""
    batch, kernel, old = batch.without_zero_weights(), model.kernel, model.solution.sums
    assert old is not None
    X, rows = batch.X, np.arange(len(batch.y))
    rng = make_generator(settings.random_state)
    n_centers = settings.n_centers or nystroem.DEFAULT_CENTERS
    candidates = nystroem.sample_rows(batch.labels, rows, n_centers, rng)
    used, quota = model.n_support.astype(np.intp), -(-n_centers // batch.n_classes)
    added, whitener = nystroem.extend_centers(
        kernel, X, batch.labels, candidates, model.columns(), old.whitener, used, quota
    )
    if not len(whitener):  # The kernel is zero so far.
        added, whitener = rows[:1], np.zeros((1, 1))
    vectors = model.support_vectors
    if len(added):
        vectors = _stack_rows(vectors, X[added])

    columns, targets = kernel.columns(vectors, slice(None)), batch.targets(rows)
    moments = nystroem.sum_moments(
        lambda part: kernel.block(X, part, columns),
        rows,
        targets,
        batch.weights,
        whitener,
    )
    # Earlier rows count as zero in the features that the new centres add.
    moments[: len(old.moments), : len(old.moments)] += old.moments
    support = np.concatenate([model.solution.support, batch.indices[added]])
    return model._replace(
        solution=nystroem.solve_sums(support, LowRankSums(whitener, moments), settings),
        support_vectors=vectors,
        n_support=model.n_support + batch.class_counts(added),
        present=model.present | batch.present(),
    ).with_feature_coef()


def _stack_rows(*parts: Any) -> Any:
    """Join arrays, any of which may be sparse."""
    if any(map(sparse.issparse, parts)):
        return sparse.vstack([sparse.csr_array(part) for part in parts], "csr")
    return np.concatenate(parts)
