"""Cross-validated scores of a grid of classifiers, by the cheapest route to them."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._core.memory import check_memory
from .._core.threads import blocks, thread_map
from .._core.validation import FloatArray, Indices
from ..kernels._kernel import KERNELS_WITH_GAMMA
from .classifier import WaveletKELMClassifier, gives_probabilities
from .labels import weigh_classes
from .pairs import class_pairs, class_scores, pair_members
from .problem import Samples, Settings, kernel_needs_hinge
from .scoring import apply_scorer, score_estimator
from .solvers import choose_solver, solve
from .solvers.exact import MAX_SHARED_ROWS, check_exact_memory, fit_exact
from .solvers.held_out import held_out_outputs
from .splits import Splits, make_splits
from .validation import has_named_kernel, kernel_for, max_exact_C

Widths = dict[str, Any]  # Values of "a" and "gamma".

# For so few splits, factorising each system is cheaper than one eigendecomposition.
_FEW_SPLITS = 6
_MANY_SPLITS = 100
# Rows in all, and in the two largest classes.
_LEAVE_OUT_LIMITS = (2048, 600), (MAX_SHARED_ROWS, 256)


class Search(NamedTuple):
    """The unfitted classifier that is tuned, with its checked data and scorer."""

    classifier: WaveletKELMClassifier
    settings: Settings
    X: Any
    classes: NDArray[Any]
    labels: Indices
    sample_weight: FloatArray
    scorer: Any  # None for accuracy.

    def samples(self, train: Indices | slice = slice(None)) -> Samples:
        """Give all rows, weighted for a fit on ``train``, which may repeat rows."""
        rows = np.arange(len(self.labels))
        weights = np.bincount(rows[train], minlength=len(rows)) * self.sample_weight
        _, weights = weigh_classes(
            self.classifier.class_weight, self.classes, self.labels, weights
        )
        if not (isinstance(train, slice) or weights.any()):
            raise ValueError("A split leaves no training row of weight above zero.")
        return Samples(self.X, self.labels, weights, rows, len(self.classes))

    def settings_for(self, C: float, width: Widths) -> Settings:
        """Give the settings of one candidate."""
        limit = max_exact_C(self.classifier.kernel, **width)
        return self.settings._replace(C=C, max_exact_C=limit)

    def with_exact_solver(self) -> "Search":
        """Settle "auto" on the exact solver, if it leaves rows out at little cost."""
        samples, settings = self.samples(), self.settings
        is_small = any(samples.is_within(*limits) for limits in _LEAVE_OUT_LIMITS)
        needs_hinge = settings.pairwise and kernel_needs_hinge(samples, settings)
        if needs_hinge or not (is_small and settings.solver == "auto"):
            return self
        return self._replace(
            classifier=clone(self.classifier).set_params(solver="exact"),
            settings=settings._replace(solver="exact"),
        )

    def classifier_for(
        self, C: float, width: Widths, train: Indices
    ) -> WaveletKELMClassifier:
        """Give a candidate for all rows, with the loss that it had on ``train``.

        The best C and width for one loss can be poor for the other.
        """
        settings = self.settings_for(C, width)
        scored, final = (
            choose_solver(self.samples(rows), settings) for rows in (train, slice(None))
        )
        search = self.with_exact_solver() if scored == "exact" != final else self
        return clone(search.classifier).set_params(C=C, **width)


def score_grid(
    search: Search, Cs: list[float], widths: list[Widths], cv: Any, groups: Any
) -> tuple[FloatArray, Splits]:
    """Give scores (n_Cs * n_widths, n_scored_splits), and the splits."""
    model, _, X, classes, labels, weights, scorer = search
    samples = search.samples()
    # The formulas for held-out rows need a system that is positive definite.
    can_decompose = (
        all(
            choose_solver(samples, search.settings_for(max(Cs), width)) == "exact"
            for width in widths
        )
        and model.kernel != "sigmoid"
        and max(Cs) < np.inf
    )
    splits = make_splits(cv, X, classes, labels, groups, can_decompose)
    n_splits = len(splits.tests)
    calibrates = cv is not None and scorer is not None and gives_probabilities(model)
    # Temperature, balanced class weights and gamma="scale" depend on the training rows,
    # so they need a fit for each split. With cv=None, gamma comes from all rows,
    # and so do class weights if a split leaves out under 1% of the rows on average.
    needs_refits = (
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
        and not needs_refits
    )

    def score(by_split: list[FloatArray]) -> FloatArray:
        return apply_scorer(
            scorer, by_split, splits.tests, classes, labels, weights, pool=cv is None
        )

    if decomposes:
        held = (
            _decomposed_scores(search, width, np.array(Cs), splits.folds)
            for width in widths
        )
        results = [score([of_all[:, test] for test in splits.tests]) for of_all in held]
    elif calibrates:
        found = _map_splits(_calibrated_scores, search, widths, Cs, splits)
        results = [np.transpose(by_split) for by_split in found]
    else:
        found = _map_splits(_refit_scores, search, widths, Cs, splits)
        results = [score(by_split) for by_split in found]
    return np.stack(results, axis=1).reshape(len(Cs) * len(widths), -1), splits


def _map_splits(
    function: Callable[..., Any],
    search: Search,
    widths: list[Widths],
    Cs: list[float],
    splits: Splits,
) -> Iterator[list[Any]]:
    """Yield, for each width, the function's result on every split."""
    n_rows, n_splits = len(search.labels), len(splits.tests)
    # Large fits have threads of their own, and would multiply the memory.
    is_small = n_rows <= 3000

    def run(job: tuple[Widths, int]) -> Any:
        width, split = job
        return function(search, width, Cs, splits.train(split), splits.tests[split])

    # Several widths at a time, as five splits alone would leave a second thread idle.
    for part in blocks(len(widths), 8 if is_small else 1):
        jobs = list(itertools.product(widths[part], range(n_splits)))
        found = thread_map(
            run, jobs, operations=100.0 * n_splits * n_rows**2 * is_small
        )
        yield from (found[of_width] for of_width in blocks(len(jobs), n_splits))


