"""Solvers of the kernel extreme learning machine.

A solver is a function ``(kernel, samples, settings) -> Solution`` of the records in
`problem`. To add one, give it a module here and a line in `SOLVERS`: the classifier,
the regressor and the search then accept its name. `choose_solver` says when it is the
default.
"""

import numpy as np

from ...kernels._kernel import Kernel
from ..model import KernelModel, make_model
from ..problem import Samples, Settings, kernel_needs_hinge
from .active_set import SMALL_LIMITS, fit_active_set
from .exact import fit_exact
from .nystroem import fit_nystroem

SOLVERS = {"exact": fit_exact, "active_set": fit_active_set, "nystroem": fit_nystroem}
# These cannot fit one-hot or continuous targets.
PAIRWISE_ONLY = ("active_set",)

# Where one model on all rows costs about as much as its low-rank approximation.
MAX_EXACT_ROWS = 6000


def solve(kernel: Kernel, samples: Samples, settings: Settings) -> KernelModel:
    """Fit the rows of positive weight with the solver that the settings ask for."""
    name = choose_solver(samples, settings)
    return make_model(kernel, name, SOLVERS[name](kernel, samples, settings), samples)


def choose_solver(samples: Samples, settings: Settings) -> str:
    """Give the name of the solver, settling "auto"."""
    if settings.solver != "auto":
        return settings.solver
    if not settings.pairwise:
        is_small = np.count_nonzero(samples.weights) <= MAX_EXACT_ROWS
        return "exact" if is_small else "nystroem"
    if settings.max_exact_C < settings.C or kernel_needs_hinge(samples, settings):
        return "active_set"
    return "exact" if samples.is_within(*SMALL_LIMITS) else "active_set"
