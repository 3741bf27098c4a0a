"""The true speed near a stated one, from shaft lines and defect families together."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.validation import FloatArray
from .._envelope.defect_lines import Family
from .defects import HARMONICS, SLIP, explained_floors, family_levels
from .mains import is_mains_multiple
from .peaks import Peaks
from .spectra import Spectra

# The stated speed may be off by this share of itself, or of the true one.
SPEED_TOLERANCE = 0.06
_REACH = 1 / (1 - SPEED_TOLERANCE) - 1
USUAL_SPEEDS = 5.0, 65.0  # In hertz: 300 to 3,900 rpm.
_STEP = 0.0005
_ORDERS = np.arange(1, 11)
# Levels in decibels. Lower ones are mostly noise; higher ones are no more certain.
_NOISE_LEVEL, _SURE_LEVEL = 6.0, 20.0
# The decibels of evidence that the greatest slip and error of speed cost.
_SLIP_COST, _ERROR_COST = 8.0, 5.0
_STEADY_SHARE = 0.3


class ShaftSpeed(NamedTuple):
    """A speed in hertz, and how many lines of the shaft itself bear it out."""

    frequency: float
    n_lines: int


def find_speed(
    channels: Sequence[Spectra],
    hint: float,
    families: Sequence[Family],
    hums: Sequence[float | None],
    teeth: int | None = None,
) -> ShaftSpeed:
    """Find the speed within `SPEED_TOLERANCE` that explains the most lines.

    ``hums`` holds the mains frequency of each channel that has hum.
    """
    reach = int(-np.log(1 - SPEED_TOLERANCE) / _STEP) + 2
    offsets = np.arange(-reach, reach + 1)
    speeds = hint * np.exp(_STEP * offsets)
    peaks = [
        _without_hum(found, mains, hint)
        for spectra, mains in zip(channels, hums, strict=True)
        for found in (spectra.tones, spectra.impacts)
    ]
    evidence = -_ERROR_COST * (offsets / reach) ** 2
    for found in peaks:
        evidence += _shaft_evidence(found, speeds, teeth)
    by_shaft = float(speeds[evidence.argmax()])
    for spectra, mains in zip(channels, hums, strict=True):
        evidence += _defect_evidence(spectra, speeds, families, mains)
    speed = float(speeds[evidence.argmax()])
    # The impacts of five pistons pass for a ball defect at a speed 6% higher, so a
    # defect alone may not overrule the shaft's own tones.
    if _has_shaft_tones(peaks[::2], by_shaft) and not any(
        _count_shaft_lines(tones, speed, teeth) for tones in peaks[::2]
    ):
        speed = by_shaft
    counts = [_count_shaft_lines(found, speed, teeth) for found in peaks]
    if any(counts):
        refined = peaks[int(np.argmax(counts))].refine(speed, teeth or len(_ORDERS))
        # A line or two just beyond the range are likely to have another source.
        if not speeds[0] <= refined <= speeds[-1] and max(counts) < 3:
            return ShaftSpeed(speed if families else hint, 0)
        speed = refined
    # Two lines bear the speed out, or else one high tone at the speed or the mesh.
    rates = speed * np.array([1, teeth or 1])
    first = max(tones.levels_at(rates).max() for tones in peaks[::2])
    return ShaftSpeed(
        speed, max(counts) if first > _SURE_LEVEL or max(counts) > 1 else 0
    )


def is_steady(spectra: Spectra, speed: float) -> bool:
    """Say whether most of the shaft's tones keep their place in every window."""
    nearest, fit = spectra.tones.match(speed * _ORDERS)
    return bool(
        fit.any() and np.median(spectra.steadiness[nearest[fit > 0]]) > _STEADY_SHARE
    )


