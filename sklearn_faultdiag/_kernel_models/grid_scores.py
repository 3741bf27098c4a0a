"""Cross-validated scores of a grid of classifiers, by the cheapest route to them."""

import copy
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import get_scorer

from .._core.memory import check_memory
from .._core.threads import thread_map
from .._core.validation import FloatArray, Indices
from ..kernels._kernel import KERNELS_WITH_GAMMA
from .base import check_weights
from .calibration import GivenScores, fit_sharpness
from .class_machine import gives_probabilities
from .classifier import WaveletKELMClassifier
from .labels import one_hot, scores_of, weigh_classes
from .solvers.exact import (
    MAX_SHARED_ROWS,
    check_exact_memory,
    fit_exact_pairs,
    solve_exact,
)
from .solvers.held_out import held_out_outputs
from .solvers.pairs import class_pairs, combine, pair_members, sort_by_class
from .splits import make_splits

# For so few splits, factorising each system is cheaper than one eigendecomposition.
_FEW_SPLITS = 6
_MANY_SPLITS = 100


class _Problem(NamedTuple):
    """A checked classifier, whose ``classes_`` are set, with its data and scorer."""

    model: WaveletKELMClassifier
    table: Any
    labels: Indices
    sample_weight: FloatArray
    scorer: Any  # None for accuracy.

    def weights(self, train: Any = slice(None)) -> FloatArray:
        """Give the rows' final weights in a fit on ``train``, which may repeat rows."""
        counts = np.bincount(
            np.arange(len(self.labels))[train], minlength=len(self.labels)
        )
        model = self.model
        weights = weigh_classes(
            model.class_weight, model.classes_, self.labels, counts * self.sample_weight
        )[1]
        if not weights.any():
            raise ValueError("A split leaves no training row of weight above zero.")
        return weights

    def score(self, estimator: Any, X: Any, rows: Indices) -> float:
        """Score an estimator on X, which stands for ``rows``."""
        y, weights = self.model.classes_[self.labels[rows]], self.sample_weight[rows]
        if self.scorer is None:
            return float(np.average(estimator.predict(X) == y, weights=weights))
        if (weights == 1).all():
            return float(self.scorer(estimator, X, y))
        return float(self.scorer(estimator, X, y, sample_weight=weights))


def score_grid(
    model: WaveletKELMClassifier,
    table: Any,
    labels: Indices,
    sample_weight: Any,
    groups: Any,
    Cs: list[float],
    widths: list[dict[str, Any]],
    cv: Any,
    scoring: Any,
) -> tuple[FloatArray, int]:
    """Give scores (n_Cs * n_widths, n_scored_splits), and the number of splits."""
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(
            f"scoring must be one name, a callable or None; got {scoring!r}."
        )
    scorer = None if scoring in (None, "accuracy") else get_scorer(scoring)
    problem = _Problem(
        model, table, labels, check_weights(sample_weight, len(labels)), scorer
    )
    # The formulas for held-out rows need a system that is positive definite.
    can_decompose = (
        model._solver_for(labels, problem.weights()) == "exact"
        and model.kernel != "sigmoid"
        and max(Cs) < np.inf
    )
    splits = make_splits(cv, table, model.classes_, labels, groups, can_decompose)
    n_splits = len(splits.tests)
    calibrates = cv is not None and scorer is not None and gives_probabilities(model)
    # What a fit derives from its rows must be derived split by split. Only the default
    # scheme may take class weights from all rows, when its splits are slivers.
    follows_split = (
        calibrates
        or (
            model.class_weight == "balanced"
            and (cv is not None or n_splits <= _MANY_SPLITS)
        )
        or (
            cv is not None
            and model.kernel in KERNELS_WITH_GAMMA
            and {"a": "auto", "gamma": "scale"} in widths
        )
    )
    decomposes = (
        can_decompose
        and splits.is_partition
        and n_splits > _FEW_SPLITS
        and not follows_split
    )

    def for_each_split(function: Any, candidate: WaveletKELMClassifier) -> list[Any]:
        return thread_map(
            lambda k: function(
                problem, candidate, Cs, splits.train(k), splits.tests[k]
            ),
            range(n_splits),
            # Large fits have threads of their own, and would multiply the memory.
            operations=100.0 * n_splits * len(labels) ** 2 * (len(labels) <= 3000),
        )

    results = []
    for width in widths:
        candidate = copy.copy(model).set_params(**width)
        if calibrates:
            results.append(np.transpose(for_each_split(_calibrated_scores, candidate)))
            continue
        if decomposes:
            held = _decomposed_scores(problem, candidate, np.array(Cs), splits.folds)
            by_split = [held[:, test] for test in splits.tests]
        else:
            by_split = for_each_split(_refit_scores, candidate)
        results.append(_apply_scorer(problem, by_split, splits.tests, pool=cv is None))
    return np.stack(results, axis=1).reshape(len(Cs) * len(widths), -1), n_splits


