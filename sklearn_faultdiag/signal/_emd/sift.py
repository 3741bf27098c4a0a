"""The sifting loop on which every decomposition runs."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.jit import jit
from ..._core.validation import FloatArray, check_integer
from .extrema import FIRST, find_extrema, mirror_end
from .local_mean import OVERRUN, allocate, subtract_local_mean

# Stop rules reach the kernel as one integer: a positive one is a fixed count.
_RILLING, _CAUCHY = -1, -2
_STOP_RULES = {"rilling": _RILLING, "cauchy": _CAUCHY}
_MAX_ADAPTIVE_SIFTS = 100
_MAX_FIXED_SIFTS = 10_000
_CAUCHY_RATIO = 0.2
# The mean envelope over the amplitude may pass the first bound on that share of the
# samples, and the second nowhere.
_RILLING_BOUND, _RILLING_SHARE, _RILLING_LIMIT = 0.05, 0.05, 0.5
# Samples times modes in one compiled call; Ctrl-C is heard between calls.
_CALL_SIZE = 2**22


def check_stop_rule(n_sifts: Any) -> int:
    """Turn the ``n_sifts`` parameter into the kernel's stop rule."""
    if not isinstance(n_sifts, str):
        return check_integer("n_sifts", n_sifts, 1, _MAX_FIXED_SIFTS)
    if n_sifts not in _STOP_RULES:
        raise ValueError(
            f"n_sifts must be a count, 'rilling' or 'cauchy'; got {n_sifts!r}."
        )
    return _STOP_RULES[n_sifts]


def sift(
    residues: FloatArray, modes: FloatArray, stop_rule: int, floors: FloatArray
) -> NDArray[np.int64]:
    """Move the next modes of each row out of ``residues`` and add them to ``modes``.

    Parameters
    ----------
    residues : ndarray of shape (n_rows, n_times)
        Changed in place. A row with fewer than three extrema has no more modes.
    modes : ndarray of shape (n_signals, n_modes, n_times)
        Either each row is a signal, or all rows are copies of one and add up.
    stop_rule : int
        From `check_stop_rule`.
    floors : ndarray of shape (n_signals,)
        A swing no larger than this is rounding error, not a mode.

    Returns
    -------
    ndarray of shape (n_signals, n_modes, 2)
        For each mode, how many rows had it, and the sifts they took together.
    """
    n_times = residues.shape[1]
    tally = np.zeros((*modes.shape[:2], 2), dtype=np.int64)
    candidates = np.zeros((3 if stop_rule == _RILLING else 2, n_times + OVERRUN))
    arguments = residues, modes, stop_rule, floors, tally, candidates
    workspace = allocate(n_times)
    n_rows = max(1, _CALL_SIZE // max(1, modes[0].size))
    for start in range(0, len(residues), n_rows):
        _sift_rows(start, min(start + n_rows, len(residues)), *arguments, *workspace)
    return tally


@jit(_nrt=False)
def _sift_rows(
    start: int,
    stop: int,
    residues: FloatArray,
    modes: FloatArray,
    stop_rule: int,
    floors: FloatArray,
    tally: NDArray[np.int64],
    candidates: FloatArray,
    knots: FloatArray,
    outermost: NDArray[np.int64],
    scratch: FloatArray,
    pieces: FloatArray,
) -> None:
    n_times = residues.shape[1]
    times, values = knots[0], knots[1]
    workspace = knots, outermost, scratch, pieces
    max_sifts = stop_rule if stop_rule > 0 else _MAX_ADAPTIVE_SIFTS
    for row in range(start, stop):
        residue, signal = residues[row], row % len(modes)
        for index in range(modes.shape[1]):
            mode, sifted, swung = candidates[0], candidates[1], candidates[-1]
            for i in range(n_times):
                mode[i] = residue[i]

            # Each callee is inlined, so one call of each keeps compilation short.
            n_sifts, has_mode = 0, False
            while n_sifts < max_sifts:
                count = find_extrema(mode, n_times, times, values)
                has_mode = has_mode or _swings_above(values, count, floors[signal])
                if count < 3 or not has_mode:
                    break
                for end in range(2):
                    edge = end * (n_times - 1)
                    mirror_end(mode, edge, count, times, values, outermost[end])
                judged = stop_rule == _RILLING and _is_balanced(mode, n_times, count)
                for extra in range(1 + judged):  # Rilling's rule needs the amplitude.
                    out, sign = (swung, -1.0) if extra else (sifted, 1.0)
                    subtract_local_mean(mode, out, n_times, count, sign, *workspace)
                if judged and _meets_rilling(mode, sifted, swung, n_times):
                    break
                mode, sifted = sifted, mode
                n_sifts += 1
                if stop_rule == _CAUCHY and _meets_cauchy(sifted, mode, n_times):
                    break
            if not has_mode:
                break

            total = modes[signal, index]
            for i in range(n_times):
                total[i] += mode[i]
                residue[i] -= mode[i]
            tally[signal, index, 0] += 1
            tally[signal, index, 1] += n_sifts


@jit(_nrt=False)
def _swings_above(values: FloatArray, count: int, floor: float) -> bool:
    for column in range(FIRST, FIRST + (count // 2 if count >= 3 else 0)):
        if abs(values[0, column] - values[1, column]) > floor:
            return True
    return False


@jit(_nrt=False)
def _is_balanced(x: FloatArray, n_times: int, n_extrema: int) -> bool:
    """Say whether zero crossings and extrema differ by at most one."""
    count, following = 0, x[1:]
    for i in range(n_times - 1):
        count += (x[i] > 0) != (following[i] > 0)
    return abs(count - n_extrema) <= 1


@jit(_nrt=False)
def _meets_rilling(
    x: FloatArray, less_mean: FloatArray, less_amplitude: FloatArray, n_times: int
) -> bool:
    n_loose, n_wild = 0, 0
    for i in range(n_times):
        mean, amplitude = abs(x[i] - less_mean[i]), abs(x[i] - less_amplitude[i])
        n_loose += mean > _RILLING_BOUND * amplitude
        n_wild += mean > _RILLING_LIMIT * amplitude
    return n_wild == 0 and n_loose <= _RILLING_SHARE * n_times


@jit(_nrt=False)
def _meets_cauchy(before: FloatArray, after: FloatArray, n_times: int) -> bool:
    energy, change = 0.0, 0.0
    for i in range(n_times):
        energy += before[i] * before[i]
        change += (before[i] - after[i]) * (before[i] - after[i])
    return change < _CAUCHY_RATIO * energy
