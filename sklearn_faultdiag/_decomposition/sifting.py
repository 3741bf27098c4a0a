"""What the transformers of the EMD family share: sifting options, and noise."""

import functools
from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np

from .._core.validation import FloatArray, check_integer
from ..signal._emd.functions import MAX_IMFS, checked_noise
from ..signal._emd.sift import MAX_ADAPTIVE_SIFTS, StopRule, check_stop_rule
from .base import Decomposer, with_shared_docs

with_sifting_docs = functools.partial(
    with_shared_docs,
    n_imfs="""n_imfs : int, default=4
        Slots for modes, per channel. Missing modes are rows of zeros.""",
    n_sifts="""n_sifts : int, "rilling" or "cauchy", default=10
        A fixed number of sifts per mode, or a rule that stops within 100.""",
    random_state="""random_state : int, RandomState or None, default=None
        Seeds the noise, which is drawn once, in `fit`, and serves every window.""",
)


class SiftingDecomposer(Decomposer):
    """A decomposer that finds intrinsic mode functions by sifting."""

    n_imfs: int
    n_sifts: int | str
    _stored: ClassVar[tuple[str, ...]] = ("window_shape_", "_max_adaptive_sifts")

    @abstractmethod
    def _fill(
        self, signals: FloatArray, modes: FloatArray, stop_rule: StopRule
    ) -> None:
        """Write modes into zeros of shape (n_signals, n_imfs, n_times)."""

    def _prepare(self, n_times: int) -> None:
        check_integer("n_imfs", self.n_imfs, 1, MAX_IMFS)
        super()._prepare(n_times)
        check_stop_rule(self.n_sifts)
        self._max_adaptive_sifts = MAX_ADAPTIVE_SIFTS

    def _decompose(self, signals: FloatArray) -> FloatArray:
        modes = np.zeros((len(signals), self.n_imfs, signals.shape[1]))
        self._fill(
            signals, modes, check_stop_rule(self.n_sifts, self._max_adaptive_sifts)
        )
        return modes

    def _mode_names(self) -> list[str]:
        return [f"imf{number}" for number in range(1, self.n_imfs + 1)]


class TrialEnsemble(SiftingDecomposer):
    """A decomposer that sifts ``n_trials`` noisy copies of each signal."""

    n_trials: int
    noise_std: float
    random_state: Any
    _stored = (*SiftingDecomposer._stored, "noise_")

    def _prepare(self, n_times: int) -> None:
        super()._prepare(n_times)
        self.noise_ = checked_noise(
            "n_trials", self.n_trials, self.noise_std, n_times, self.random_state
        )
