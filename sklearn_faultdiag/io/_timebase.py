"""The sampling rate and the gaps that a column of times implies."""

import itertools
import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._bursts import find_bursts, settle_bursts
from ._contents import Timing
from ._errors import ReadError
from ._recording import Gaps, no_gaps
from ._rounded_times import fit_rounded_times
from ._unstated_units import epoch_unit, must_be_seconds
from ._words import DAY, SECONDS

# Two statements of one rate may differ by this much, through rounding.
RATE_AGREEMENT = 0.01
# Rates this close differ by rounding or by clock error, and count as one.
SAME_RATE = 1e-3
_BLOCK = 2**17
# So many long steps in a row are a lower rate, not lost samples.
_RATE_CHANGE_STEPS = 16
# Analysers' rates are a quarter apart or more. Less may be the drift of a timer.
_RATE_CHANGE_RATIO = 1.24


_NOTHING_STATED = Timing()


class _Stretch(NamedTuple):
    """A block of the time column, less its gaps."""

    duration: float
    n_steps: int
    error: float  # A bound on the error of the duration.
    gaps: NDArray[np.intp]
    wanders: bool = False  # Its steps vary as those of a program's loop do.


def rates_agree(one: float, other: float, tolerance: float = RATE_AGREEMENT) -> bool:
    return math.isclose(one, other, rel_tol=tolerance)


def stated_timing(rates: set[float], decimation: float = 1) -> Timing:
    """Take the rate that a file states, unless it may mean several."""
    if not rates:
        return _NOTHING_STATED
    if len(rates) > 1 and not rates_agree(min(rates), max(rates)):
        listed = " and ".join(f"{rate:g}" for rate in sorted(rates))
        return Timing(None, f"it states several rates, {listed} Hz")
    rate = float(max(rates))
    if decimation > 1:  # Some programs state the rate before it, and some after.
        return Timing(
            None,
            f"it states {rate:g} Hz and a decimation by {decimation:g}, so its rate "
            f"may be {rate:g} or {rate / decimation:g} Hz",
        )
    return Timing(rate if rate.is_integer() else float(f"{rate:.12g}"))


def combine_timings(
    stated: Timing, measured: Timing, *, is_only_clock: bool = True
) -> Timing:
    """Join what a file states to what a channel's clock shows.

    Where there are several clocks, the stated rate holds only for those that show it.
    """
    if stated is _NOTHING_STATED:
        return measured
    measured = settle_bursts(measured, stated.fs)
    has_date = measured.date or not stated.date
    joined = measured._replace(
        gaps=measured.gaps if len(measured.gaps) else stated.gaps,
        date=measured.date or stated.date,
        start=measured.start if has_date else stated.start,
        refusal=stated.refusal or measured.refusal,
    )
    if stated.fs is None:
        return joined
    if measured.fs and rates_agree(stated.fs, measured.fs):
        # A step of 0.000039 s is 25,600 Hz rounded, if the times show as much.
        is_rounded = stated.fs % 1 and not rates_agree(
            stated.fs, measured.fs, max(2 * measured.error, SAME_RATE)
        )
        fs = measured.fs if is_rounded else stated.fs
        return joined._replace(fs=fs, unit_stated=True, is_tentative=False)
    if not is_only_clock:
        return joined
    if measured.fs and not measured.is_tentative:
        # If the times are in another unit than seconds, this is its length.
        ratio = measured.fs / stated.fs
        if not measured.unit_stated and rates_agree(ratio, 1000):
            return joined._replace(unit_stated=True)  # The rate is stated in kHz.
        units = () if measured.unit_stated else (*SECONDS.values(), DAY)
        if not any(rates_agree(ratio, unit, 0.2) for unit in units):
            why = f"it states {stated.fs:g} Hz, but its times give {measured.fs:g} Hz"
            return joined._replace(fs=None, why_unknown=why)
    return joined._replace(fs=stated.fs, unit_stated=True, is_tentative=False)


