"""How far each indicator of a snapshot has risen above its range in the baseline.

A fall counts for nothing, since a new bearing grows quieter as it runs in. A change in
the shape of the spectrum is measured apart, since it counts only if it is sudden.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.validation import FloatArray, Indices
from .baseline import Baseline, floors_of
from .departure import window_novelty
from .indicators import DECIBELS, Layout
from .limits import fit_baselines
from .novelty import NoveltyDetector
from .operating_points import Placement, interpolate, place
from .snapshots import (
    CLIPPING,
    DROPOUT,
    FAULT,
    FAULTS,
    SOUND,
    STEADY_LEVEL,
    UNEVENNESS,
    Readings,
    band_powers,
)

# The columns of a table of indicators. All are in decibels.
LEVEL, TOTAL_LEVEL, ENVELOPE, OCTAVES = 0, 1, slice(2, 4), slice(4, None)
MIN_BASELINE = 5
# An indicator's range ends at this quantile, so a few odd snapshots do no harm.
_TOP_OF_RANGE = 0.9
# Decibels below the loud part of the baseline, for a snapshot within it; and below its
# quietest operating point, for a later one.
_STOPPED_IN_BASELINE, _STOPPED = 20.0, 12.0
# A snapshot this much more uneven than usual holds a knock, a start or a stop.
_KNOCK = 3.0
# This much more spectral kurtosis than any operating point has means impacts.
_IMPULSIVE = 2.0
# Running in moves power between bands, and lowers the level by more than this.
_RUNNING_IN = 0.5
# In fewer bins than this, chance moves the power of a band by several decibels.
_MIN_BINS = 8
# Next to none, or a fault could pass for a speed beyond the highest in the baseline.
_OVERSHOOT = 1e-9
# The variance, in decibels squared, that chance gives to the mean logarithm of n bins
# of a Hann periodogram is this over n.
_CHANCE_VARIANCE = 51.0
_GRADE_SIZE, _MAX_GRADES = 10, 16
# Grading must lower the limit on the level by this many decibels, on average.
_WORTH_GRADING = 1.5


class Ranges(NamedTuple):
    """The usual values of the indicators at each operating point of a baseline.

    Attributes
    ----------
    medians : ndarray of shape (n_points, n_channels, n_indicators)
    spreads : ndarray of shape (n_channels, n_indicators)
        From the median to the top of the range.
    max_unevenness : ndarray of shape (n_channels,)
        Above this, a snapshot holds a knock.
    spectrum_changes : ndarray of shape (n_channels,)
        The top of the range of `Rises.spectrum_changes`.
    """

    medians: FloatArray
    spreads: FloatArray
    max_unevenness: FloatArray
    spectrum_changes: FloatArray


class Rises(NamedTuple):
    """Snapshots compared with a baseline.

    Attributes
    ----------
    decibels : ndarray of shape (n_snapshots, n_channels, n_indicators)
        Above the top of the range; minus infinity where an indicator says nothing.
    ranges : Ranges
    spectrum_changes : ndarray of shape (n_snapshots, n_channels)
        The RMS difference from the noise floor that is expected, beyond chance.
    is_knocked, is_impulsive, is_running_in : ndarray of bool
        Each has shape (n_snapshots, n_channels).
    faults : ndarray of str, of shape (n_snapshots, n_channels)
        What is wrong with the sensor's signal; empty if nothing is.
    is_stopped, is_novel : ndarray of bool, of shape (n_snapshots,)
    """

    decibels: FloatArray
    ranges: Ranges
    spectrum_changes: FloatArray
    is_knocked: NDArray[np.bool_]
    is_impulsive: NDArray[np.bool_]
    is_running_in: NDArray[np.bool_]
    faults: NDArray[np.str_]
    is_stopped: NDArray[np.bool_]
    is_novel: NDArray[np.bool_]


def usable_in_baseline(readings: Readings) -> NDArray[np.bool_]:
    """Mark the snapshots of a running machine in which every sensor works."""
    usable = readings[..., FAULT].max(axis=1) <= CLIPPING
    if usable.any():
        levels = readings[..., STEADY_LEVEL]
        loud = np.quantile(levels[usable], _TOP_OF_RANGE, axis=0)
        drops = loud - levels
        # A quiet duty lowers some channels far more than others, but never one alone.
        is_faint = (np.diff(np.sort(drops))[:, -1:] > _STOPPED).any(axis=1)
        usable &= ~_is_stopped(drops, _STOPPED_IN_BASELINE) & ~is_faint
    return usable


def _is_stopped(drops: NDArray[Any], limit: float) -> Any:
    """Judge drops in level (n_snapshots, n_channels); NaN is a sensor that is out."""
    # Machines nearby keep some sensors from falling as far as the others.
    return (drops > limit).any(axis=1) & ~(drops <= limit / 2).any(axis=1)


def fit_ranges(readings: Readings, layout: Layout) -> tuple[Baseline, Ranges]:
    """Find the operating points of usable snapshots, and the ranges at them."""
    unevenness = readings[..., UNEVENNESS].astype(np.float64)
    max_unevenness = np.median(unevenness, axis=0) + _KNOCK
    is_even = (unevenness <= max_unevenness).all(axis=1)
    if is_even.sum() >= MIN_BASELINE:
        readings = readings[is_even]
    values = _indicators(readings, layout)
    signatures = readings[..., : layout.level.stop].astype(np.float64)

    def fit(rows: Indices, n_grades: int) -> tuple[Baseline, FloatArray]:
        return _find_points(signatures[rows], values[rows], n_grades, layout)

    def residuals(rows: Indices, baseline: Baseline, medians: FloatArray) -> FloatArray:
        is_sound = np.ones(values[rows].shape[:2], bool)
        expected = _expected(signatures[rows], is_sound, baseline, medians, layout)
        return values[rows] - expected

    by_level = np.argsort(values[..., LEVEL].mean(axis=1), kind="stable")
    baseline, medians = fit(np.arange(len(values)), 1)
    found = residuals(by_level, baseline, medians)
    # Speeds that shade into each other form no clusters, so the snapshots are graded by
    # level. That stands if the spectrum tells the grade of snapshots held out.
    n_grades = min(len(values) // _GRADE_SIZE, _MAX_GRADES)
    spectra_differ = np.ptp(signatures[..., layout.floor], axis=0).mean() > 0.1
    if n_grades > 1 and spectra_differ and _slack(found) > _WORTH_GRADING:
        halves = by_level[::2], by_level[1::2]
        held_out = np.vstack(
            [
                residuals(one, *fit(other, n_grades))
                for one, other in (halves, halves[::-1])
            ]
        )
        if _slack(held_out) < _slack(found) - _WORTH_GRADING:
            (baseline, medians), found = fit(by_level, n_grades), held_out
    spreads = np.quantile(found, _TOP_OF_RANGE, axis=0)
    is_sound = np.ones(values.shape[:2], bool)
    changes = _spectrum_changes(signatures, is_sound, baseline, layout)
    usual_change = np.quantile(changes, _TOP_OF_RANGE, axis=0)
    return baseline, Ranges(medians, spreads, max_unevenness, usual_change)


def _find_points(
    signatures: FloatArray, values: FloatArray, n_grades: int, layout: Layout
) -> tuple[Baseline, FloatArray]:
    """Cluster snapshots within each of some equal runs; give the points' medians."""
    grades = np.arange(len(values)) * n_grades // len(values) if n_grades > 1 else None
    rate, one_class = NoveltyDetector().false_alarm_rate, np.zeros(len(values), np.intp)
    (baseline,) = fit_baselines(signatures, one_class, grades, layout, rate)
    points = floors_of(baseline.signatures, layout)
    nearest = place(floors_of(signatures, layout), points, _OVERSHOOT).nearest
    used = np.unique(nearest)
    baseline = baseline._replace(
        signatures=baseline.signatures[used],
        limits=baseline.limits[used],
        is_interior=baseline.is_interior[used],
    )
    return baseline, np.stack([np.median(values[nearest == k], axis=0) for k in used])


