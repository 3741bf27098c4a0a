"""Learning batch by batch, in memory that does not grow with the stream.

A stream keeps its rows (`KeptRows`), and each batch fits them all again. When they
become too many, a pairwise model keeps those that matter most. Any other keeps only
their sums over some centres (`LowRankSums`), to which later batches are added.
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
# The active set refits so many in seconds at most, as it skips the easy ones.
MAX_STREAM_ROWS = 16_000
# A hard problem keeps up to so many: dropping rows inside the margin costs accuracy.
MAX_HARD_STREAM_ROWS = 64_000
# Every batch refits the kept rows, so only large batches can afford to keep more.
_KEPT_PER_NEW_ROW = 16


class KeptRows(NamedTuple):
    """Weighted rows that stand for all seen: the support vectors, then ``other_rows``.

    The model holds the support vectors. The remaining fields cover both parts.
    """

    other_rows: Any
    y: NDArray[Any]
    weights: FloatArray
    indices: Indices

    def followed_by(
        self, batch: Samples, model: KernelModel, settings: Settings
    ) -> Samples:
        """Give these rows, thinned if they are too many to refit, and then a batch."""
        X = _stack_rows(model.support_vectors, self.other_rows)
        old = Samples(X, self.y, self.weights, self.indices, batch.n_classes)
        if stays_pairwise(settings) and len(old.y) > MAX_STREAM_ROWS:
            rng = make_generator(settings.random_state)
            old = _thin(old, model, len(batch.y), rng)
        return Samples(
            _stack_rows(old.X, batch.X),
            np.concatenate([old.y, batch.y]),
            np.concatenate([old.weights, batch.weights]),
            np.concatenate([old.indices, batch.indices]),
            batch.n_classes,
        )


def stays_pairwise(settings: Settings) -> bool:
    """Say whether a long stream keeps rows for the active set, rather than sums."""
    is_active_set = settings.pairwise and settings.solver in ("auto", "active_set")
    return is_active_set and settings.n_centers is None


def _count_to_keep(n_rows: int, n_active: int, n_new: int) -> int:
    """Say how many rows to keep before a batch of ``n_new``, given the active ones."""
    # One small batch among large ones must not discard most of the rows.
    affordable = max(_KEPT_PER_NEW_ROW * n_new, n_rows - 2 * n_new)
    useful = min(3 * n_active // 2, MAX_HARD_STREAM_ROWS)
    return max(MAX_STREAM_ROWS, min(useful, affordable))


def _thin(
    samples: Samples, model: KernelModel, n_new: int, rng: np.random.Generator
) -> Samples:
    """Draw rows by their pull on the model, and reweight them.

    This is priority sampling: a row's weight is divided by its chance of being drawn,
    so on average the loss of any model stays the same.
    """
    labels, weights, n = samples.labels, samples.weights, len(samples.y)
    scores = model.evaluate(samples.X, model.columns(), model.class_scores)
    margins = scores[np.arange(n), labels]
    size = _count_to_keep(n, int(np.count_nonzero(margins < 1)), n_new)
    if n <= size:
        return samples
    # Rows beyond the margin keep some chance, as a later class may come near them.
    pull = weights * np.clip(1.1 - margins, 0.01, 2)
    pull /= np.sqrt(np.bincount(labels, pull))[labels]  # Spares the rare classes.
    # The seed is the same for every batch, but the draws must not be.
    rng = np.random.default_rng([rng.integers(2**32), samples.indices.max()])
    priority = pull / (1 - rng.random(n))
    order = np.argsort(-priority)
    weights = weights * np.maximum(priority[order[size]] / pull, 1)
    return samples._replace(weights=weights).take(np.sort(order[:size]))


def keep_rows(
    model: KernelModel,
    samples: Samples,
    settings: Settings,
    n_others: int = MAX_KEPT_ROWS,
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
    if len(others) > n_others:
        # Keep a sample of them, which carries each class's whole weight.
        totals = np.bincount(labels[others], weights[others])
        rng = make_generator(settings.random_state)
        others = nystroem.sample_rows(labels, others, n_others, rng)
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
