"""Whether the lines of a defect are there, how high, and in which segments."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import FloatArray
from .._envelope.defect_lines import Family
from .._envelope.masking import mask_defect_lines, mask_shaft_harmonics
from .._envelope.power import MIN_FLOOR, POINTS_PER_BIN
from .._envelope.settings import DEFAULT_SETTINGS, STRONG_SCORE
from .mains import bands_with_hum, is_mains_multiple
from .peaks import decibels, noise_limit
from .spectra import Spectra

HARMONICS = np.arange(1, 5)
# The share by which a defect's rate may differ from what the geometry gives.
SLIP = 0.02
# Sound bearings have lines at their defect rates too. Those measured modulate the
# signal by less than this, apart from their highest line.
MIN_DEPTH = 0.08
# The new bearings of a quiet motor have lines of up to 18 dB, but under this depth.
# Lines so shallow must stand higher to be strong.
_SHALLOW_DEPTH, _SHALLOW_STRONG_SCORE = 0.05, 20.0
# A line this many decibels high raises the spectrum for several bins around it.
_SKIRTED_LEVEL = 20.0
# The decibels by which lines must exceed other times, or the gaps between them.
_CONTRAST = 6.0
# A rate this near to a whole order, as a share, is the shaft's.
SYNCHRONOUS_TOLERANCE = 0.002


class Evidence(NamedTuple):
    """A family of envelope lines, measured where it stands highest.

    Attributes
    ----------
    frequency : float
        Its fundamental in hertz.
    score : float
        The mean of four harmonics, in decibels over the floor.
    depth : float
        How deeply all but the highest of them modulate the signal.
    band : int
        The band that was demodulated.
    present : ndarray of bool, of shape (n_segments,)
        The segments on which these figures rest.
    strength : {"strong", "possible", "faint"} or None
        None if noise could give it, and "faint" if a sound bearing could.
    is_significant : bool
        Whether it exceeds noise. In a long recording, lines too low for any
        ``strength`` can.
    is_smeared : bool
        Whether its strength rests on a broad peak, and not on sharp lines.
    """

    frequency: float
    score: float
    depth: float
    band: int
    present: NDArray[np.bool_]
    strength: str | None
    is_significant: bool
    is_smeared: bool = False

    @property
    def stands_out(self) -> bool:
        """Whether it is more than a sound machine shows."""
        return self.strength in ("strong", "possible")

    def dismissed(self) -> "Evidence":
        """Return the same lines, as having another cause than a defect."""
        return self._replace(strength=None, is_significant=False)


def family_levels(
    spectra: Spectra, ratios: FloatArray, rates: FloatArray
) -> FloatArray:
    """Score each rate in each row of ``ratios``: the mean decibels of its harmonics."""
    points = spectra.points(HARMONICS[:, None] * rates)
    return (
        10
        / len(HARMONICS)
        * np.log10(np.prod(1 + ratios[:, points], axis=1, dtype=float))
    )


def explained_floors(
    spectra: Spectra, speed: float | None, mains: float | None
) -> tuple[FloatArray, FloatArray]:
    """Return the floor raised over the beats of hum, and over shaft harmonics too."""
    ratios, resolution = spectra.ratios, spectra.step * POINTS_PER_BIN
    floor = np.ones(ratios.shape)
    if mains and (bands := bands_with_hum(spectra, mains)).any():
        raised = floor[bands]
        mask_defect_lines(
            ratios[bands], raised, mains / resolution, 0.0, 0, DEFAULT_SETTINGS
        )
        floor[bands] = raised
    if mains:  # Spikes give a long series in every band, as a shaft does.
        floor = mask_shaft_harmonics(
            ratios, floor, mains / resolution, DEFAULT_SETTINGS
        )
    if speed is None:
        return floor, floor.copy()
    return floor, mask_shaft_harmonics(
        ratios, floor, speed / resolution, DEFAULT_SETTINGS
    )


def measure_defects(
    spectra: Spectra,
    families: Sequence[Family],
    speed: float,
    speed_is_sure: bool,
    mains: float | None,
    search: float,
) -> dict[str, Evidence]:
    """Measure each family near its rate, crediting a line to the strongest alone.

    ``search`` is the share within which the speed was sought, which raises the limit.
    """
    floors = explained_floors(spectra, speed, mains)
    # A rate is tried in each band, and about once for each bin of its last harmonic.
    resolution = spectra.step * POINTS_PER_BIN
    spans = sum(2 * (search + SLIP) * family.order * speed for family in families)
    n_hypotheses = len(spectra.bands) * (1 + spans * HARMONICS[-1] / spectra.step)
    found: dict[str, Evidence] = {}
    remaining = list(families)
    while remaining:
        for family in remaining:
            floor = floors[0] if family.is_synchronous else floors[1]
            nominal = family.order * speed
            evidence = measure_family(
                spectra, floor, nominal, SLIP, n_hypotheses, speed
            )
            if speed_is_sure and _is_the_shaft(evidence.frequency / speed, family):
                evidence = evidence.dismissed()
            found[family.name] = evidence
        candidates = [f for f in remaining if found[f.name].stands_out and f.order > 1]
        if not candidates:
            break
        strongest = max(candidates, key=lambda family: found[family.name].score)
        remaining.remove(strongest)
        for floor in floors:
            mask_defect_lines(
                spectra.ratios,
                floor,
                found[strongest.name].frequency / resolution,
                strongest.sideband_spacing * speed / resolution,
                len(HARMONICS),
                DEFAULT_SETTINGS,
            )
    return found


def smeared_ball(
    spectra: Spectra, evidence: Evidence, nominal: float
) -> Evidence | None:
    """Look for a broad peak at a ball's rate, and return it as a possible defect.

    A damaged ball strikes only while its spin turns the damage towards a race. These
    bursts have no common phase, so they smear its line. Medians ignore sharp lines.
    """
    settings = DEFAULT_SETTINGS
    near, far, half = (
        settings.flank_start,
        settings.flank_stop,
        settings.hump_half_width,
    )
    edges = spectra.points(
        nominal * (1 + np.array([-far, -near, -half, half, near, far]))
    )
    # The skirts of a high line, such as a piston's, would pass for a broad peak.
    lines = spectra.impacts.frequencies[spectra.impacts.levels > _SKIRTED_LEVEL]
    if np.diff(edges).min() == 0 or (np.abs(lines / nominal - 1) < near).any():
        return None
    below, peak, above = (
        np.median(spectra.ratios[:, a:b], axis=1) for a, b in edges.reshape(3, 2)
    )
    heights = peak / np.maximum(np.maximum(below, above), MIN_FLOOR)
    # A median is about as steady as the mean of half as many bins.
    n_averages = len(evidence.present) * (edges[3] - edges[2]) / POINTS_PER_BIN / 2
    if heights.max() <= noise_limit(n_averages, len(heights)):
        return None
    return evidence._replace(
        frequency=nominal,
        band=int(heights.argmax()),
        present=np.ones_like(evidence.present),
        strength="possible",
        is_significant=True,
        is_smeared=True,
    )


def _is_the_shaft(order: float, family: Family) -> bool:
    """Say whether lines lie on a whole order, and the defect's own order does not."""
    whole = max(round(order), 1)
    is_whole = abs(order / whole - 1) < SYNCHRONOUS_TOLERANCE
    return is_whole and abs(family.order / whole - 1) > 3 * SYNCHRONOUS_TOLERANCE


