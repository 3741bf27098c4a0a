"""How far the lines of each defect stand above the floor of an envelope spectrum.

Units are those of `._envelope_power`.
"""

import math
from typing import NamedTuple

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .diffuse import AT_THE_FLOOR, comb_level, floor_levels, hump_level
from .power import DENSITY, Band, envelope_power, gain_at, point_at

# A score in decibels that noise stays below: see docs/methods/envelope.rst.
STANDS_OUT = 9.0

_SEGMENT_TURNS = 24
_SEGMENT_IMPACTS = 9
_MIN_SEGMENT_SAMPLES = 2048
_SPEED_ERROR = 0.005
_USUAL_SLIP = 0.2  # As a share of the greatest.
_LEAST_WEIGHT = 0.01
_N_HUMPS = 2
# A steady line and its first side lobe lie under exp(-_STEADY_DECAY * cycles^2). Those
# of a defect are wider, since its rate wanders.
_STEADY_DECAY = 1.4
_DEFECT_DECAY = 0.6


class Family(NamedTuple):
    """The lines of one defect, in shaft orders."""

    name: str
    order: float
    sideband_spacing: float

    @property
    def has_sidebands(self) -> bool:
        """Whether it strikes more often than the shaft turns, so can be modulated."""
        return self.order > 1

    @property
    def is_synchronous(self) -> bool:
        """Whether its lines are harmonics of the shaft, as those of a gear are."""
        return self.order.is_integer()

    def line_names(self, n_harmonics: int) -> list[str]:
        """Name its columns of lines. The cage's comb stands in for its harmonics."""
        kinds = ["harmonic", "sidebands"] if self.has_sidebands else ["harmonic"]
        numbers = range(1, 1 if self.name == "cage" else n_harmonics + 1)
        parts = ["score", *(f"{kind}{k}" for kind in kinds for k in numbers)]
        return [f"{self.name}_{part}" for part in parts]


def level_names(families: list[Family], n_harmonics: int) -> list[str]:
    """Name the results of `line_levels`."""
    names = [name for family in families for name in family.line_names(n_harmonics)]
    for family in families:
        if family.name == "ball":
            names += [f"ball_hump{k + 1}" for k in range(min(n_harmonics, _N_HUMPS))]
        elif family.name == "cage":
            names += ["cage_comb", "cage_comb_unwhitened"]
    return [*names, "floor", "floor_middle", "floor_high"]


def line_levels(
    signal: FloatArray,
    turns: float,
    families: list[Family],
    n_harmonics: int,
    slip: float,
    band: Band,
) -> FloatArray:
    """Measure the lines of each family in one window, in decibels over the floor.

    Parameters
    ----------
    signal : ndarray of shape (n_times,)
        The window.
    turns : float
        The turns of the shaft in it.
    families : list of Family
        The defects to look for.
    n_harmonics : int
        The harmonics of each.
    slip : float
        The greatest relative error of their rates.
    band : {"auto", "kurtosis"} or (float, float)
        How to choose the band to demodulate, or its edges in cycles per sample.

    Returns
    -------
    ndarray
        The levels that `level_names` names.
    """
    orders = [family.order for family in families]
    segments = _segments(signal, turns, min(orders))
    n_times = segments.shape[1]
    turns *= n_times / len(signal)
    top = min((n_harmonics * max(orders) * (1 + slip) + 1) * turns, n_times / 2)
    whitened, recorded = envelope_power(segments, band, top, turns)
    power, floor = whitened.power, _shaft_floor(*whitened, turns)

    diffuse = []
    for family in families:
        rate = family.order * turns
        if family.name == "ball":
            harmonics = range(1, min(n_harmonics, _N_HUMPS) + 1)
            diffuse += [hump_level(power, rate, k) for k in harmonics]
        elif family.name == "cage":
            diffuse += [
                comb_level(power, floor, rate, slip),
                comb_level(recorded.power, _shaft_floor(*recorded, turns), rate, slip),
            ]
    diffuse += floor_levels(whitened.noise, top)

    levels, steadiest = _measure_families(
        power, whitened.noise, floor, turns, families, n_harmonics, slip
    )
    # The uneven blows of a race or of the shaft lift all of these as well.
    unexplained = 10 ** (-max(steadiest - STANDS_OUT, 0) / 10)
    return np.concatenate(
        [
            *(
                row[: len(family.line_names(n_harmonics))]
                for family, row in zip(families, levels, strict=True)
            ),
            AT_THE_FLOOR + (np.array(diffuse) - AT_THE_FLOOR) * unexplained,
        ]
    )