def _apply_scorer(
    problem: _Problem, by_split: list[FloatArray], tests: list[Indices], *, pool: bool
) -> FloatArray:
    """Turn each split's class scores (n_Cs, n_test, n_classes) into one score a C."""
    rows, held = np.concatenate(tests), np.concatenate(by_split, axis=1)
    labels, weights = problem.labels[rows], problem.sample_weight[rows]
    edges = np.cumsum([0] + [len(test) for test in tests])
    totals = np.add.reduceat(weights, edges[:-1])
    if problem.scorer is None:
        right = np.add.reduceat(
            (held.argmax(axis=2) == labels) * weights, edges[:-1], axis=1
        )
        if len(rows) == len(tests):  # Between single rows, weights would cancel.
            return right[:, totals > 0] / totals[totals > 0].mean()
        return right[:, totals > 0] / totals[totals > 0]
    parts = [slice(*edges[i : i + 2]) for i in np.flatnonzero(totals)]
    # Most scores mean nothing on one row, or on one recording of one class.
    if (pool or len(rows) == len(tests)) and any(
        np.ptp(labels[part]) == 0 for part in parts
    ):
        parts = [slice(None)]
    results = []
    for scores in held:
        sharpness = cache(partial(fit_sharpness, scores, labels, weights))
        estimator = GivenScores(problem.model.classes_, sharpness)
        results.append(
            [problem.score(estimator, scores[part], rows[part]) for part in parts]
        )
    return np.array(results)


def _decomposed_scores(
    problem: _Problem, model: WaveletKELMClassifier, Cs: FloatArray, folds: Indices
) -> FloatArray:
    """Give held-out class scores (n_Cs, n_rows, n_classes) from eigendecompositions."""
    table, labels, weights = problem.table, problem.labels, problem.weights()
    n_rows, n_classes = len(labels), len(model.classes_)
    rows, starts = sort_by_class(labels, weights, n_classes)
    pairwise = model.multi_class == "ovo" and n_classes > 2
    pairs = class_pairs(n_classes) if pairwise else [(0, 1)]
    largest = int(np.sort(np.diff(starts))[-2:].sum()) if pairwise else len(rows)
    check_exact_memory(largest, 6)
    check_memory(
        8 * n_rows * (len(rows) + 4.0 * largest + 2 * len(Cs) * len(pairs)),
        f"Exact cross-validation on {n_rows:,} rows of {n_classes} classes",
        "Use cv=5 with solver='auto'.",
    )
    kernel = model._make_kernel(table, weights)
    # Transposed, so that a class's share of it is contiguous.
    values = kernel.block(table, rows, kernel.columns(table, np.arange(n_rows)))

    def solve(pair: tuple[int, int]) -> FloatArray:
        if pairwise:
            members, signs = pair_members(starts, *pair)
            part, chosen, targets = values[members], rows[members], signs[:, None]
        else:
            part, chosen, targets = values, rows, one_hot(labels[rows], n_classes)
        return held_out_outputs(
            part.T, chosen, targets, weights[chosen], folds, Cs, model.fit_intercept
        )

    outputs = np.concatenate(
        thread_map(solve, pairs, operations=10.0 * len(pairs) * largest**3), axis=2
    )
    counts = np.zeros((folds.max() + 1, n_classes))
    np.add.at(counts, (folds[rows], labels[rows]), 1)
    # A fold can hold the whole of a class, which its model then never saw.
    kinds, kind_of_fold = np.unique(
        counts < counts.sum(axis=0), axis=0, return_inverse=True
    )
    scores = np.empty((len(Cs), n_rows, n_classes))
    for kind, present in enumerate(kinds):
        chosen = kind_of_fold.ravel()[folds] == kind
        flat = scores_of(
            outputs[:, chosen].reshape(-1, outputs.shape[2]), present, pairwise
        )
        scores[:, chosen] = flat.reshape(len(Cs), -1, n_classes)
    return scores


def _refit_scores(
    problem: _Problem,
    model: WaveletKELMClassifier,
    Cs: list[float],
    train: Indices,
    test: Indices,
) -> FloatArray:
    """Give one split's class scores (n_Cs, n_test, n_classes), by refitting."""
    table, labels, weights = problem.table, problem.labels, problem.weights(train)
    kernel = model._make_kernel(table, weights)
    solver = model._solver_for(labels, weights)
    n_classes = len(model.classes_)
    rows, starts = sort_by_class(labels, weights, n_classes)
    if solver != "exact" or max(len(rows), len(test)) > MAX_SHARED_ROWS:
        models = (copy.copy(model).set_params(C=C) for C in Cs)
        arguments = kernel, table, labels, weights, test, solver
        return np.array([each._refit_scores(*arguments) for each in models])

    gram = kernel.gram(table, rows)
    block = kernel.block(table, test, kernel.columns(table, rows))
    pairwise = model.multi_class == "ovo" and n_classes > 2
    fit_intercept, scores = bool(model.fit_intercept), []
    for C in Cs:
        if pairwise:
            _, coef, intercept, *_ = fit_exact_pairs(
                kernel, table, rows, starts, weights, C, fit_intercept, gram
            )
        else:
            coef, intercept = solve_exact(
                gram, one_hot(labels[rows], n_classes), weights[rows], C, fit_intercept
            )
        outputs = combine(block, coef, starts if pairwise else None) + intercept
        scores.append(scores_of(outputs, np.diff(starts) > 0, pairwise))
    return np.array(scores)


def _calibrated_scores(
    problem: _Problem,
    model: WaveletKELMClassifier,
    Cs: list[float],
    train: Indices,
    test: Indices,
) -> list[float]:
    """Score one split by whole fits, since their calibration has folds of its own."""
    model, table = clone(model), problem.table
    if not model._has_named_kernel():
        model, table = model.set_params(kernel="precomputed"), table[:, train]
    y, weights = problem.model.classes_[problem.labels], problem.sample_weight
    scores = []
    for C in Cs:
        model.set_params(C=C).fit(table[train], y[train], weights[train])
        scores.append(problem.score(model, table[test], test))
    return scores