def _decomposed_scores(
    search: Search, width: Widths, Cs: FloatArray, folds: Indices
) -> FloatArray:
    """Give held-out class scores (n_Cs, n_rows, n_classes) from eigendecompositions."""
    samples, settings = search.samples(), search.settings
    X, labels, weights, all_rows, n_classes = samples
    n_rows, (rows, starts) = len(labels), samples.by_class()
    pairwise = settings.pairwise and n_classes > 2
    pairs = class_pairs(n_classes) if pairwise else [(0, 1)]
    largest = int(np.sort(np.diff(starts))[-2:].sum()) if pairwise else len(rows)
    check_exact_memory(largest, 6)
    check_memory(
        8 * n_rows * (len(rows) + 4.0 * largest + 2 * len(Cs) * len(pairs)),
        f"Exact cross-validation on {n_rows:,} rows of {n_classes} classes",
        "Use cv=5 with solver='auto'.",
    )
    kernel = kernel_for(search.classifier, X, weights, **width)
    # Transposed, so that a class's share of it is contiguous.
    values = kernel.block(X, rows, kernel.columns(X, all_rows))

    def solve_pair(pair: tuple[int, int]) -> FloatArray:
        if pairwise:
            members, signs = pair_members(starts, *pair)
            part, chosen, targets = values[members], rows[members], signs[:, None]
        else:
            part, chosen, targets = values, rows, samples.targets(rows)
        return held_out_outputs(
            part.T, chosen, targets, weights[chosen], folds, Cs, settings.fit_intercept
        )

    outputs = np.concatenate(
        thread_map(solve_pair, pairs, operations=10.0 * len(pairs) * largest**3), axis=2
    )
    counts = np.zeros((folds.max() + 1, n_classes))
    np.add.at(counts, (folds[rows], labels[rows]), 1)
    # A fold can hold the whole of a class, which its model then never saw.
    class_sets, set_of_fold = np.unique(
        counts < counts.sum(axis=0), axis=0, return_inverse=True
    )
    scores = np.empty((len(Cs), n_rows, n_classes))
    for index, present in enumerate(class_sets):
        chosen = set_of_fold.ravel()[folds] == index
        flat = class_scores(
            outputs[:, chosen].reshape(-1, outputs.shape[2]), present, pairwise
        )
        scores[:, chosen] = flat.reshape(len(Cs), -1, n_classes)
    return scores


def _refit_scores(
    search: Search, width: Widths, Cs: list[float], train: Indices, test: Indices
) -> FloatArray:
    """Give one split's class scores (n_Cs, n_test, n_classes), by refitting."""
    X, samples = search.X, search.samples(train)
    kernel = kernel_for(search.classifier, X, samples.weights, **width)
    (rows, _), present = samples.by_class(), samples.present()
    X_test, gram, scores = X[test], None, []
    for C in Cs:
        settings = search.settings_for(C, width)
        is_exact = choose_solver(samples, settings) == "exact"
        if not is_exact or max(len(rows), len(test)) > MAX_SHARED_ROWS:
            model = solve(kernel, samples, settings)
            scores.append(model.evaluate(X_test, model.columns(), model.class_scores))
            continue
        if gram is None:  # The exact solver keeps every row, so all C share these.
            gram = kernel.gram(X, rows)
            block = kernel.block(X, test, kernel.columns(X, rows))
        outputs = fit_exact(kernel, samples, settings, gram).outputs(block)
        scores.append(class_scores(outputs, present, settings.pairwise))
    return np.array(scores)


def _calibrated_scores(
    search: Search, width: Widths, Cs: list[float], train: Indices, test: Indices
) -> list[float]:
    """Score one split by whole fits, since their calibration has folds of its own."""
    model, X = clone(search.classifier).set_params(**width), search.X
    if not has_named_kernel(model):
        model, X = model.set_params(kernel="precomputed"), X[:, train]
    y, weights = search.classes[search.labels], search.sample_weight
    scores = []
    for C in Cs:
        model.set_params(C=C).fit(X[train], y[train], weights[train])
        scores.append(
            score_estimator(search.scorer, model, X[test], y[test], weights[test])
        )
    return scores
