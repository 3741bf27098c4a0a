"""EMD and its noise-assisted variants, on checked input and a given noise bank.

Each ``fill_*`` function takes signals of shape (n_signals, n_times), writes their modes
into zeros of shape (n_signals, n_imfs, n_times), and returns `sift`'s tally.
"""

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import FloatArray
from .._entropy import normalized_entropies
from .sift import sift

Tally = NDArray[np.int64]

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


def fill_emd(signals: FloatArray, modes: FloatArray, stop_rule: int) -> Tally:
    """Sift modes out of each signal, one after another."""
    return sift(signals.copy(), modes, stop_rule, _rounding_floors(signals))


def fill_eemd(
    signals: FloatArray,
    modes: FloatArray,
    stop_rule: int,
    noise: FloatArray,
    noise_std: float,
) -> Tally:
    """Average the modes of noisy copies (Wu and Huang, 2009)."""
    floors, tally = _rounding_floors(signals), _empty_tally(modes)
    for i in _oscillating(signals, floors):
        scale = noise_std * signals[i].std()
        tally[i] = _average_modes(
            signals[i], noise, scale, modes[i], stop_rule, floors[i]
        )
    return tally


def fill_meemd(
    signals: FloatArray,
    modes: FloatArray,
    stop_rule: int,
    noise: FloatArray,
    noise_std: float,
    pe_order: int,
    pe_threshold: float,
) -> tuple[Tally, NDArray[np.int64]]:
    """Apply Eq. 1 to 6 of Li et al. (2021); also count each signal's abnormal modes."""
    floors, tally = _rounding_floors(signals), _empty_tally(modes)
    n_abnormal = np.zeros(len(signals), dtype=np.int64)
    copies = np.empty((2 * len(noise), signals.shape[1]))
    plus, minus = np.split(copies, 2)
    for i in _oscillating(signals, floors):
        x, floor = signals[i], floors[i : i + 1]
        np.multiply(noise, noise_std * x.std(), out=plus)
        np.subtract(x, plus, out=minus)
        plus += x
        # Each copy goes on with its own residue. Fresh noise at each stage would make
        # every stage's first mode noise, and so abnormal.
        for stage, component in enumerate(modes[i, :, None]):
            tally[i, stage] = sift(copies, component[None], stop_rule, floor)
            component /= len(copies)
            if normalized_entropies(component, pe_order)[0] <= pe_threshold:
                component[:] = 0
                break
            n_abnormal[i] += 1
        abnormal, regular = np.split(modes[i], n_abnormal[i : i + 1])
        rest = x - abnormal.sum(axis=0, keepdims=True)
        tally[i, len(abnormal) :] = sift(rest, regular[None], stop_rule, floor)
    return tally, n_abnormal


def fill_ceemdan(
    signals: FloatArray,
    modes: FloatArray,
    stop_rule: int,
    noise: FloatArray,
    noise_std: float,
    improved: bool,
) -> Tally:
    """Apply Torres et al. (2011), or Colominas et al. (2014) if ``improved``.

    All signals go through a stage together, because the modes of the noise cost as
    much as a signal and are the same for all.
    """
    floors, tally = _rounding_floors(signals), _empty_tally(modes)
    residues, noise_left, noise_mode = (
        signals.copy(),
        noise.copy(),
        np.empty_like(noise),
    )
    for stage in range(modes.shape[1]):
        if not (active := _oscillating(residues, floors)):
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
            tally[i, stage] = _average_modes(
                residue, added, scale, mode, stop_rule, floors[i]
            )
            if improved:  # The residue is the copies' mean local mean, noise and all.
                mode -= scale * mean_added
            residue -= mode[0]
    return tally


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
    stop_rule: int,
    floor: float,
) -> Tally:
    """Average into ``modes``, (n_modes, n_times), those of ``x + scale * noise``."""
    tally = np.zeros((len(modes), 2), dtype=np.int64)
    n_rows = max(1, _BLOCK_SAMPLES // len(x))
    for start in range(0, len(noise), n_rows):
        copies = scale * noise[start : start + n_rows]
        copies += x
        tally += sift(copies, modes[None], stop_rule, np.array([floor]))[0]
    modes /= len(noise)
    return tally


def _rounding_floors(signals: FloatArray) -> FloatArray:
    return np.abs(signals).max(axis=1) * 2.0**-46


def _oscillating(signals: FloatArray, floors: FloatArray) -> list[int]:
    """List the signals that have a mode of their own; noise must not lend them one."""
    tally = sift(signals.copy(), np.zeros_like(signals)[:, None], 1, floors)
    return np.flatnonzero(tally[:, 0, 0]).tolist()


def _empty_tally(modes: FloatArray) -> Tally:
    return np.zeros((*modes.shape[:2], 2), dtype=np.int64)
