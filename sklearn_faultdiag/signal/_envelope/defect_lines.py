"""How far the lines of each defect stand above the floor of an envelope spectrum.

Spectra and frequencies are those of `.power`.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .broadband import NOISE_LEVEL, comb_level, floor_levels, hump_level
from .masking import mask_defect_lines, mask_shaft_harmonics
from .power import POINTS_PER_BIN, Band, envelope_power, ratio_at
from .settings import EnvelopeSettings

_N_HUMPS = 2


class Family(NamedTuple):
    """The lines of one defect, in shaft orders."""

    name: str
    order: float
    sideband_spacing: float

    @property
    def has_sidebands(self) -> bool:
        """Whether its rate is above the shaft's, so that the shaft can modulate it."""
        return self.order > 1

    @property
    def is_synchronous(self) -> bool:
        """Whether its lines are harmonics of the shaft, as those of a gear are."""
        return self.order.is_integer()

    def line_names(self, n_harmonics: int) -> list[str]:
        """Name its columns of lines. The cage has a comb in place of harmonics."""
        kinds = ["harmonic", "sidebands"] if self.has_sidebands else ["harmonic"]
        numbers = range(1, 1 if self.name == "cage" else n_harmonics + 1)
        parts = ["score", *(f"{kind}{k}" for kind in kinds for k in numbers)]
        return [f"{self.name}_{part}" for part in parts]