def measure_timing(times: NDArray[Any], unit: float | None, name: str) -> Timing:
    """Measure the rate from times that may be rounded, repeated or interrupted.

    ``unit`` is the length of their unit in seconds, or None if it is not stated.
    """
    column = f"its time column {name!r}"
    if np.isnan(times[-1]):  # A short column ends in blank rows.
        times = times[: 1 + np.flatnonzero(~np.isnan(times)).max(initial=0)]
    found = _measure_step(times)
    if found is None:
        ends = times[:: 1 + len(times) // 8]
        if len(ends) > 2 and (ends[1:] < ends[:-1]).all():
            raise ReadError(f"{column} runs backwards. Sort the rows, oldest first.")
        return Timing(
            None,
            f"{column} is too coarse or uneven to give the rate",
            refusal=_rate_change(times, column),
        )
    step, error, gaps, may_be_arrivals = found
    unit = unit or epoch_unit(float(np.nanmax(times[-64:], initial=0)), step, name)
    fs = 1 / (step * (unit or 1.0))
    bursts = find_bursts(fs, gaps, len(times))
    if unit is None and not must_be_seconds(float(times[0]), step, len(times)):
        gaps = no_gaps() if bursts and may_be_arrivals else gaps
        return Timing(None, f"{column} steps by {step:g} and states no unit", gaps)
    if bursts and may_be_arrivals:
        why = (
            f"{column} comes in bursts at {fs:.5g} Hz. If the samples were stamped as "
            f"they arrived, the true rate is the mean, {bursts.mean_fs:.4g} Hz"
        )
        return Timing(None, why, bursts=bursts)
    # The simplest rate that the times allow: 12000 rather than 11999.97.
    for digits in range(1, 14):
        simple = float(f"{fs:.{digits}g}")
        if abs(simple - fs) <= fs * max(error, 1e-12):
            break
    start = float(times[0]) * (unit or 1.0)
    return Timing(
        simple,
        "",
        gaps,
        start if math.isfinite(start) else None,
        None,
        unit is not None,
        error=error,
        bursts=bursts,
    )


def _rate_change(times: NDArray[Any], column: str) -> str:
    """Say so if stretches of the times are even, but at rates that are far apart."""
    if len(times) <= 2 * _RATE_CHANGE_STEPS:
        return ""
    starts = np.linspace(0, len(times) - _RATE_CHANGE_STEPS - 1, 64).astype(int)
    found = [_even_step(times[i : i + _RATE_CHANGE_STEPS + 1]) for i in starts]
    steps = [step for step, _ in filter(None, found)]
    if len(steps) < len(found) / 2 or max(steps) < _RATE_CHANGE_RATIO * min(steps):
        return ""
    return (
        f"its rate changes: {column} steps by {min(steps):.3g} in one part and by "
        f"{max(steps):.3g} in another. Save each rate in a file of its own."
    )


def _measure_step(times: NDArray[Any]) -> tuple[float, float, Gaps, bool] | None:
    """Return the mean step, a bound on its relative error, and the gaps.

    The last item says that the times may be those at which a computer got the samples.
    """
    if len(times) < 2:
        return None
    if (even := _even_step(times)) is not None:
        return *even, no_gaps(), False
    if (rounded := fit_rounded_times(times)) is not None:
        return *rounded, False

    # Of the rows that share a stamp, only the first was taken at that time.
    is_tick = np.isfinite(times)
    is_new = times[1:] != times[:-1]
    is_tick[1:] &= is_new
    is_tick[0] &= bool(is_new.all())
    rows = np.flatnonzero(is_tick)
    if len(rows) < 2:
        return None
    n_blocks = -(-len(rows) // _BLOCK)
    edges = np.linspace(0, len(rows) - 1, n_blocks + 1).astype(int)
    stretches = [
        _measure_block(times, rows[start : stop + 1])
        for start, stop in itertools.pairwise(edges)
    ]
    duration = sum(stretch.duration for stretch in stretches)
    if duration <= 0:
        return None
    n_steps = sum(stretch.n_steps for stretch in stretches)
    step = duration / n_steps
    error = sum(stretch.error for stretch in stretches) / duration
    after = np.concatenate([stretch.gaps for stretch in stretches])
    before = rows[np.searchsorted(rows, after) - 1]
    jumps = times[after].astype(float) - times[before]
    missing = np.clip(np.rint(jumps / step) - (after - before), -(2.0**62), 2.0**62)
    # A sensor's buffer is short, and the loop that empties it keeps no steady pace.
    may_be_arrivals = len(after) > n_steps / 256 or any(s.wanders for s in stretches)
    drifts = any(
        abs(s.duration - s.n_steps * step) > RATE_AGREEMENT * s.duration + s.error
        for s in stretches
    )
    slows = (
        _RATE_CHANGE_STEPS in after[_RATE_CHANGE_STEPS:] - after[:-_RATE_CHANGE_STEPS]
    )
    too_many_gaps = len(after) > len(rows) / 4
    if error > RATE_AGREEMENT or drifts or slows or too_many_gaps:
        return None
    gaps = np.column_stack([after, missing]).astype(np.int64)
    return step, error, gaps, may_be_arrivals


def _even_step(times: NDArray[Any]) -> tuple[float, float] | None:
    """Settle the usual case, of no gap and no repeat, in one quick pass."""
    low, high = math.inf, -math.inf
    for start in range(0, len(times) - 1, _BLOCK):
        block = np.asarray(times[start : start + _BLOCK + 1], float)
        with np.errstate(invalid="ignore"):
            steps = block[1:] - block[:-1]
        low, high = min(steps.min(), low), max(steps.max(), high)
        if not 0 < high < 1.4 * low < math.inf:
            return None
    first, middle = float(times[0]), len(times) // 2
    duration = float(times[-1]) - first
    step = duration / (len(times) - 1)
    error = high - low + _resolution(times)
    if abs(times[middle] - first - middle * step) > 2 * error + duration / 1000:
        return None
    return step, min(error / duration, RATE_AGREEMENT)


def _resolution(times: NDArray[Any]) -> float:
    if times.dtype.kind != "f":
        return 0.0
    return float(np.spacing(max(abs(times[0]), abs(times[-1]))))


def _measure_block(times: NDArray[Any], rows: NDArray[np.intp]) -> _Stretch:
    stamps = times[rows]
    spans, counts = np.diff(stamps.astype(float)), np.diff(rows)
    steps = spans / counts
    ranks = np.array([0.02, 0.25, 0.5, 0.75, 0.98]) * (len(steps) - 1)
    low, lower, median, upper, high = np.sort(steps)[ranks.astype(int)]
    if median <= 0:
        return _Stretch(0.0, 0, 0.0, rows[1:])

    # Long steps are rounding or jitter if they are common and the times still follow
    # a straight line. Otherwise they are gaps.
    strict = 1.5 * median + 2 * (upper - lower)
    lenient = min(2 * high - low, 2.5 * median + 4 * (upper - lower))
    for limit in max(strict, lenient), strict:
        good = (steps > 0) & (steps <= limit)
        duration, n_steps = float(spans[good].sum()), int(counts[good].sum())
        deviations = spans[good] - counts[good] * (duration / n_steps)
        n_runs = 1 + np.count_nonzero(~good)
        spread = float(np.ptp(deviations)) + _resolution(stamps)
        wander = float(np.ptp(deviations.cumsum()))
        if wander <= (1 + math.sqrt(n_runs)) * spread:
            break
    wanders = n_runs > 1 and upper - lower > median / 20 and _add_up(deviations)
    if wander > duration * RATE_AGREEMENT + 4 * math.sqrt(n_runs) * spread:
        spread = duration  # The rate changes along the way.
    elif upper - lower > median / 2 and _add_up(deviations):
        spread = duration  # So many samples are lost that no step is the usual one.
    error = math.sqrt(n_runs) * spread
    return _Stretch(duration, n_steps, error, rows[1:][~good], bool(wanders))


def _add_up(deviations: NDArray[Any], n: int = 64) -> bool:
    """Tell steps that vary independently from jitter about a steady clock.

    The variance of a sum of n independent steps is n times that of one. Jitter cancels.
    """
    drift = deviations.cumsum()
    return (
        len(drift) > 2 * n and (drift[n:] - drift[:-n]).var() > n / 3 * deviations.var()
    )


def counter_gaps(counter: NDArray[Any]) -> Gaps:
    """Find where a counter skips ahead. Going back is taken as wrapping around."""
    gaps = [no_gaps()]
    for start in range(0, len(counter) - 1, _BLOCK):
        steps = np.diff(np.asarray(counter[start : start + _BLOCK + 1], float))
        at = np.flatnonzero((steps > 1) & (steps < 2.0**62))
        gaps.append(np.column_stack([start + at + 1, steps[at] - 1]).astype(np.int64))
    return np.concatenate(gaps)