def _slack(residuals: FloatArray) -> float:
    """Give the mean decibels by which a level lies below the top of its range."""
    levels = residuals[..., LEVEL]
    return float(np.mean(np.quantile(levels, _TOP_OF_RANGE, axis=0) - levels))


def measure_rises(
    readings: Readings, baseline: Baseline, ranges: Ranges, layout: Layout
) -> Rises:
    """Compare each snapshot with the ranges at its own operating point."""
    values, codes = _indicators(readings, layout), readings[..., FAULT].astype(np.intp)
    # A long dropout takes the median frame with it, though the machine runs.
    levels = np.where(codes == DROPOUT, values[..., TOTAL_LEVEL], values[..., LEVEL])
    drops = ranges.medians[..., LEVEL].min(axis=0) - levels
    is_live = codes <= DROPOUT
    is_faint = is_live & (drops > _STOPPED)
    is_stopped = _is_stopped(np.where(is_live, drops, np.nan), _STOPPED)
    faults = np.where(is_faint & (codes == SOUND), "faint", np.array(FAULTS)[codes])
    faults[is_stopped[:, None] & is_live] = ""

    signatures = readings[..., : layout.level.stop].astype(np.float64)
    is_sound = faults == ""
    changes = values - _expected(signatures, is_sound, baseline, ranges.medians, layout)
    decibels = changes - ranges.spreads
    # Clipping distorts the spectrum, but the machine is at least as loud as it shows.
    is_clipped = faults == FAULTS[CLIPPING]
    decibels[is_clipped, ENVELOPE.start :] = -np.inf
    decibels[~is_sound & ~is_clipped] = -np.inf
    most_impulsive = baseline.signatures[..., layout.impulsiveness].max(axis=0)
    impulsiveness = (signatures[..., layout.impulsiveness] - most_impulsive)[..., 0]
    return Rises(
        decibels=decibels,
        ranges=ranges,
        spectrum_changes=_spectrum_changes(signatures, is_sound, baseline, layout),
        is_knocked=readings[..., UNEVENNESS] > ranges.max_unevenness,
        is_impulsive=impulsiveness > _IMPULSIVE,
        is_running_in=changes[..., LEVEL] < -_RUNNING_IN,
        faults=faults,
        is_stopped=is_stopped,
        is_novel=window_novelty(signatures, baseline, layout) > 1,
    )


