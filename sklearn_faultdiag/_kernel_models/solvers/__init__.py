"""Solvers of the kernel extreme learning machine.

A solver is a function ``(kernel, samples, settings) -> Solution`` of the records in
`problem`. To add one, give it a module here and a line in `SOLVERS`: the classifier,
the regressor and the search then accept its name. `choose_solver` says when it is the
default.
"""

import numpy as np

from ...kernels._kernel import Kernel
from ..model import KernelModel, make_model
from ..problem import Samples, Settings
from .active_set import fit_active_set
from .exact import fit_exact
from .nystroem import fit_nystroem

SOLVERS = {"exact": fit_exact, "active_set": fit_active_set, "nystroem": fit_nystroem}
# These cannot fit one-hot or continuous targets.
PAIRWISE_ONLY = ("active_set",)

# Where one model on all rows costs about as much as its low-rank approximation.
MAX_EXACT_ROWS = 6000
# Rows in all, and in the two largest classes. Past both the active set is faster.
_EXACT_PAIRWISE_LIMITS = (2048, 600), (MAX_EXACT_ROWS, 256)


def solve(kernel: Kernel, samples: Samples, settings: Settings) -> KernelModel:
    """Fit the rows of positive weight with the solver that the settings ask for."""
    name = choose_solver(samples, settings)
    return make_model(kernel, name, SOLVERS[name](kernel, samples, settings), samples)


def choose_solver(samples: Samples, settings: Settings) -> str:
    """Give the name of the solver, settling "auto" by the number of rows."""
    if settings.solver != "auto":
        return settings.solver
    class_sizes = np.bincount(samples.labels[samples.weights > 0])
    n_rows, largest_pair = class_sizes.sum(), np.sort(class_sizes)[-2:].sum()
    if not settings.pairwise:
        return "exact" if n_rows <= MAX_EXACT_ROWS else "nystroem"
    is_small = any(
        n_rows <= rows and largest_pair <= pair for rows, pair in _EXACT_PAIRWISE_LIMITS
    )
    return "exact" if is_small else "active_set"
