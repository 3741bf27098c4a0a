"""Any of the entropies at several time scales, plain or refined composite."""

import math
import warnings
from typing import NamedTuple

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray, check_integer, check_option, check_real
from .._sums import SUMMING, centre, from_bits, to_bits
from .patterns import pooled_dispersion_entropy, pooled_permutation_entropy
from .permutation import MAX_ORDER
from .templates import pooled_fuzzy_entropy, pooled_sample_entropy

DEFAULT_ORDERS = {"permutation": 6, "sample": 2, "fuzzy": 2, "dispersion": 2}
MAX_SCALES = 1000
# These take time as the square of the length: at the limit, about a minute a signal.
_MAX_LENGTHS = {"sample": 2**21, "fuzzy": 2**18}
_MAX_CLASSES = 256


class Entropy(NamedTuple):
    """One kind of entropy, with checked parameters."""

    kind: str
    order: int
    delay: int
    tolerance: float
    n_classes: int

    @property
    def min_length(self) -> int:
        """The samples that hold one pattern, or two extended templates."""
        if self.kind in ("sample", "fuzzy"):
            return self.order * self.delay + 2
        return (self.order - 1) * self.delay + 1

    def of(self, series: FloatArray) -> float:
        """Give one entropy for the series (n_series, n_times) of a signal together."""
        kind, order, delay, tolerance, n_classes = self
        if kind == "sample":
            return pooled_sample_entropy(series, order, delay, tolerance)
        if kind == "fuzzy":
            return pooled_fuzzy_entropy(series, order, delay, tolerance)
        if kind == "dispersion":
            return pooled_dispersion_entropy(series, order, delay, n_classes)
        return pooled_permutation_entropy(series, order, delay)


def check_entropy(
    kind: str, order: int | None, delay: int, tolerance: float = 0.2, n_classes: int = 6
) -> Entropy:
    """Check the parameters of an entropy. An ``order`` of None is the kind's usual."""
    check_option("kind", kind, DEFAULT_ORDERS)
    order = DEFAULT_ORDERS[kind] if order is None else order
    entropy = Entropy(
        kind,
        check_integer("order", order, 2 if kind == "permutation" else 1, MAX_ORDER),
        check_integer("delay", delay, 1),
        check_real("tolerance", tolerance, 1e-12, math.inf, "[)"),
        check_integer("n_classes", n_classes, 2, _MAX_CLASSES),
    )
    if kind == "dispersion" and entropy.n_classes**entropy.order > 2**32:
        raise ValueError(
            f"n_classes={n_classes} at order={order} makes over 2**32 patterns. Lower "
            "either: a signal should have more samples than there are patterns."
        )
    return entropy


def check_length(entropy: Entropy, n_times: int, n_scales: int, refined: bool) -> None:
    """Refuse a signal that would take too long, and warn of one that is too short."""
    if n_times > (most := _MAX_LENGTHS.get(entropy.kind, math.inf)):
        raise ValueError(
            f"The {entropy.kind} entropy compares all pairs of samples, and takes at "
            f"most {most:,}; got {n_times:,}. Cut the signal into windows with "
            "sklearn_faultdiag.signal.segment, or use the dispersion entropy."
        )
    needed = entropy.min_length * n_scales + (n_scales - 1 if refined else 0)
    if n_times < needed:
        warnings.warn(
            f"The {entropy.kind} entropy of order {entropy.order} needs {needed} "
            f"samples at scale {n_scales}; got {n_times}. It is 0 at any scale that "
            "has too few.",
            stacklevel=4,
        )


def entropies_by_scale(
    signals: FloatArray, entropy: Entropy, n_scales: int, refined: bool
) -> FloatArray:
    """Give the entropy of checked signals (n_signals, n_times) at scales 1, 2, ..."""
    values = np.zeros((len(signals), n_scales))
    for row, x in enumerate(signals):
        # Once, so that the tolerance and the classes are the same at every scale.
        # Orderings need no scaling, whose rounding would break ties between means.
        if entropy.kind != "permutation":
            x = _standardise(x)
        if x is None:
            continue
        for scale in range(1, n_scales + 1):
            series = x[None] if scale == 1 else _coarse_grain(x, scale, refined)
            if series.shape[1] >= entropy.min_length:
                values[row, scale - 1] = entropy.of(series)
    return values


@jit(fastmath=SUMMING)
def _standardise(x: FloatArray) -> FloatArray | None:
    """Scale to zero mean and unit variance; give None for a constant."""
    standard = np.empty(len(x))
    centre(x, standard)
    peak_bits = 0
    for i in range(len(x)):
        peak_bits = max(peak_bits, to_bits(abs(standard[i])))
    if peak_bits == 0:
        return None
    # By the peak first, since the squares of a faint signal would underflow.
    peak, energy = from_bits(peak_bits), 0.0
    for i in range(len(x)):
        standard[i] /= peak
        energy += standard[i] * standard[i]
    factor = math.sqrt(len(x) / energy)
    for i in range(len(x)):
        standard[i] *= factor
    return standard


@jit
def _coarse_grain(x: FloatArray, scale: int, refined: bool) -> FloatArray:
    """Average blocks of ``scale`` samples; if refined, from every offset in a block."""
    n_offsets = scale if refined else 1
    series = np.empty((n_offsets, max(0, len(x) - n_offsets + 1) // scale))
    for offset in range(n_offsets):
        for i in range(series.shape[1]):
            total = 0.0
            for k in range(scale):
                total += x[offset + i * scale + k]
            series[offset, i] = total / scale
    return series
