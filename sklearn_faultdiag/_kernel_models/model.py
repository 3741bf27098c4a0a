"""A fitted kernel model: all that predictions depend on, and how it is evaluated."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.threads import blocks, thread_map
from .._core.validation import FloatArray, Indices
from ..kernels._kernel import Kernel
from .pairs import class_scores, combine
from .problem import Samples, Solution


class KernelModel(NamedTuple):
    """A `Solution` with all else that predictions depend on.

    Attributes
    ----------
    kernel : Kernel
        The kernel.
    solver : str
        The name of the solver.
    solution : Solution
        What it found.
    support_vectors : {ndarray, CSR matrix} of shape (n_support, n_features)
        The rows that new ones are compared to; empty if the kernel is precomputed.
    n_support : ndarray of shape (n_classes,)
        How many belong to each class.
    present : ndarray of shape (n_classes,)
        Whether each class had a training row of positive weight.
    feature_coef : ndarray of shape (n_models, n_features) or None
        A linear model's weights. If given, they and the intercepts are the model.
    """

    kernel: Kernel
    solver: str
    solution: Solution
    support_vectors: Any
    n_support: NDArray[np.int32]
    present: NDArray[np.bool_]
    feature_coef: FloatArray | None = None

    def columns(self) -> Any:
        """Pack the support vectors for any number of calls to `evaluate`."""
        kernel, solution = self.kernel, self.solution
        rows = solution.support if kernel.name == "precomputed" else slice(None)
        return kernel.columns(self.support_vectors, rows, solution.precision)

    def evaluate(
        self, X: Any, columns: Any, finish: Callable[[FloatArray], Any] = np.asarray
    ) -> NDArray[Any]:
        """Give the outputs (n_rows, n_models), with ``finish`` applied to each block.

        With many classes the outputs of all pairs would not fit in memory at once.
        """
        kernel, solution, weights = self.kernel, self.solution, self.feature_coef
        if weights is not None:
            return map_blocks(
                lambda part: finish(X[part] @ weights.T + solution.intercept),
                X.shape[0],
                len(weights),
            )
        if kernel.name == "precomputed":
            X = kernel.convert(X)
        return map_blocks(
            lambda part: finish(solution.outputs(kernel.block(X, part, columns))),
            X.shape[0],
            max(len(solution.support), len(solution.intercept)),
        )

    def class_scores(self, outputs: FloatArray) -> FloatArray:
        """Turn a classifier's outputs into one score per class."""
        pairwise = self.solution.class_starts is not None
        return class_scores(outputs, self.present, pairwise)

    def best_classes(self, X: Any, columns: Any) -> Indices:
        """Give the class with the highest score, for each row.

        Kernel values in float32 take half the time, and settle all but the close calls.
        """
        kernel, solution = self.kernel, self.solution

        def winners(outputs: FloatArray) -> Indices:
            return self.class_scores(outputs).argmax(axis=1)

        is_pairwise = solution.class_starts is not None
        # Packing the rows again, and at first compiling, pays only on a large job.
        is_large = X.shape[0] >= 256 and X.shape[0] * len(solution.support) > 10**5
        can_gain = is_pairwise and kernel.is_stationary and is_large
        if not (can_gain and solution.precision == "float64"):
            return self.evaluate(X, columns, winners)
        rough = kernel.columns(self.support_vectors, slice(None), np.float32)
        scores = self.evaluate(X, rough, self.class_scores)
        # A class has won if its worst margin exceeds what rounding could add.
        error = 1e-4 * np.abs(solution.coef).max(axis=0).sum()
        labels, close = scores.argmax(axis=1), np.flatnonzero(scores.max(1) <= error)
        if len(close):
            labels[close] = self.evaluate(X[close], columns, winners)
        return labels

    def with_feature_coef(self) -> "KernelModel":
        """Give a linear model the weights of its features; leave others as they are."""
        if self.kernel.name != "linear":
            return self
        columns, solution, origin = self.columns(), self.solution, self.kernel.origin

        def sum_columns(part: slice) -> FloatArray:
            block = columns[part].toarray() if origin is None else columns[part]
            return combine(block, solution.coef, solution.class_starts)

        weights = map_blocks(sum_columns, *columns.shape).T.copy()
        if origin is not None:
            solution = solution._replace(
                intercept=solution.intercept - weights @ origin
            )
        return self._replace(feature_coef=weights, solution=solution)


def make_model(
    kernel: Kernel, solver: str, solution: Solution, samples: Samples
) -> KernelModel:
    """Join a solution to the rows that it uses."""
    support = solution.support
    vectors = np.empty((0, 0)) if kernel.name == "precomputed" else samples.X[support]
    counts = samples.class_counts(support)
    return KernelModel(kernel, solver, solution, vectors, counts, samples.present())


def map_blocks(
    function: Callable[[slice], NDArray[Any]], n_rows: int, width: int
) -> NDArray[Any]:
    """Join a function's results over blocks of rows, each row ``width`` values wide."""
    size = max(128, 2**17 // width // 16 * 16) if width < 2**15 else 32
    if n_rows <= size:
        return function(slice(None))
    parts = thread_map(
        function, blocks(n_rows, size), operations=200.0 * n_rows * width
    )
    return np.concatenate(parts)
