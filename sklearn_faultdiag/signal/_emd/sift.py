"""The sifting loop on which EMD and all its variants run."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.jit import jit
from ..._core.validation import FloatArray, check_integer
from .extrema import FIRST_KNOT, find_extrema, mirror_end
from .local_mean import OVERRUN, allocate, subtract_local_mean

_FIXED, _RILLING, _CAUCHY = range(3)
_CRITERIA = {"rilling": _RILLING, "cauchy": _CAUCHY}
MAX_ADAPTIVE_SIFTS = 100
_MAX_FIXED_SIFTS = 10_000
_CAUCHY_RATIO = 0.2
# Rilling's rule: the mean envelope over the amplitude may exceed the bound on this
# share of the samples, and may exceed the limit nowhere.
_RILLING_BOUND, _RILLING_SHARE, _RILLING_LIMIT = 0.05, 0.05, 0.5
# Samples times modes in one compiled call. Ctrl-C takes effect only between calls.
_CALL_SIZE = 2**22


class StopRule(NamedTuple):
    """Sifting a mode stops when the criterion is met, or after ``max_sifts``."""

    criterion: int
    max_sifts: int


def check_stop_rule(n_sifts: Any, max_adaptive: int = MAX_ADAPTIVE_SIFTS) -> StopRule:
    """Turn the ``n_sifts`` parameter into a stop rule."""
    if not isinstance(n_sifts, str):
        return StopRule(_FIXED, check_integer("n_sifts", n_sifts, 1, _MAX_FIXED_SIFTS))
    if n_sifts not in _CRITERIA:
        raise ValueError(
            f"n_sifts must be a count, 'rilling' or 'cauchy'; got {n_sifts!r}."
        )
    return StopRule(_CRITERIA[n_sifts], max_adaptive)


def sift(
    residues: FloatArray, modes: FloatArray, stop_rule: StopRule, tolerances: FloatArray
) -> NDArray[np.int64]:
    """Move the next modes of each row out of ``residues`` and add them to ``modes``.

    Parameters
    ----------
    residues : ndarray of shape (n_rows, n_times)
        Changed in place. A row with fewer than three extrema has no more modes.
    modes : ndarray of shape (n_signals, n_modes, n_times)
        With one signal and many rows, the modes of all the rows are summed.
    stop_rule : StopRule
        From `check_stop_rule`.
    tolerances : ndarray of shape (n_signals,)
        An oscillation no larger than this is rounding error, not a mode.

    Returns
    -------
    ndarray of shape (n_signals, n_modes, 2)
        For each mode, how many rows had it, and the sifts they took together.
    """
    n_times = residues.shape[1]
    counts = np.zeros((*modes.shape[:2], 2), dtype=np.int64)
    candidates = np.zeros(
        (3 if stop_rule.criterion == _RILLING else 2, n_times + OVERRUN)
    )
    arguments = residues, modes, *stop_rule, tolerances, counts, candidates
    workspace = allocate(n_times)
    n_rows = max(1, _CALL_SIZE // max(1, modes[0].size))
    for start in range(0, len(residues), n_rows):
        _sift_rows(start, min(start + n_rows, len(residues)), *arguments, *workspace)
    return counts


@jit(_nrt=False)
def _sift_rows(
    start: int,
    stop: int,
    residues: FloatArray,
    modes: FloatArray,
    criterion: int,
    max_sifts: int,
    tolerances: FloatArray,
    counts: NDArray[np.int64],
    candidates: FloatArray,
    knots: FloatArray,
    outermost: NDArray[np.int64],
    scratch: FloatArray,
    pieces: FloatArray,
) -> None:
    n_times = residues.shape[1]
    times, values = knots[0], knots[1]
    workspace = knots, outermost, scratch, pieces
    for row in range(start, stop):
        residue, signal = residues[row], row % len(modes)
        for index in range(modes.shape[1]):
            mode, sifted, less_amplitude = candidates[0], candidates[1], candidates[-1]
            for i in range(n_times):
                mode[i] = residue[i]

            # Callees are inlined, so each is called in one place to compile quickly.
            n_sifts, has_mode = 0, False
            while n_sifts < max_sifts:
                count = find_extrema(mode, n_times, times, values)
                has_mode = has_mode or _oscillates(values, count, tolerances[signal])
                if count < 3 or not has_mode:
                    break
                for end in range(2):
                    edge = end * (n_times - 1)
                    mirror_end(mode, edge, count, times, values, outermost[end])
                may_stop = criterion == _RILLING and _crossings_match_extrema(
                    mode, n_times, count
                )
                for extra in range(1 + may_stop):  # Rilling's rule needs the amplitude.
                    out, sign = (less_amplitude, -1.0) if extra else (sifted, 1.0)
                    subtract_local_mean(mode, out, n_times, count, sign, *workspace)
                if may_stop and _meets_rilling(mode, sifted, less_amplitude, n_times):
                    break
                mode, sifted = sifted, mode
                n_sifts += 1
                if criterion == _CAUCHY and _meets_cauchy(sifted, mode, n_times):
                    break
            if not has_mode:
                break

            total = modes[signal, index]
            for i in range(n_times):
                total[i] += mode[i]
                residue[i] -= mode[i]
            counts[signal, index, 0] += 1
            counts[signal, index, 1] += n_sifts


@jit(_nrt=False)
def _oscillates(values: FloatArray, count: int, tolerance: float) -> bool:
    for column in range(FIRST_KNOT, FIRST_KNOT + (count // 2 if count >= 3 else 0)):
        if abs(values[0, column] - values[1, column]) > tolerance:
            return True
    return False


@jit(_nrt=False)
def _crossings_match_extrema(x: FloatArray, n_times: int, n_extrema: int) -> bool:
    """Say whether zero crossings and extrema differ by at most one."""
    count, following = 0, x[1:]
    for i in range(n_times - 1):
        count += (x[i] > 0) != (following[i] > 0)
    return abs(count - n_extrema) <= 1


@jit(_nrt=False)
def _meets_rilling(
    x: FloatArray, less_mean: FloatArray, less_amplitude: FloatArray, n_times: int
) -> bool:
    n_over_bound, n_over_limit = 0, 0
    for i in range(n_times):
        mean, amplitude = abs(x[i] - less_mean[i]), abs(x[i] - less_amplitude[i])
        n_over_bound += mean > _RILLING_BOUND * amplitude
        n_over_limit += mean > _RILLING_LIMIT * amplitude
    return n_over_limit == 0 and n_over_bound <= _RILLING_SHARE * n_times


@jit(_nrt=False)
def _meets_cauchy(before: FloatArray, after: FloatArray, n_times: int) -> bool:
    energy, change = 0.0, 0.0
    for i in range(n_times):
        energy += before[i] * before[i]
        change += (before[i] - after[i]) * (before[i] - after[i])
    return change < _CAUCHY_RATIO * energy
