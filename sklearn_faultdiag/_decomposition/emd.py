"""EMD and its noise-assisted variants, as transformers."""

from typing import Any

import numpy as np

from .._core.validation import FloatArray, check_flag, check_real
from ..signal._emd.ensemble import (
    correlations,
    fill_ceemdan,
    fill_eemd,
    fill_emd,
    fill_meemd,
)
from ..signal._emd.functions import checked_entropy_order, checked_noise
from ..signal._emd.sift import StopRule
from .sifting import SiftingDecomposer, TrialEnsemble, with_sifting_docs


@with_sifting_docs
class EMDTransformer(SiftingDecomposer):
    """Empirical mode decomposition of each window.

    Parameters
    ----------
    {n_imfs}
    {n_sifts}
    {shared_parameters}

    Attributes
    ----------
    {shared_attributes}

    See Also
    --------
    sklearn_faultdiag.signal.emd : The same for one signal.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(5, 512))
    >>> EMDTransformer(n_imfs=3).fit_transform(X).shape
    (5, 3, 512)
    """

    def __init__(
        self,
        n_imfs: int = 4,
        *,
        n_sifts: int | str = 10,
        include_residue: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.n_imfs = n_imfs
        self.n_sifts = n_sifts
        self.include_residue = include_residue
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _fill(
        self, signals: FloatArray, modes: FloatArray, stop_rule: StopRule
    ) -> None:
        fill_emd(signals, modes, stop_rule)

    def _chunk_samples(self) -> int:
        return 2**17


@with_sifting_docs
class EEMDTransformer(TrialEnsemble):
    """Ensemble EMD of each window: the mean modes of many noisy copies.

    Parameters
    ----------
    {n_imfs}
    n_trials : int, default=100
        Number of noisy copies.
    noise_std : float, default=0.2
        Deviation of the noise, as a fraction of the window's.
    {n_sifts}
    {shared_parameters}
    {random_state}

    Attributes
    ----------
    noise_ : ndarray of shape (n_trials, n_times)
        The noise, before scaling.
    {shared_attributes}

    See Also
    --------
    sklearn_faultdiag.signal.eemd : The same for one signal.
    """

    def __init__(
        self,
        n_imfs: int = 4,
        n_trials: int = 100,
        noise_std: float = 0.2,
        *,
        n_sifts: int | str = 10,
        include_residue: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_imfs = n_imfs
        self.n_trials = n_trials
        self.noise_std = noise_std
        self.n_sifts = n_sifts
        self.include_residue = include_residue
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _fill(
        self, signals: FloatArray, modes: FloatArray, stop_rule: StopRule
    ) -> None:
        fill_eemd(signals, modes, stop_rule, self.noise_, self.noise_std)


@with_sifting_docs
class CEEMDANTransformer(TrialEnsemble):
    """Complete ensemble EMD with adaptive noise, of each window.

    Parameters
    ----------
    {n_imfs}
    n_trials : int, default=100
        Number of noisy copies.
    noise_std : float, default=0.2
        Scale of the noise, as a fraction of the deviation of what is left to split.
    improved : bool, default=True
        Use the form of Colominas et al. (2014), which leaves less noise in the modes,
        instead of that of Torres et al. (2011).
    {n_sifts}
    {shared_parameters}
    {random_state}

    Attributes
    ----------
    noise_ : ndarray of shape (n_trials, n_times)
        The noise whose modes are added.
    {shared_attributes}

    See Also
    --------
    sklearn_faultdiag.signal.ceemdan : The same for one signal.
    """

    def __init__(
        self,
        n_imfs: int = 4,
        n_trials: int = 100,
        noise_std: float = 0.2,
        *,
        improved: bool = True,
        n_sifts: int | str = 10,
        include_residue: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_imfs = n_imfs
        self.n_trials = n_trials
        self.noise_std = noise_std
        self.improved = improved
        self.n_sifts = n_sifts
        self.include_residue = include_residue
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _prepare(self, n_times: int) -> None:
        check_flag("improved", self.improved)
        super()._prepare(n_times)

    def _fill(
        self, signals: FloatArray, modes: FloatArray, stop_rule: StopRule
    ) -> None:
        fill_ceemdan(
            signals, modes, stop_rule, self.noise_, self.noise_std, self.improved
        )

    def _chunk_samples(self) -> int:
        # The signals of a chunk share the work of decomposing the noise.
        return 16 * self.window_shape_[-1]


@with_sifting_docs
class MEEMDTransformer(SiftingDecomposer):
    """Modified ensemble EMD of each window (Li et al., 2021).

    Irregular, "abnormal" components are averaged over pairs of noisy copies. Plain EMD
    splits the rest.

    Parameters
    ----------
    {n_imfs}
    n_pairs : int, default=20
        Number of noises, each of which is both added and subtracted.
    noise_std : float, default=0.2
        Deviation of the noise, as a fraction of the window's.
    pe_threshold : float, default=0.6
        A component whose permutation entropy exceeds this is abnormal.
    pe_order : int, default=6
        Order of that entropy. The threshold suits order 6, on 256 samples or more.
    keep_abnormal : bool, default=True
        Keep the abnormal components, which hold the impacts. If false, their slots are
        zero and they go to the residue.
    min_correlation : float, default=0.0
        A mode whose Pearson correlation with the window is below this in magnitude
        leaves its slot zero and goes to the residue.
    {n_sifts}
    {shared_parameters}
    {random_state}

    Attributes
    ----------
    noise_ : ndarray of shape (n_pairs, n_times)
        The noise, before scaling.
    pe_order_ : int
        The order used: ``pe_order``, unless the window is shorter.
    {shared_attributes}

    See Also
    --------
    sklearn_faultdiag.signal.meemd : The same for one signal.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).normal(size=(5, 512))
    >>> slots = MEEMDTransformer(include_residue=True).fit_transform(X)
    >>> slots.shape, np.allclose(slots.sum(axis=1), X)
    ((5, 5, 512), True)
    """

    _stored = (*SiftingDecomposer._stored, "noise_", "pe_order_")

    def __init__(
        self,
        n_imfs: int = 4,
        n_pairs: int = 20,
        noise_std: float = 0.2,
        pe_threshold: float = 0.6,
        pe_order: int = 6,
        *,
        keep_abnormal: bool = True,
        min_correlation: float = 0.0,
        n_sifts: int | str = 10,
        include_residue: bool = False,
        n_jobs: int | None = None,
        verbose: int = 0,
        random_state: Any = None,
    ) -> None:
        self.n_imfs = n_imfs
        self.n_pairs = n_pairs
        self.noise_std = noise_std
        self.pe_threshold = pe_threshold
        self.pe_order = pe_order
        self.keep_abnormal = keep_abnormal
        self.min_correlation = min_correlation
        self.n_sifts = n_sifts
        self.include_residue = include_residue
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def _prepare(self, n_times: int) -> None:
        super()._prepare(n_times)
        check_flag("keep_abnormal", self.keep_abnormal)
        check_real("min_correlation", self.min_correlation, 0, 1, "[]")
        self.pe_order_ = checked_entropy_order(
            self.pe_order, self.pe_threshold, n_times
        )
        self.noise_ = checked_noise(
            "n_pairs", self.n_pairs, self.noise_std, n_times, self.random_state
        )

    def _fill(
        self, signals: FloatArray, modes: FloatArray, stop_rule: StopRule
    ) -> None:
        settings = self.noise_, self.noise_std, self.pe_order_, self.pe_threshold
        _, counts = fill_meemd(signals, modes, stop_rule, *settings)
        for x, slots, n_abnormal in zip(signals, modes, counts, strict=True):
            if not self.keep_abnormal:
                slots[:n_abnormal] = 0
            if self.min_correlation > 0:
                slots[np.abs(correlations(slots, x)) < self.min_correlation] = 0
