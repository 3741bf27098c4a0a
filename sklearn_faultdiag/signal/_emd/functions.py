"""Empirical mode decomposition of one signal, plain and noise-assisted."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._core.sampling import draw_seed
from ..._core.validation import (
    FloatArray,
    check_flag,
    check_integer,
    check_real,
    check_signal,
)
from .._entropy.permutation import MAX_ORDER
from .ensemble import (
    SiftCounts,
    draw_noise,
    fill_ceemdan,
    fill_eemd,
    fill_emd,
    fill_meemd,
)
from .sift import StopRule, check_stop_rule

# Each mode has about half the extrema of the one before, so no signal comes near this.
MAX_IMFS = 64


class Decomposition(NamedTuple):
    """The modes of a signal, fastest first. With the residue they sum to the signal.

    Attributes
    ----------
    modes : ndarray of shape (n_modes, n_times)
        As many as were found.
    residue : ndarray of shape (n_times,)
        The signal less its modes.
    n_sifts : ndarray of shape (n_modes,)
        Sifts spent on each mode; in an ensemble, the mean over the noisy copies.
    n_abnormal : int
        How many of the first modes `meemd` found abnormal; otherwise 0.
    """

    modes: FloatArray
    residue: FloatArray
    n_sifts: FloatArray
    n_abnormal: int = 0


def emd(
    x: ArrayLike, n_imfs: int | None = None, *, n_sifts: int | str = 10
) -> Decomposition:
    """Split a signal into intrinsic mode functions (Huang et al., 1998).

    Parameters
    ----------
    x : array-like of shape (n_times,)
        The signal.
    n_imfs : int, optional
        The most modes to take. By default all, until the rest no longer oscillates.
    n_sifts : int, "rilling" or "cauchy", default=10
        A fixed number of sifts per mode, or a rule that stops within 100.

    Returns
    -------
    Decomposition

    Examples
    --------
    >>> import numpy as np
    >>> n = np.arange(512)
    >>> fast, slow = np.sin(0.9 * n), np.sin(0.1 * n)
    >>> modes = emd(fast + slow, 2).modes
    >>> bool(np.corrcoef(modes[0], fast)[0, 1] > 0.99)
    True
    """
    x, modes, stop_rule = _start(x, n_imfs, n_sifts)
    return _finish(x, modes, fill_emd(x, modes, stop_rule))


def eemd(
    x: ArrayLike,
    n_imfs: int | None = None,
    *,
    n_trials: int = 100,
    noise_std: float = 0.2,
    n_sifts: int | str = 10,
    random_state: Any = None,
) -> Decomposition:
    """Average the modes of many noisy copies of a signal (Wu and Huang, 2009).

    The noise that does not average out stays in the modes, and its negative is in
    the residue.

    Parameters
    ----------
    x : array-like of shape (n_times,)
        The signal.
    n_imfs : int, optional
        The most modes to take. By default all.
    n_trials : int, default=100
        Number of noisy copies.
    noise_std : float, default=0.2
        Deviation of the noise, as a fraction of the signal's.
    n_sifts : int, "rilling" or "cauchy", default=10
        A fixed number of sifts per mode, or a rule that stops within 100.
    random_state : int, RandomState or None, default=None
        Seeds the noise.

    Returns
    -------
    Decomposition
    """
    x, modes, stop_rule = _start(x, n_imfs, n_sifts)
    noise = checked_noise("n_trials", n_trials, noise_std, x.size, random_state)
    return _finish(x, modes, fill_eemd(x, modes, stop_rule, noise, noise_std))


def ceemdan(
    x: ArrayLike,
    n_imfs: int | None = None,
    *,
    n_trials: int = 100,
    noise_std: float = 0.2,
    improved: bool = True,
    n_sifts: int | str = 10,
    random_state: Any = None,
) -> Decomposition:
    """Take one mode at a time from an ensemble, adding noise of that mode's scale.

    Parameters
    ----------
    x : array-like of shape (n_times,)
        The signal.
    n_imfs : int, optional
        The most modes to take. By default all.
    n_trials : int, default=100
        Number of noisy copies.
    noise_std : float, default=0.2
        Scale of the noise, as a fraction of the deviation of what is left to split.
    improved : bool, default=True
        Use the form of Colominas et al. (2014), which leaves less noise in the modes,
        instead of that of Torres et al. (2011).
    n_sifts : int, "rilling" or "cauchy", default=10
        A fixed number of sifts per mode, or a rule that stops within 100.
    random_state : int, RandomState or None, default=None
        Seeds the noise.

    Returns
    -------
    Decomposition
    """
    x, modes, stop_rule = _start(x, n_imfs, n_sifts)
    improved = check_flag("improved", improved)
    noise = checked_noise("n_trials", n_trials, noise_std, x.size, random_state)
    counts = fill_ceemdan(x, modes, stop_rule, noise, noise_std, improved)
    return _finish(x, modes, counts)


def meemd(
    x: ArrayLike,
    n_imfs: int | None = None,
    *,
    n_pairs: int = 20,
    noise_std: float = 0.2,
    pe_threshold: float = 0.6,
    pe_order: int = 6,
    n_sifts: int | str = 10,
    random_state: Any = None,
) -> Decomposition:
    """Take the irregular components from a paired ensemble, then run plain EMD.

    This is the modified ensemble EMD of Li et al. (2021).

    Parameters
    ----------
    x : array-like of shape (n_times,)
        The signal.
    n_imfs : int, optional
        The most modes to take, abnormal ones included. By default all.
    n_pairs : int, default=20
        Number of noises, each of which is both added and subtracted.
    noise_std : float, default=0.2
        Deviation of the noise, as a fraction of the signal's.
    pe_threshold : float, default=0.6
        A component whose `permutation_entropy` exceeds this is abnormal.
    pe_order : int, default=6
        Order of that entropy. The threshold suits order 6, on 256 samples or more.
    n_sifts : int, "rilling" or "cauchy", default=10
        A fixed number of sifts per mode, or a rule that stops within 100.
    random_state : int, RandomState or None, default=None
        Seeds the noise.

    Returns
    -------
    Decomposition
        Its first ``n_abnormal`` modes are the abnormal components.
    """
    x, modes, stop_rule = _start(x, n_imfs, n_sifts)
    pe_order = checked_entropy_order(pe_order, pe_threshold, x.size)
    noise = checked_noise("n_pairs", n_pairs, noise_std, x.size, random_state)
    counts, n_abnormal = fill_meemd(
        x, modes, stop_rule, noise, noise_std, pe_order, pe_threshold
    )
    return _finish(x, modes, counts, int(n_abnormal[0]))


def checked_noise(
    count_name: str, count: int, noise_std: float, n_times: int, random_state: Any
) -> FloatArray:
    """Check an ensemble's parameters and draw its noise, of shape (count, n_times)."""
    count = check_integer(count_name, count, 1)
    check_real("noise_std", noise_std, 0, 100, "[]")
    seed = draw_seed(random_state)
    return draw_noise(count, n_times, seed)


