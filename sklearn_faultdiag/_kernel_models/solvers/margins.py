"""The problem of one pair of classes, and its rows' margins under a model."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..._core.threads import blocks, thread_map
from ..._core.validation import FloatArray, Indices
from ...kernels._kernel import Kernel


def precision_for(kernel: Kernel, coef: FloatArray) -> str:
    """Choose float32 for kernel values if that moves outputs by under about 1e-3."""
    is_safe = kernel.is_stationary and np.square(coef).sum(axis=-1).max() < 1e8
    return "float32" if is_safe else "float64"


def max_change(changes: FloatArray) -> float:
    """Estimate how far any margin moved, as 2.5 times the RMS change of a sample."""
    return 2.5 * math.sqrt(changes @ changes / max(len(changes), 1))


class Pair(NamedTuple):
    """The rows of two classes, shuffled so that any prefix is a stratified sample."""

    kernel: Kernel
    X: Any
    rows: Indices
    signs: FloatArray
    weights: FloatArray
    C: float
    fit_intercept: bool

    def margins(
        self, coef: FloatArray, intercept: float, members: Indices
    ) -> FloatArray:
        """Evaluate y (f(x) + b) at some members, in float32 if that is safe."""
        support = np.flatnonzero(coef)
        if not (len(support) and len(members)):
            return self.signs[members] * intercept
        values = coef[support]
        dtype = precision_for(self.kernel, values)
        columns = self.kernel.columns(self.X, self.rows[support], dtype)
        rows, values = self.rows[members], values.astype(dtype)
        outputs = thread_map(
            lambda part: np.einsum(
                "ij,j->i", self.kernel.block(self.X, rows[part], columns), values
            ),
            blocks(len(rows), max(256, 2**18 // len(support))),
            operations=100.0 * len(rows) * len(support),
        )
        sums = np.concatenate(outputs, dtype=np.float64)
        return self.signs[members] * (sums + intercept)
