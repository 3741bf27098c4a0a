"""How the classifier trains: pairs or one-hot targets, and held-out calibration."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.validation import FloatArray, Indices
from ..kernels._kernel import Kernel
from .base import MAX_EXACT_ROWS, make_generator, map_blocks
from .calibration import N_FOLDS, calibration_folds, fit_sharpness
from .labels import one_hot, scores_of
from .machine import SMALL_ROWS, KernelMachine
from .solvers.active_set import fit_active_set
from .solvers.exact import fit_exact_pairs
from .solvers.pairs import Expansion, combine, sort_by_class

# Rows in all, and in the two largest classes. Past these the active set is faster.
_EXACT_LIMITS = (SMALL_ROWS, 600), (MAX_EXACT_ROWS, 256)


def gives_probabilities(classifier: Any) -> bool:
    """Read ``probability``, for which SVC's default "deprecated" means off."""
    return not isinstance(classifier.probability, str) and bool(classifier.probability)


class ClassMachine(KernelMachine):
    """A kernel machine on class numbers, with a score for each class."""

    multi_class: str
    classes_: NDArray[Any]

    def _targets(self, y: NDArray[Any]) -> FloatArray:
        return one_hot(y, len(self.classes_))

    def _labels(self, y: NDArray[Any]) -> tuple[Indices, int]:
        return y, len(self.classes_)

    def _choose_solver(self, class_sizes: Indices) -> str:
        n_rows, largest_pair = class_sizes.sum(), np.sort(class_sizes)[-2:].sum()
        if self.multi_class == "ovr":
            return "exact" if n_rows <= MAX_EXACT_ROWS else "nystroem"
        is_small = any(
            n_rows <= rows and largest_pair <= pair for rows, pair in _EXACT_LIMITS
        )
        return "exact" if is_small else "active_set"

    def _is_pairwise(self, solver: str) -> bool:
        return self.multi_class == "ovo" and solver != "nystroem"

    def _starts_of(self, support_labels: Indices, solver: str) -> Indices | None:
        if not self._is_pairwise(solver):
            return None
        return np.searchsorted(support_labels, np.arange(len(self.classes_) + 1))

    def _classes_in(self, y: Indices, weights: FloatArray) -> NDArray[np.bool_]:
        return np.bincount(y, weights, len(self.classes_)) > 0

    def _solve(
        self,
        kernel: Kernel,
        table: Any,
        y: NDArray[Any],
        weights: FloatArray,
        solver: str,
    ) -> tuple[Expansion, tuple[FloatArray, FloatArray] | None]:
        if not self._is_pairwise(solver):
            return super()._solve(kernel, table, y, weights, solver)
        rows, starts = sort_by_class(y, weights, len(self.classes_))
        C, fit_intercept = float(self.C), bool(self.fit_intercept)
        problem = kernel, table, rows, starts, weights, C, fit_intercept
        if solver == "exact":
            fitted = fit_exact_pairs(*problem)
        else:
            fitted = fit_active_set(
                *problem, self.n_centers, make_generator(self.random_state)
            )
        if len(self.classes_) == 2:  # As in SVC, a lone model favours the second class.
            fitted = fitted._replace(coef=-fitted.coef, intercept=-fitted.intercept)
        return fitted, None

    def _fit_rows(
        self,
        table: Any,
        y: NDArray[Any],
        weights: FloatArray,
        numbers: Indices | None = None,
    ) -> None:
        super()._fit_rows(table, y, weights, numbers)
        self._present = self._classes_in(y, weights)
        self._sharpness: float | None = None
        self._held_out: dict[str, Any] = {}
        if not gives_probabilities(self):
            return
        kernel, folds = self._kernel, calibration_folds(table, y, weights)
        # One fold of large data holds rows enough to find one number.
        n_folds = 1 if len(y) > N_FOLDS * SMALL_ROWS else N_FOLDS
        for fold in np.intersect1d(folds, range(n_folds)):
            held = np.flatnonzero(folds == fold)
            scores = self._refit_scores(
                kernel, table, y, weights * (folds != fold), held, self.solver_
            )
            self._hold_out(scores, y[held], weights[held])
        self._calibrate()

    def _refit_scores(
        self,
        kernel: Kernel,
        table: Any,
        y: Indices,
        weights: FloatArray,
        rows: Indices,
        solver: str,
    ) -> FloatArray:
        """Score some rows by a model of other weights, leaving this one as it is."""
        fitted = self._solve(kernel, table, y, weights, solver)[0]
        columns = kernel.columns(table, fitted.support, fitted.precision)
        starts = self._starts_of(y[fitted.support], solver)
        present = self._classes_in(y, weights)

        def score(part: slice) -> FloatArray:
            block = kernel.block(table, rows[part], columns)
            outputs = combine(block, fitted.coef, starts) + fitted.intercept
            return scores_of(outputs, present, starts is not None)

        return map_blocks(score, len(rows), len(fitted.support))

    def _add_to_stream(
        self, table: Any, y: NDArray[Any], weights: FloatArray, numbers: Indices
    ) -> None:
        seen = self._classes_in(y, weights)
        rows = np.flatnonzero(weights)
        if not len(self.support_):
            self._present, self._sharpness = seen, None
            self._held_out = {}
            # There is no model yet to hold rows out from.
            if gives_probabilities(self):
                held = np.arange(len(rows)) % N_FOLDS == 0
                early, rows = rows[~held], rows[held]
                super()._add_to_stream(
                    table[early], y[early], weights[early], numbers[early]
                )
        if gives_probabilities(self):
            # A batch is held out until it is learnt, so score it first.
            known = rows[self._present[y[rows]]][-SMALL_ROWS:]
            if len(known):
                self._hold_out(
                    self._outputs(table[known], self._scores), y[known], weights[known]
                )
            self._calibrate()
        super()._add_to_stream(table[rows], y[rows], weights[rows], numbers[rows])
        self._present = self._present | seen

    def _hold_out(
        self, scores: FloatArray, labels: Indices, weights: FloatArray
    ) -> None:
        """Remember the latest held-out scores, labels and weights."""
        latest = {"scores": scores, "labels": labels, "weights": weights}
        for name, old in self._held_out.items():
            latest[name] = np.concatenate([old, latest[name]])
        self._held_out = {
            name: values[-N_FOLDS * SMALL_ROWS :] for name, values in latest.items()
        }

    def _calibrate(self) -> None:
        self._sharpness, held = 1.0, self._held_out
        if held and np.count_nonzero(self._present) > 1:
            numbers = np.cumsum(self._present) - 1
            self._sharpness = fit_sharpness(
                held["scores"][:, self._present],
                numbers[held["labels"]],
                held["weights"],
            )

    def _keep_models(self, expansion: Expansion) -> None:
        counts = np.bincount(self._support_labels, minlength=len(self.classes_))
        self.n_support_ = counts.astype(np.int32)
        self._class_starts = self._starts_of(self._support_labels, self.solver_)
        one_round = np.ones(len(expansion.intercept), np.int32)
        self.n_iter_ = one_round if expansion.n_iter is None else expansion.n_iter
        super()._keep_models(expansion)

    def _scores(self, outputs: FloatArray) -> FloatArray:
        return scores_of(outputs, self._present, self._class_starts is not None)