def _segments(signal: FloatArray, turns: float, lowest_order: float) -> FloatArray:
    """Cut a long window up, or the faintest modulation would stand out in it."""
    wanted = round(turns / max(_SEGMENT_TURNS, _SEGMENT_IMPACTS / lowest_order))
    count = max(1, min(wanted, len(signal) // _MIN_SEGMENT_SAMPLES))
    return signal[: len(signal) - len(signal) % count].reshape(count, -1)


def _measure_families(
    power: FloatArray,
    noise: FloatArray,
    floor: FloatArray,
    turns: float,
    families: list[Family],
    n_harmonics: int,
    slip: float,
) -> tuple[FloatArray, float]:
    """Return each family's score, harmonics and sidebands, crediting a line once.

    ``floor`` is ``noise`` with the shaft's lines; both are lifted in place. Also
    returns the highest score, before any crediting, of all but the ball and the cage.
    """
    levels = np.zeros((len(families), 1 + 2 * n_harmonics))
    rates, steadiest = np.zeros(len(families)), 0.0
    unsettled = list(range(len(families)))
    while True:
        for index in unsettled:
            family = families[index]
            rates[index] = _measure_family(
                power,
                noise if family.is_synchronous else floor,
                family.order * turns,
                family.sideband_spacing * turns,
                slip,
                levels[index],
            )
            if family.name not in ("ball", "cage"):
                steadiest = max(steadiest, levels[index, 0])
        # The strongest bearing defect keeps its lines; the others are measured anew
        # without them, or its harmonics and sidebands would pass for theirs.
        claimants = [
            index
            for index in unsettled
            if families[index].has_sidebands and not families[index].is_synchronous
        ]
        strongest = max(claimants, key=lambda index: levels[index, 0], default=None)
        if strongest is None or levels[strongest, 0] < STANDS_OUT:
            return levels, steadiest
        unsettled.remove(strongest)
        spacing = families[strongest].sideband_spacing * turns
        for under in floor, noise:
            _claim_defect_lines(power, under, rates[strongest], spacing, n_harmonics)


@jit
def _measure_family(
    power: FloatArray,
    floor: FloatArray,
    nominal: float,
    spacing: float,
    slip: float,
    levels: FloatArray,
) -> float:
    """Fill ``levels`` with a mean over bands and rates, and return the likeliest rate.

    Each weighs as the square of the product of its harmonics, and less the more slip
    it needs. So a clear defect is read at its one band and rate, while in noise many
    share the weight; the best alone would be the luckiest.
    """
    n_harmonics = len(levels) // 2
    # A step moves the highest harmonic by at most one point.
    n_steps = int(slip * nominal * n_harmonics * DENSITY) + 1
    odds = np.empty((2 * n_steps + 1, len(power)))
    best_odds, best_rate = 0.0, nominal
    for step in range(len(odds)):
        share = step / n_steps - 1
        rate = nominal * (1 + slip * share)
        prior = 1 / math.sqrt(1 + (share / _USUAL_SLIP) ** 2)
        for band in range(len(power)):
            product = prior
            for harmonic in range(1, n_harmonics + 1):
                product *= gain_at(power, floor, band, harmonic * rate)
            odds[step, band] = product
            if product > best_odds:
                best_odds, best_rate = product, rate

    levels[:] = total = 0.0
    for step in range(len(odds)):
        rate = nominal * (1 + slip * (step / n_steps - 1))
        for band in range(len(power)):
            weight = (odds[step, band] / best_odds) ** 2 - _LEAST_WEIGHT
            if weight <= 0:
                continue
            total += weight
            for harmonic in range(1, n_harmonics + 1):
                line = harmonic * rate
                level = weight * math.log10(gain_at(power, floor, band, line))
                levels[0] += level / n_harmonics
                levels[harmonic] += level
                levels[n_harmonics + harmonic] += (weight / 2) * math.log10(
                    gain_at(power, floor, band, line - spacing)
                    * gain_at(power, floor, band, line + spacing)
                )
    for column in range(len(levels)):
        levels[column] *= 10 / total
    return best_rate


@jit
def _raise_floor(
    floor: FloatArray, lines: FloatArray, heights: FloatArray, decay: float
) -> None:
    """Lift the floor to the outline of lines, with heights (n_lines, n_bands)."""
    n_bands, n_points = floor.shape
    for line in range(len(lines)):
        centre, reach = point_at(lines[line]), 3 * DENSITY
        for point in range(max(centre - reach, 0), min(centre + reach + 1, n_points)):
            outline = math.exp(-decay * (point / DENSITY - lines[line]) ** 2)
            for band in range(n_bands):
                floor[band, point] = max(
                    floor[band, point], heights[line, band] * outline
                )


def _shaft_floor(power: FloatArray, noise: FloatArray, turns: float) -> FloatArray:
    """Return the floor, lifted at each shaft harmonic to the median of four around it.

    Gears and looseness give whole rows of these. A defect line that falls on one is
    evidence only so far as it stands above the rest of the row.
    """
    floor = noise.copy()
    n_lines = int((power.shape[1] - 1) / DENSITY / (turns * (1 + _SPEED_ERROR)))
    if turns < 2 or n_lines < 5:  # The row cannot be told from the floor.
        return floor
    harmonics = np.arange(1, n_lines + 1)
    n_steps = int(_SPEED_ERROR * turns * n_lines * DENSITY) + 1
    speeds = turns * (1 + np.arange(-n_steps, n_steps + 1) * (_SPEED_ERROR / n_steps))
    points = (speeds[:, None] * harmonics * DENSITY + 0.5).astype(np.intp)
    best = np.log1p(power[0, points] / floor[0, points]).sum(axis=1).argmax()

    first = np.clip(harmonics - 3, 0, n_lines - 5)[:, None]
    around = first + np.arange(4)
    around += around >= harmonics[:, None] - 1
    neighbours = np.sort(power.T[points[best][around]], axis=1)
    heights = np.ascontiguousarray(neighbours[:, 1] + neighbours[:, 2]) / 2
    _raise_floor(floor, speeds[best] * harmonics, heights, _STEADY_DECAY)
    return floor


def _claim_defect_lines(
    power: FloatArray, floor: FloatArray, rate: float, spacing: float, n_sidebands: int
) -> None:
    """Lift the floor to each harmonic of a defect, and to each of its sidebands."""
    last = (power.shape[1] - 1) / DENSITY
    harmonics = rate * np.arange(1, last / max(rate, 1) + 1)
    sidebands = spacing * np.arange(-n_sidebands, n_sidebands + 1)
    lines = np.abs(harmonics[:, None] + sidebands).ravel()
    lines = lines[lines < last]
    heights = power.T[(lines * DENSITY + 0.5).astype(np.intp)]
    _raise_floor(floor, lines, np.ascontiguousarray(heights), _DEFECT_DECAY)
