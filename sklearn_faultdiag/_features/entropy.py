"""Entropies of each signal or mode, as features."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.validation import FloatArray, check_flag, check_integer, check_option
from ..signal._entropy.scales import (
    DEFAULT_ORDERS,
    MAX_SCALES,
    check_entropy,
    check_length,
    entropies_by_scale,
)
from .base import FeatureExtractor


class EntropyFeatures(FeatureExtractor):
    """Entropies of each signal, or of each mode from a decomposer, at several scales.

    None depends on a signal's level or offset. A constant signal, such as a missing
    mode, gives 0. So does a scale at which the windows are too short, with a warning.

    Parameters
    ----------
    kinds : str or sequence of str, default=all four
        Any of ``"permutation"``, ``"sample"``, ``"fuzzy"`` and ``"dispersion"``, in the
        order of the columns. Sample and fuzzy entropy take time as the square of the
        window's length, and fuzzy entropy takes by far the most.
    n_scales : int, default=1
        Give each entropy for the means of blocks of 1 to this many samples.
    refined : bool, default=False
        Use the refined composite form, which pools the counts of every way to lay the
        blocks. It varies less on short windows.
    order : int, optional
        Samples in a pattern. By default 6 for the permutation entropy, otherwise 2.
    delay : int, default=1
        Distance between the samples of a pattern.
    tolerance : float, default=0.2
        As in `~sklearn_faultdiag.signal.sample_entropy` and
        `~sklearn_faultdiag.signal.fuzzy_entropy`.
    n_classes : int, default=6
        As in `~sklearn_faultdiag.signal.dispersion_entropy`.
    n_jobs : int, default=None
        The number of workers, as in joblib.
    verbose : int, default=0
        If true, show a progress bar.

    Attributes
    ----------
    entropies_ : list of named tuple
        Each kind with its parameters, in the order of the columns.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    See Also
    --------
    sklearn_faultdiag.signal.multiscale_entropy : The same as a function.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_faultdiag import VMDTransformer
    >>> X = np.random.default_rng(0).normal(size=(5, 512))
    >>> steps = make_pipeline(VMDTransformer(3), EntropyFeatures("dispersion", 2))
    >>> steps.fit_transform(X).shape
    (5, 6)
    >>> steps.get_feature_names_out()[1]
    'mode1_dispersion_entropy_scale2'
    """

    _stored = ("window_shape_", "entropies_")

    def __init__(
        self,
        kinds: str | Sequence[str] = tuple(DEFAULT_ORDERS),
        n_scales: int = 1,
        *,
        refined: bool = False,
        order: int | None = None,
        delay: int = 1,
        tolerance: float = 0.2,
        n_classes: int = 6,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.kinds = kinds
        self.n_scales = n_scales
        self.refined = refined
        self.order = order
        self.delay = delay
        self.tolerance = tolerance
        self.n_classes = n_classes
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _prepare(self, n_times: int) -> None:
        n_scales = check_integer("n_scales", self.n_scales, 1, MAX_SCALES)
        refined = check_flag("refined", self.refined)
        is_list = isinstance(self.kinds, list | tuple) and self.kinds
        kinds = [
            check_option("Each of kinds", kind, DEFAULT_ORDERS)
            for kind in (self.kinds if is_list else [self.kinds])
        ]
        self.entropies_ = [
            check_entropy(kind, self.order, self.delay, self.tolerance, self.n_classes)
            for kind in dict.fromkeys(kinds)
        ]
        for entropy in self.entropies_:
            check_length(entropy, n_times, n_scales, refined)

    def _chunk_samples(self) -> int:
        return 2**14

    def _names(self) -> list[str]:
        return [
            f"{entropy.kind}_entropy" + (f"_scale{scale}" if scale > 1 else "")
            for entropy in self.entropies_
            for scale in range(1, self.n_scales + 1)
        ]

    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        scales = int(self.n_scales), bool(self.refined)
        return np.hstack(
            [entropies_by_scale(signals, kind, *scales) for kind in self.entropies_]
        )