def measure_family(
    spectra: Spectra,
    floor: FloatArray,
    nominal: float,
    reach: float,
    n_hypotheses: float,
    speed: float | None = None,
) -> Evidence:
    """Measure the best family within the share ``reach`` of a rate, over a floor."""
    n_steps = int(2 * reach * nominal * HARMONICS[-1] / spectra.step) + 1
    rates = nominal * (1 + reach * np.linspace(-1, 1, 2 * n_steps + 1))
    levels = family_levels(spectra, spectra.ratios / floor, rates)
    band = int(levels.max(axis=1).argmax())
    # Rates that round to the same points tie; the middle one is the best estimate.
    rate = float(rates[levels[band] == levels[band].max()].mean())
    points = spectra.points(HARMONICS * rate)

    # The rate wanders, so each segment may choose its own nearby.
    nearby = rate + spectra.step / 4 * np.arange(-4, 5)
    by_segment = spectra.segment_ratios[:, band] / floor[band]
    present = np.ones(len(by_segment), bool)
    if len(by_segment) > 1:
        scores = family_levels(spectra, by_segment, nearby).max(axis=1)
        present = _present_segments(scores)
    if not present.all():
        n_hypotheses *= len(present) ** 2 / 2  # The stretches that could be picked.
    score = float(decibels(by_segment[:, points][present].mean(axis=0)).mean())
    squared = spectra.depths[:, :, points][present].mean(axis=0) / floor[band, points]
    depth = float(np.sqrt(np.sort(squared.clip(0))[:, :-1].sum(axis=1).max()))

    # The mean of the logarithms is at most the logarithm of the mean, which is gamma.
    limit = float(decibels(noise_limit(len(HARMONICS) * present.sum(), n_hypotheses)))
    is_significant, is_slow = score > limit, speed is not None and rate < speed
    if is_slow:  # A knock raises the lowest frequencies, and between the lines as well.
        between = by_segment[:, spectra.points((HARMONICS - 0.5) * rate)][present]
        limit = max(limit, decibels(between.mean(axis=0)).mean() + _CONTRAST)
    if score <= max(limit, DEFAULT_SETTINGS.detection_threshold):
        strength = None
    elif score > (STRONG_SCORE if depth > _SHALLOW_DEPTH else _SHALLOW_STRONG_SCORE):
        strength = "strong"
    else:
        # Sound cages modulate deeply, and one segment of several may be an accident.
        is_brief = present.sum() == 1 < len(present)
        is_usual = depth <= MIN_DEPTH or is_slow or is_brief
        strength = "faint" if is_usual else "possible"
    may_be_hum = not spectra.is_tracked and is_mains_multiple(rate, spectra.step)
    if strength == "strong" and may_be_hum:
        strength = "possible"  # Electrical noise can be modulated just so.
    return Evidence(rate, score, depth, band, present, strength, is_significant)


def _present_segments(scores: FloatArray) -> NDArray[np.bool_]:
    """Pick the segments with a defect, if the others clearly have none; else all."""
    threshold = DEFAULT_SETTINGS.detection_threshold
    present = scores > threshold
    if 0 < present.mean() < 0.9:
        contrast = np.median(scores[present]) - np.median(scores[~present])
        if contrast > _CONTRAST:
            return present
    return np.ones(len(scores), bool)
