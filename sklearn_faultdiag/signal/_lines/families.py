"""Sorting the strong peaks of a spectrum into harmonic families, with their causes."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._envelope.settings import STRONG_SCORE
from .defects import (
    SYNCHRONOUS_TOLERANCE,
    Evidence,
    explained_floors,
    measure_family,
)
from .mains import is_mains_multiple
from .peaks import WANDER, Peaks
from .rotor import HALF_ORDERS
from .shaft import SPEED_TOLERANCE
from .spectra import Spectra

_N_HARMONICS = 10
_MAX_FAMILIES = 8
_N_CANDIDATES = 12
# A tone is strong only if it has this share of the amplitude of the highest.
_MIN_AMPLITUDE = 0.1
_MIN_BINS = 6  # Nearer to 0 Hz, slow changes of level pass for lines.
_N_SIDEBANDS = 6
# A bearing's lines are broader than a shaft's, by this share.
_DEFECT_WANDER = 0.004
_MAX_HUM_HARMONIC = 40


class HarmonicFamily(NamedTuple):
    """A series of lines that no named defect explains.

    Attributes
    ----------
    spectrum : {"line", "envelope"}
        Whether they are tones of the signal, or rates at which impacts repeat.
    frequency : float
        The fundamental in hertz.
    order : float or None
        That over the shaft speed, if there is one.
    harmonics : list of int
        Its multiples, up to 10, that have a line.
    level : float
        The highest of them, in decibels over the floor.
    kind : {"synchronous", "not synchronous", "electrical", "beats", "unclassified"}
        "beats" are envelope lines that steady tones cause. "unclassified" means that
        there is no speed to compare it with.
    evidence : Evidence or None
        Of impacts that are neither the shaft's nor electrical, measured as a defect's.
    """

    spectrum: str
    frequency: float
    order: float | None
    harmonics: list[int]
    level: float
    kind: str
    evidence: Evidence | None = None


def find_families(
    spectra: Spectra,
    speed: float | None,
    speed_is_sure: bool,
    mains: float | None,
    defects: Sequence[tuple[float, float]],
    is_beat: Callable[[Evidence], bool],
) -> list[HarmonicFamily]:
    """List the strong families but those of ``defects``: (rate, sideband spacing)."""
    families: list[HarmonicFamily] = []
    floor = explained_floors(spectra, speed if speed_is_sure else None, mains)[1]
    for name, peaks in ("envelope", spectra.impacts), ("line", spectra.tones):
        if name == "line":
            # A crowd of small tones would put one near any harmonic by chance.
            least = _MIN_AMPLITUDE * peaks.amplitudes.max(initial=0)
            peaks = peaks.take(peaks.amplitudes > least / 4)
            is_strong = (peaks.levels > STRONG_SCORE) & (peaks.amplitudes > least)
        else:  # Several lower lines make a family too.
            peaks = peaks.take(peaks.frequencies > _MIN_BINS * peaks.resolution)
            is_strong = peaks.levels > STRONG_SCORE - 4
        is_free = np.ones(len(is_strong), bool)
        for rate, spacing in defects:
            is_free &= ~_family_peaks(peaks, rate)
            if name == "envelope":
                is_free &= ~_family_peaks(peaks, rate, spacing, _DEFECT_WANDER)
        known = [speed if speed_is_sure else None, mains]
        for rate, members in _sieve(peaks, is_strong, is_free, known, known[0]):
            kind = _classify(
                rate, peaks.resolution, speed, speed_is_sure, mains, spectra.is_tracked
            )
            if kind == "synchronous" and any(
                (f.spectrum, f.kind) == (name, kind)
                and rate <= _N_HARMONICS * f.frequency
                and _is_multiple(rate, f.frequency, peaks.resolution)
                for f in families
            ):
                continue
            own, evidence = peaks.take(members), None
            if name == "envelope" and kind in ("not synchronous", "unclassified"):
                reach = spectra.step / rate / 2
                evidence = measure_family(
                    spectra, floor, rate, reach, floor.size, speed
                )
                if is_beat(evidence):
                    kind, evidence = "beats", None
            level = float(own.levels.max())
            if level > STRONG_SCORE or (evidence and evidence.strength):
                harmonics = peaks.harmonics_of(rate, _N_HARMONICS).tolist()
                order = rate / speed if speed else None
                families.append(
                    HarmonicFamily(name, rate, order, harmonics, level, kind, evidence)
                )
    return families


def _sieve(
    peaks: Peaks,
    is_strong: NDArray[np.bool_],
    is_free: NDArray[np.bool_],
    known: Sequence[float | None],
    spacing: float | None,
) -> Iterator[tuple[float, NDArray[np.bool_]]]:
    """Yield one family after another with its peaks, the ``known`` rates first."""
    for rate in filter(None, known):
        members = _family_peaks(peaks, rate) & is_free
        # What lies just beside a line is its side lobe.
        is_free = is_free & ~peaks.among(peaks.frequencies[members], 0.0, 2.0)
        if (members & is_strong).any():
            # Blades or teeth give only every so many harmonics of the shaft.
            strong = peaks.take(members & is_strong)
            multiples = np.rint(strong.frequencies / rate).astype(int)
            first, highest = (
                np.gcd.reduce(multiples),
                multiples[strong.amplitudes.argmax()],
            )
            if multiples[0] <= _N_HARMONICS * first:
                yield float(rate * first), members
            if highest > _N_HARMONICS * first:
                yield float(rate * highest), members
    numbers = np.arange(1, _N_HARMONICS + 1)
    for _ in range(_MAX_FAMILIES):
        free, strong = peaks.take(is_free), peaks.take(is_free & is_strong)
        if not len(strong.frequencies):
            return
        highest = strong.frequencies[np.argsort(-strong.amplitudes)[:_N_CANDIDATES]]
        rates = (highest / numbers[:4, None]).ravel()
        levels = free.levels_at(rates[:, None] * numbers)
        # A fundamental may itself be missing, if most of the next harmonics are there.
        is_series = (levels[:, 0] > 0) | (np.count_nonzero(levels[:, :5], axis=1) >= 3)
        is_series &= (rates > _MIN_BINS * peaks.resolution) | np.isin(rates, highest)
        # With these weights, neither half nor twice the true rate scores as high.
        scores = is_series * (levels @ numbers**-0.5)
        rate = free.refine(rates[scores.argmax()], _N_HARMONICS)
        members = _family_peaks(peaks, rate) & is_free
        is_free = is_free & ~members
        if np.count_nonzero(members) > 2:
            is_free &= ~_family_peaks(peaks, rate, spacing, _DEFECT_WANDER)
        if members.any():
            yield rate, members


def _family_peaks(
    peaks: Peaks, rate: float, spacing: float | None = None, wander: float = WANDER
) -> NDArray[np.bool_]:
    """Mark the peaks at a rate's harmonics, and at their sidebands."""
    # Beyond this many harmonics, most peaks are near one by chance.
    count = min(peaks.frequencies.max(initial=0) / rate + 1, 0.1 / wander)
    lines = rate * np.arange(1, count + 1)
    if spacing:
        lines = lines[:, None] + spacing * np.arange(-_N_SIDEBANDS, _N_SIDEBANDS + 1)
    return peaks.among(np.abs(lines), wander)


