"""EMD and its noise-assisted variants, on checked input and a given noise bank.

Each ``fill_*`` function takes signals of shape (n_signals, n_times), writes their modes
into zeros of shape (n_signals, n_imfs, n_times), and returns `sift`'s counts.
"""

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import FloatArray
from .._entropy.permutation import normalized_entropies
from .sift import StopRule, check_stop_rule, sift

SiftCounts = NDArray[np.int64]

# Noisy copies are made this many samples at a time, to stay in the processor's cache.
_BLOCK_SAMPLES = 2**15
_MAX_NOISE_SAMPLES = 2**29


def draw_noise(n_copies: int, n_times: int, seed: int) -> FloatArray:
    """Draw a bank of white noise of unit variance, of shape (n_copies, n_times)."""
    if n_copies * n_times > _MAX_NOISE_SAMPLES:
        raise ValueError(
            f"{n_copies} noisy copies of {n_times} samples exceed the limit of "
            f"{_MAX_NOISE_SAMPLES} samples (4 GiB). Use fewer copies, or cut the "
            "signal into windows with sklearn_faultdiag.signal.segment."
        )
    return np.random.default_rng(seed).standard_normal((n_copies, n_times))


def fill_emd(signals: FloatArray, modes: FloatArray, stop_rule: StopRule) -> SiftCounts:
    """Sift modes out of each signal, one after another."""
    return sift(signals.copy(), modes, stop_rule, _rounding_tolerances(signals))


def fill_eemd(
    signals: FloatArray,
    modes: FloatArray,
    stop_rule: StopRule,
    noise: FloatArray,
    noise_std: float,
) -> SiftCounts:
    """Average the modes of noisy copies (Wu and Huang, 2009)."""
    tolerances, counts = _rounding_tolerances(signals), _zero_counts(modes)
    for i in _oscillating(signals, tolerances):
        scale = noise_std * signals[i].std()
        counts[i] = _average_modes(
            signals[i], noise, scale, modes[i], stop_rule, tolerances[i]
        )
    return counts


def fill_meemd(
    signals: FloatArray,
    modes: FloatArray,
    stop_rule: StopRule,
    noise: FloatArray,
    noise_std: float,
    pe_order: int,
    pe_threshold: float,
) -> tuple[SiftCounts, NDArray[np.int64]]:
    """Apply Eq. 1 to 6 of Li et al. (2021); also count each signal's abnormal modes."""
    tolerances, counts = _rounding_tolerances(signals), _zero_counts(modes)
    n_abnormal = np.zeros(len(signals), dtype=np.int64)
    copies = np.empty((2 * len(noise), signals.shape[1]))
    plus, minus = np.split(copies, 2)
    for i in _oscillating(signals, tolerances):
        x, tolerance = signals[i], tolerances[i : i + 1]
        np.multiply(noise, noise_std * x.std(), out=plus)
        np.subtract(x, plus, out=minus)
        plus += x
        # Each copy goes on with its own residue. Fresh noise at each stage would make
        # every stage's first mode noise, and so abnormal.
        for stage, component in enumerate(modes[i, :, None]):
            counts[i, stage] = sift(copies, component[None], stop_rule, tolerance)
            component /= len(copies)
            if normalized_entropies(component, pe_order)[0] <= pe_threshold:
                component[:] = 0
                break
            n_abnormal[i] += 1
        abnormal, regular = np.split(modes[i], n_abnormal[i : i + 1])
        rest = x - abnormal.sum(axis=0, keepdims=True)
        counts[i, len(abnormal) :] = sift(rest, regular[None], stop_rule, tolerance)
    return counts, n_abnormal


def fill_ceemdan(
    signals: FloatArray,
    modes: FloatArray,
    stop_rule: StopRule,
    noise: FloatArray,
    noise_std: float,
    improved: bool,
) -> SiftCounts:
    """Apply Torres et al. (2011), or Colominas et al. (2014) if ``improved``.

    All signals go through a stage together, because the modes of the noise cost as
    much as a signal and are the same for all.
    """
    tolerances, counts = _rounding_tolerances(signals), _zero_counts(modes)
    residues, noise_left, noise_mode = (
        signals.copy(),
        noise.copy(),
        np.empty_like(noise),
    )
    for stage in range(modes.shape[1]):
        if not (active := _oscillating(residues, tolerances)):
            break
        added = noise
        if improved or stage > 0:
            added = noise_mode
            added[:] = 0
            sift(noise_left, added[:, None], stop_rule, np.zeros(len(noise)))
        if improved and stage == 0:
            deviation = added.std(axis=1, keepdims=True)
            added /= np.where(deviation > 0, deviation, 1)
        mean_added = added.mean(axis=0)
        for i in active:
            residue, mode = residues[i], modes[i, stage : stage + 1]
            scale = noise_std * residue.std()
            counts[i, stage] = _average_modes(
                residue, added, scale, mode, stop_rule, tolerances[i]
            )
            if improved:  # The next residue is the average of the copies' local means.
                mode -= scale * mean_added
            residue -= mode[0]
    return counts


def correlations(modes: FloatArray, x: FloatArray) -> FloatArray:
    """Give the Pearson correlation of each mode with ``x``; 0 for a constant one."""
    modes, x = modes - modes.mean(axis=1, keepdims=True), x - x.mean()
    norms = np.linalg.norm(modes, axis=1) * np.sqrt(np.sum(x * x))
    return np.sum(modes * x, axis=1) / np.where(norms > 0, norms, 1)


def _average_modes(
    x: FloatArray,
    noise: FloatArray,
    scale: float,
    modes: FloatArray,
    stop_rule: StopRule,
    tolerance: float,
) -> SiftCounts:
    """Average into ``modes``, (n_modes, n_times), those of ``x + scale * noise``."""
    counts = np.zeros((len(modes), 2), dtype=np.int64)
    n_rows = max(1, _BLOCK_SAMPLES // len(x))
    for start in range(0, len(noise), n_rows):
        copies = scale * noise[start : start + n_rows]
        copies += x
        counts += sift(copies, modes[None], stop_rule, np.array([tolerance]))[0]
    modes /= len(noise)
    return counts


def _rounding_tolerances(signals: FloatArray) -> FloatArray:
    return np.abs(signals).max(axis=1) * 2.0**-46


def _oscillating(signals: FloatArray, tolerances: FloatArray) -> list[int]:
    """List the signals that oscillate before noise is added; others get no modes."""
    counts = sift(
        signals.copy(), np.zeros_like(signals)[:, None], check_stop_rule(1), tolerances
    )
    return np.flatnonzero(counts[:, 0, 0]).tolist()


def _zero_counts(modes: FloatArray) -> SiftCounts:
    return np.zeros((*modes.shape[:2], 2), dtype=np.int64)