def octave_starts(layout: Layout) -> Indices:
    """Give the first of the signature's bands in each octave, from the lowest."""
    n_bins = int(layout.line_edges[-1])
    n_halvings = (n_bins // _MIN_BINS).bit_length() - 1
    lowest_bins = n_bins >> np.arange(n_halvings, 0, -1)
    return np.append(0, np.searchsorted(layout.line_edges, lowest_bins))


def _indicators(readings: Readings, layout: Layout) -> FloatArray:
    # The highest line of the envelope spectrum, and of the whitened signal's.
    envelope_peaks = readings[..., layout.peaks][..., layout.n_spectrum_peaks :]
    highest = envelope_peaks[..., :: envelope_peaks.shape[-1] // 2]
    octaves = np.add.reduceat(band_powers(readings, layout), octave_starts(layout), -1)
    levels = readings[..., [STEADY_LEVEL, layout.level.start]]
    return np.concatenate([levels, highest, DECIBELS * np.log(octaves)], axis=-1)


def _expected(
    signatures: NDArray[Any],
    is_sound: NDArray[np.bool_],
    baseline: Baseline,
    medians: FloatArray,
    layout: Layout,
) -> FloatArray:
    """Interpolate the medians between operating points."""
    expected = np.empty((len(signatures), *medians.shape[1:]))
    for rows, found in _placements(signatures, is_sound, baseline, _OVERSHOOT, layout):
        expected[rows] = interpolate(medians, found).signature
    return expected


def _spectrum_changes(
    signatures: NDArray[Any],
    is_sound: NDArray[np.bool_],
    baseline: Baseline,
    layout: Layout,
) -> FloatArray:
    """Give each channel's RMS difference from the noise floor at its speed or load."""
    gaps, known = signatures[..., layout.floor].copy(), baseline.signatures
    overshoot = baseline.max_overshoot
    for rows, found in _placements(signatures, is_sound, baseline, overshoot, layout):
        gaps[rows] -= interpolate(known[..., layout.floor], found).signature
    chance = _CHANCE_VARIANCE / np.maximum(np.diff(layout.floor_edges), 2)
    return np.sqrt(np.maximum(np.mean(gaps**2 - chance, axis=-1), 0)) * is_sound


def _placements(
    signatures: NDArray[Any],
    is_sound: NDArray[np.bool_],
    baseline: Baseline,
    max_overshoot: float,
    layout: Layout,
) -> Iterator[tuple[NDArray[np.bool_], Placement]]:
    """Place snapshots among the operating points, by the sensors that work in each."""
    for working in np.unique(is_sound, axis=0):
        rows = (is_sound == working).all(axis=1)
        channels = working if working.any() else ~working
        found = place(
            floors_of(signatures[rows][:, channels], layout),
            floors_of(baseline.signatures[:, channels], layout),
            max_overshoot,
        )
        yield rows, found