def _is_multiple(rate: float, base: float, resolution: float) -> bool:
    miss = abs(rate - base * max(round(rate / base), 1))
    return miss < min(SYNCHRONOUS_TOLERANCE * rate + resolution / 8, base / 8)


def _classify(
    rate: float,
    resolution: float,
    speed: float | None,
    speed_is_sure: bool,
    mains: float | None,
    is_tracked: bool,
) -> str:
    if speed and speed_is_sure and _is_multiple(rate, speed, resolution):
        return "synchronous"
    # A four-stroke engine fires, and a loose part knocks, at half orders.
    if (
        speed
        and speed_is_sure
        and rate < (HALF_ORDERS[-1] + 0.5) * speed
        and _is_multiple(rate, speed / 2, resolution)
    ):
        return "synchronous"
    is_hum = (
        mains
        and rate < _MAX_HUM_HARMONIC * mains
        and _is_multiple(rate, mains, resolution)
    )
    if is_hum or (not is_tracked and is_mains_multiple(rate, resolution)):
        return "electrical"
    if not speed:
        return "unclassified"
    # By a speed that is only stated, a high order could be anything.
    is_low_order = rate <= _N_HARMONICS * speed and _is_multiple(
        rate, speed, resolution
    )
    # No bearing has an order near 1 or 2, so there the stated speed is off.
    if (
        not speed_is_sure
        and min(abs(rate / speed / k - 1) for k in (1, 2)) < SPEED_TOLERANCE
    ):
        return "synchronous"
    return "synchronous" if is_low_order else "not synchronous"