def checked_entropy_order(pe_order: int, pe_threshold: float, n_times: int) -> int:
    """Check MEEMD's entropy test, and lower its order to fit a very short signal."""
    check_real("pe_threshold", pe_threshold, 0, 1, "[]")
    pe_order = check_integer("pe_order", pe_order, 2, MAX_ORDER)
    if n_times < pe_order:
        warnings.warn(
            f"pe_order={pe_order} needs as many samples; lowered to the {n_times} "
            "that a window has.",
            stacklevel=3,
        )
    return min(pe_order, n_times)


def _start(
    x: ArrayLike, n_imfs: int | None, n_sifts: int | str
) -> tuple[FloatArray, FloatArray, StopRule]:
    """Check the common arguments, and make a batch of one with room for its modes."""
    stop_rule = check_stop_rule(n_sifts)
    signal = check_signal(x)
    if n_imfs is None:
        n_imfs = 2 * len(signal).bit_length()
    n_imfs = check_integer("n_imfs", n_imfs, 1, MAX_IMFS)
    return signal[None], np.zeros((1, n_imfs, len(signal))), stop_rule


def _finish(
    x: FloatArray, modes: FloatArray, counts: SiftCounts, n_abnormal: int = 0
) -> Decomposition:
    per_mode = counts[0].tolist()
    while per_mode and not per_mode[-1][0]:
        per_mode.pop()
    found = modes[0, : len(per_mode)]
    n_sifts = np.array([total / max(1, n_rows) for n_rows, total in per_mode])
    return Decomposition(found, x[0] - found.sum(axis=0), n_sifts, n_abnormal)
