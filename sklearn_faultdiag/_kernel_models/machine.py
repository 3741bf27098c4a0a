"""The kernel extreme learning machine under the classifier and the regressor."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from .._core.validation import FloatArray, Indices, check_flag, check_real
from ..kernels._kernel import Kernel
from .base import KernelEstimator, check_some_weight, make_generator, map_blocks
from .solvers import nystroem
from .solvers.exact import check_exact_memory, solve_exact
from .solvers.pairs import Expansion, combine, sort_by_class

# Up to this many rows, `partial_fit` keeps them all.
SMALL_ROWS = 2048


def stack_rows(*tables: Any) -> Any:
    """Join tables, any of which may be sparse."""
    if any(map(sparse.issparse, tables)):
        return sparse.vstack([sparse.csr_array(table) for table in tables], "csr")
    return np.concatenate(tables)


class KernelMachine(KernelEstimator, ABC):
    """Fits f(x) = sum_i coef_i k(x, x_i) + b, at once or batch by batch.

    Here ``y`` is class numbers or a table of values, and ``weights`` are final. Between
    batches a model keeps either ``_kept``, rows that stand for all it has seen, or
    ``_moments``, their sums in the low-rank basis.
    """

    C: float
    fit_intercept: bool
    _kept: Any
    _moments: Any
    _whitener: Any
    _support_labels: Indices
    # Where each class starts in the support, if the layout is pairwise.
    _class_starts: Indices | None = None

    @abstractmethod
    def _targets(self, y: NDArray[Any]) -> FloatArray:
        """Give least-squares targets, of shape (n_rows, n_models)."""

    @abstractmethod
    def _labels(self, y: NDArray[Any]) -> tuple[Indices, int]:
        """Give the class number of each row, and the number of classes."""

    @abstractmethod
    def _choose_solver(self, class_sizes: Indices) -> str:
        """Say what ``solver="auto"`` means for classes of so many rows."""

    def _check_machine_parameters(self, solvers: tuple[str, ...]) -> None:
        self._check_kernel_parameters(solvers)
        check_real("C", self.C, brackets="(]")
        check_flag("fit_intercept", self.fit_intercept)

    def _solver_for(self, y: NDArray[Any], weights: FloatArray) -> str:
        if self.solver != "auto":
            return self.solver
        return self._choose_solver(np.bincount(self._labels(y)[0][weights > 0]))

    def _solve(
        self,
        kernel: Kernel,
        table: Any,
        y: NDArray[Any],
        weights: FloatArray,
        solver: str,
    ) -> tuple[Expansion, tuple[FloatArray, FloatArray] | None]:
        """Fit the rows of positive weight; also give any whitener and moments."""
        labels, n_classes = self._labels(y)
        C, fit_intercept = float(self.C), bool(self.fit_intercept)
        if solver == "exact":
            rows, _ = sort_by_class(labels, weights, n_classes)
            check_exact_memory(len(rows))
            solution = solve_exact(
                kernel.gram(table, rows),
                self._targets(y[rows]),
                weights[rows],
                C,
                fit_intercept,
            )
            return Expansion(rows, *solution), None
        centers, whitener, moments = nystroem.fit_basis(
            kernel,
            table,
            labels,
            self._targets(y),
            weights,
            self.n_centers,
            make_generator(self.random_state),
        )
        coef, intercept = nystroem.solve_moments(
            moments, len(moments) - len(whitener) - 1, C, fit_intercept
        )
        return Expansion(centers, coef @ whitener.T, intercept), (whitener, moments)

    def _fit_rows(
        self,
        table: Any,
        y: NDArray[Any],
        weights: FloatArray,
        numbers: Indices | None = None,
    ) -> None:
        """Fit afresh; ``numbers`` are the rows' places in a stream."""
        solver = self._solver_for(y, check_some_weight(weights))
        kernel = self._make_kernel(table, weights)
        expansion, basis = self._solve(kernel, table, y, weights, solver)
        support = expansion.support
        if numbers is None:
            numbers, self.n_samples_seen_ = np.arange(len(y)), len(y)
        self._keep_support(kernel, table, support, expansion.precision)
        self.solver_, self.support_ = solver, numbers[support]
        self._support_labels = self._labels(y)[0][support]
        self._keep_models(expansion)

        self._kept = self._moments = self._whitener = None
        if basis is not None and len(y) > SMALL_ROWS:
            self._whitener, self._moments = basis
        elif self._has_named_kernel():
            # The support, and a sample of the rest that carries the weight of them all.
            rest = np.setdiff1d(np.flatnonzero(weights), support, assume_unique=True)
            sample, kept_weights = rest, weights.copy()
            if len(rest) > SMALL_ROWS:
                labels = self._labels(y)[0]
                sample = nystroem.sample_rows(
                    labels, rest, SMALL_ROWS, make_generator(self.random_state)
                )
                totals = [
                    np.bincount(labels[r], weights[r])[labels[sample]]
                    for r in (rest, sample)
                ]
                kept_weights[sample] *= totals[0] / totals[1]
            kept = np.concatenate([support, sample])
            self._kept = {
                "other_rows": table[sample],
                "y": y[kept],
                "weights": kept_weights[kept],
                "numbers": numbers[kept],
            }

    def _keep_models(self, expansion: Expansion) -> None:
        self.dual_coef_, self.intercept_ = expansion.coef, expansion.intercept
        self.__dict__.pop("coef_", None)
        if self.kernel == "linear":
            origin = self._kernel.origin
            self.coef_ = self._combine(self._columns).T.copy()
            if origin is not None:
                self.intercept_ = self.intercept_ - self.coef_ @ origin

    def _combine(self, block: Any) -> FloatArray:
        if sparse.issparse(block):
            return map_blocks(
                lambda part: self._combine(block[part].toarray()), *block.shape
            )
        return combine(block, self.dual_coef_, self._class_starts)

    def _outputs(self, table: Any, finish: Callable[[FloatArray], Any]) -> NDArray[Any]:
        """Evaluate the models on checked rows, and ``finish`` each block."""
        if hasattr(self, "coef_"):
            return map_blocks(
                lambda part: finish(table[part] @ self.coef_.T + self.intercept_),
                table.shape[0],
                len(self.intercept_),
            )
        return self._map_kernel(
            table,
            lambda block: finish(self._combine(block) + self.intercept_),
            max(len(self.support_), len(self.intercept_)),
        )

    def _can_stream(self) -> bool:
        if not self._has_named_kernel():
            raise AttributeError("partial_fit needs a named kernel, to compute with.")
        return True

    def _learn_batch(self, table: Any, y: NDArray[Any], weights: FloatArray) -> None:
        """Add a checked batch to what has been learnt."""
        is_fitted = self.__sklearn_is_fitted__()
        n_before = self.n_samples_seen_ if is_fitted else 0
        numbers, self.n_samples_seen_ = n_before + np.arange(len(y)), n_before + len(y)
        if is_fitted and not weights.any():
            return
        if is_fitted and self._kept is not None:
            kept = self._kept
            table = stack_rows(self.support_vectors_, kept["other_rows"], table)
            y = np.concatenate([kept["y"], y])
            weights = np.concatenate([kept["weights"], weights])
            numbers = np.concatenate([kept["numbers"], numbers])
        if not is_fitted or self._kept is not None:
            if np.count_nonzero(weights) <= SMALL_ROWS:
                rows = np.flatnonzero(weights)
                self._fit_rows(table[rows], y[rows], weights[rows], numbers[rows])
                return
            self._start_stream(table, y, weights)
        self._add_to_stream(table, y, weights, numbers)

    def _start_stream(self, table: Any, y: NDArray[Any], weights: FloatArray) -> None:
        size = 1 + self._targets(y[:1]).shape[1]
        nystroem.check_moment_memory(
            size + (self.n_centers or nystroem.DEFAULT_CENTERS)
        )
        self._support_labels = no_rows = np.empty(0, np.intp)
        self._keep_support(self._make_kernel(table, weights), table, no_rows)
        self.solver_, self._kept = "nystroem", None
        self._moments, self._whitener = np.zeros((size, size)), np.empty((0, 0))

    def _add_to_stream(
        self, table: Any, y: NDArray[Any], weights: FloatArray, numbers: Indices
    ) -> None:
        kernel, rows = self._kernel, np.flatnonzero(weights)
        (labels, n_classes), targets = self._labels(y), self._targets(y[rows])
        n_centers = self.n_centers or nystroem.DEFAULT_CENTERS
        added, whitener = nystroem.extend_centers(
            kernel,
            table,
            labels,
            nystroem.sample_rows(
                labels, rows, n_centers, make_generator(self.random_state)
            ),
            self._columns,
            self._whitener,
            np.bincount(self._support_labels, minlength=n_classes),
            -(-n_centers // n_classes),
        )
        if not len(whitener):  # The kernel is zero so far.
            added, whitener = rows[:1], np.zeros((1, 1))
        if len(added):
            self.support_ = np.concatenate([self.support_, numbers[added]])
            self._support_labels = np.concatenate([self._support_labels, labels[added]])
            self.support_vectors_ = stack_rows(self.support_vectors_, table[added])
            self._pack_support()
        # Earlier rows count as having none of the features that the new centres add.
        moments = nystroem.sum_moments(
            lambda part: kernel.block(table, part, self._columns),
            rows,
            targets,
            weights[rows],
            whitener,
        )
        moments[: len(self._moments), : len(self._moments)] += self._moments
        self._whitener, self._moments = whitener, moments
        coef, intercept = nystroem.solve_moments(
            moments, targets.shape[1], float(self.C), bool(self.fit_intercept)
        )
        self._keep_models(Expansion(self.support_, coef @ whitener.T, intercept))
