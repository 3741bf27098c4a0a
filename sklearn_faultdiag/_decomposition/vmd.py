"""Variational mode decomposition, as a transformer."""

import numpy as np

from .._core.validation import FloatArray
from ..signal._vmd import check_vmd_options, find_modes
from .base import Decomposer, with_shared_docs


@with_shared_docs
class VMDTransformer(Decomposer):
    """Variational mode decomposition of each window.

    Parameters
    ----------
    n_modes : int, default=4
        Modes per channel, at most 64. Those of a constant or a ramp are rows of zeros.
    alpha : float, default=2000
        The penalty on bandwidth. A mode's filter passes half the amplitude at
        ``1 / sqrt(alpha)`` cycles per sample from its centre.
    tol : float, default=1e-7
        Stop when the energy of each mode's change in a sweep, over the mode's own
        energy, sums to less than this.
    max_sweeps : int, default=500
        The most sweeps.
    {shared_parameters}

    Attributes
    ----------
    {shared_attributes}

    See Also
    --------
    sklearn_faultdiag.signal.vmd : The same for one signal, with the modes' centres.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(5, 511))
    >>> VMDTransformer(n_modes=3).fit_transform(X).shape
    (5, 3, 511)
    """

    _stored = ("window_shape_",)

    def __init__(
        self,
        n_modes: int = 4,
        alpha: float = 2000,
        *,
        tol: float = 1e-7,
        max_sweeps: int = 500,
        include_residue: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_modes = n_modes
        self.alpha = alpha
        self.tol = tol
        self.max_sweeps = max_sweeps
        self.include_residue = include_residue
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _prepare(self, n_times: int) -> None:
        self._options()
        super()._prepare(n_times)

    def _options(self) -> tuple[int, float, float, int]:
        return check_vmd_options(self.n_modes, self.alpha, self.tol, self.max_sweeps)

    def _decompose(self, signals: FloatArray) -> FloatArray:
        options = self._options()
        return np.stack([find_modes(signal, *options)[0] for signal in signals])

    def _mode_names(self) -> list[str]:
        return [f"mode{number}" for number in range(1, self.n_modes + 1)]