def defect_families(orders: Mapping[str, float]) -> list[Family]:
    """Give each defect its sidebands: the cage's for a ball, and else the shaft's."""
    spacings = {"ball": orders.get("cage", 1.0)}
    return [
        Family(name, order, spacings.get(name, 1.0)) for name, order in orders.items()
    ]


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
    settings: EnvelopeSettings,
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
    settings : EnvelopeSettings
        The tuned constants.

    Returns
    -------
    ndarray
        The levels that `level_names` names.
    """
    orders = [family.order for family in families]
    segments = _segments(signal, turns, min(orders), settings)
    n_times = segments.shape[1]
    turns *= n_times / len(signal)
    top = min((n_harmonics * max(orders) * (1 + slip) + 1) * turns, n_times / 2)
    whitened, recorded = envelope_power(segments, band, top, turns, settings)
    power, floor = whitened.power, mask_shaft_harmonics(*whitened, turns, settings)

    broadband = []
    for family in families:
        rate = family.order * turns
        if family.name == "ball":
            shares = settings.hump_half_width, settings.flank_start, settings.flank_stop
            broadband += [
                hump_level(power, k * rate, *(share * rate for share in shares))
                for k in range(1, min(n_harmonics, _N_HUMPS) + 1)
            ]
        elif family.name == "cage":
            recorded_floor = mask_shaft_harmonics(*recorded, turns, settings)
            broadband += [
                comb_level(*spectrum, rate, slip, settings.comb_harmonics)
                for spectrum in [(power, floor), (recorded.power, recorded_floor)]
            ]
    broadband += floor_levels(whitened.noise, top)

    levels, periodic_score = _measure_families(
        power, whitened.noise, floor, turns, families, n_harmonics, slip, settings
    )
    # Uneven impacts of a race or the shaft raise the broadband levels too, so discount
    # those by as much as such a defect exceeds the threshold.
    discount = 10 ** (-max(periodic_score - settings.detection_threshold, 0) / 10)
    return np.concatenate(
        [
            *(
                row[: len(family.line_names(n_harmonics))]
                for family, row in zip(families, levels, strict=True)
            ),
            NOISE_LEVEL + (np.array(broadband) - NOISE_LEVEL) * discount,
        ]
    )


def _segments(
    signal: FloatArray, turns: float, lowest_order: float, settings: EnvelopeSettings
) -> FloatArray:
    """Split a long window, in whose spectrum even harmless modulation stands out."""
    length = max(settings.segment_turns, settings.segment_impacts / lowest_order)
    wanted = round(turns / length)
    count = max(1, min(wanted, len(signal) // settings.min_segment_samples))
    return signal[: len(signal) - len(signal) % count].reshape(count, -1)


def _measure_families(
    power: FloatArray,
    noise: FloatArray,
    floor: FloatArray,
    turns: float,
    families: list[Family],
    n_harmonics: int,
    slip: float,
    settings: EnvelopeSettings,
) -> tuple[FloatArray, float]:
    """Return each family's score, harmonics and sidebands, crediting a line once.

    ``floor`` is ``noise`` with the shaft's harmonics masked; both are raised in place.
    Also returns the highest score seen of any family but the ball and the cage.
    """
    levels = np.zeros((len(families), 1 + 2 * n_harmonics))
    rates, periodic_score = np.zeros(len(families)), 0.0
    remaining = list(range(len(families)))
    while True:
        for index in remaining:
            family = families[index]
            rates[index] = _measure_family(
                power,
                noise if family.is_synchronous else floor,
                family.order * turns,
                family.sideband_spacing * turns,
                slip,
                settings.half_weight_slip,
                settings.min_weight,
                levels[index],
            )
            if family.name not in ("ball", "cage"):
                periodic_score = max(periodic_score, levels[index, 0])
        # Mask the strongest bearing defect's harmonics and sidebands, and measure the
        # other families again, so that they are not credited with its lines.
        candidates = [
            index
            for index in remaining
            if families[index].has_sidebands and not families[index].is_synchronous
        ]
        strongest = max(candidates, key=lambda index: levels[index, 0], default=None)
        if strongest is None or levels[strongest, 0] < settings.detection_threshold:
            return levels, periodic_score
        remaining.remove(strongest)
        spacing = families[strongest].sideband_spacing * turns
        for masked in floor, noise:
            mask_defect_lines(
                power, masked, rates[strongest], spacing, n_harmonics, settings
            )


@jit
def _measure_family(
    power: FloatArray,
    floor: FloatArray,
    nominal: float,
    spacing: float,
    slip: float,
    half_weight_slip: float,
    min_weight: float,
    levels: FloatArray,
) -> float:
    """Fill ``levels`` with a mean over bands and rates, and return the likeliest rate.

    The weight of a band and rate is the squared product of its harmonics, reduced the
    more slip it needs. A clear defect is thus read at its one band and rate. In noise
    many share the weight, where a maximum would be biased upwards.
    """
    n_harmonics = len(levels) // 2
    # A step moves the highest harmonic by at most one point.
    n_steps = int(slip * nominal * n_harmonics * POINTS_PER_BIN) + 1
    odds = np.empty((2 * n_steps + 1, len(power)))
    best_odds, best_rate = 0.0, nominal
    for step in range(len(odds)):
        share = step / n_steps - 1
        rate = nominal * (1 + slip * share)
        prior = 1 / math.sqrt(1 + (share / half_weight_slip) ** 2)
        for band in range(len(power)):
            product = prior
            for harmonic in range(1, n_harmonics + 1):
                product *= ratio_at(power, floor, band, harmonic * rate)
            odds[step, band] = product
            if product > best_odds:
                best_odds, best_rate = product, rate

    levels[:] = total = 0.0
    for step in range(len(odds)):
        rate = nominal * (1 + slip * (step / n_steps - 1))
        for band in range(len(power)):
            weight = (odds[step, band] / best_odds) ** 2 - min_weight
            if weight <= 0:
                continue
            total += weight
            for harmonic in range(1, n_harmonics + 1):
                line = harmonic * rate
                level = weight * math.log10(ratio_at(power, floor, band, line))
                levels[0] += level / n_harmonics
                levels[harmonic] += level
                levels[n_harmonics + harmonic] += (weight / 2) * math.log10(
                    ratio_at(power, floor, band, line - spacing)
                    * ratio_at(power, floor, band, line + spacing)
                )
    for column in range(len(levels)):
        levels[column] *= 10 / total
    return best_rate