def guess_speed(tones: Peaks) -> float | None:
    """Take the best series of low tones, unless it is hum, for the shaft's."""
    low, high = USUAL_SPEEDS
    rates = [
        rate
        for rate in tones.frequencies[tones.levels > _SURE_LEVEL]
        if low < rate < high
        and not is_mains_multiple(rate, tones.resolution)
        and len(tones.harmonics_of(rate, 3)) > 1
    ]
    if not rates:
        return None
    evidence = _shaft_evidence(tones, np.array(rates), None)
    return tones.refine(rates[evidence.argmax()], len(_ORDERS))


def _has_shaft_tones(channels: Sequence[Peaks], speed: float) -> bool:
    """Say whether a channel has a high tone at 1x, and a tone at 2x."""
    levels = np.array([tones.levels_at([speed, 2 * speed]) for tones in channels])
    return bool((levels > [_SURE_LEVEL, 0]).all(axis=1).any())


def _without_hum(peaks: Peaks, mains: float | None, hint: float) -> Peaks:
    """Drop the harmonics of the mains, unless the shaft's own lie among them.

    They do if a motor is synchronous or runs without load.
    """
    if mains is None:
        return peaks
    others = peaks.take(
        ~peaks.among(mains * np.arange(1, 2 * _ORDERS[-1] * hint / mains))
    )
    pole_pairs = max(round(mains / hint), 1)
    if abs(mains / pole_pairs / hint - 1) > _REACH:
        return others
    if pole_pairs == 1:
        has_own_line = (np.abs(others.frequencies / hint - 1) < _REACH).any()
        return others if has_own_line else peaks
    return peaks if len(others.harmonics_of(mains / pole_pairs, 3)) else others


def _shaft_evidence(peaks: Peaks, speeds: FloatArray, teeth: int | None) -> FloatArray:
    """Sum the levels at each speed's orders. High ones are often hit by chance."""
    capped = peaks._replace(levels=np.minimum(peaks.levels, _SURE_LEVEL) - _NOISE_LEVEL)
    evidence = capped.levels_at(speeds[:, None] * _ORDERS) @ _ORDERS**-0.5
    # Only its height tells a mesh from its sidebands.
    return evidence + peaks.levels_at(teeth * speeds) / 2 if teeth else evidence


def _count_shaft_lines(peaks: Peaks, speed: float, teeth: int | None) -> int:
    """Count the orders with a peak, apart from any one series such as 3, 6 and 9.

    That series could be a bearing's, at a speed slightly different.
    """
    numbers = peaks.harmonics_of(speed, len(_ORDERS))
    count = min(np.count_nonzero(numbers % first) for first in _ORDERS[2:])
    return int(count) + (len(peaks.harmonics_of(teeth * speed, 2)) if teeth else 0)


def _defect_evidence(
    spectra: Spectra,
    speeds: FloatArray,
    families: Sequence[Family],
    mains: float | None,
) -> FloatArray:
    """Give the levels of the likeliest defect at each speed, allowing for slip."""
    reach = round(SLIP / _STEP)
    slips = _STEP * np.arange(-reach, reach + 1)
    costs = _SLIP_COST * (slips / SLIP) ** 2
    wider = speeds[0] * np.exp(_STEP * np.arange(-reach, len(speeds) + reach))
    evidence = np.zeros(len(speeds))
    ratios = spectra.ratios / explained_floors(spectra, None, mains)[0]
    for family in families:
        if not family.has_sidebands:  # The lines of a cage are too coarse for this.
            continue
        rates = family.order * wider
        by_band = family_levels(spectra, ratios, rates)
        excess = np.maximum(by_band.max(axis=0) - _NOISE_LEVEL, 0) * len(HARMONICS)
        if family.name in ("inner", "ball"):  # These pass through the load zone.
            spacing = family.sideband_spacing * wider[:, None, None] * [[-1], [1]]
            sidebands = rates[:, None, None] * HARMONICS[:2] + spacing
            levels = spectra.impacts.levels_at(sidebands).mean(axis=(1, 2))
            excess += np.minimum(levels, excess / 2)
        slipped = np.lib.stride_tricks.sliding_window_view(excess, len(slips))
        evidence = np.maximum(evidence, (slipped - costs).max(axis=1))
    return evidence
