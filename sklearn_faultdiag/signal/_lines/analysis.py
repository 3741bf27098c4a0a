"""From windows of a steady machine to its speed, defects and other families."""

import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft

from ..._core.validation import FloatArray
from .._envelope.defect_lines import Family, defect_families
from .._envelope.settings import DEFAULT_SETTINGS
from .beats import may_be_beats, remove_tones
from .defects import (
    HARMONICS,
    SLIP,
    Evidence,
    explained_floors,
    measure_defects,
    measure_family,
)
from .families import HarmonicFamily, find_families
from .mains import find_mains
from .shaft import SPEED_TOLERANCE, find_speed, guess_speed
from .spectra import Spectra, measure_spectra

# With no speed, windows are cut as for this one, in hertz.
USUAL_SPEED = 30.0
# The envelope spectra reach this order at least, or this one if no defect is named.
_LEAST_TOP_ORDER, _OPEN_TOP_ORDER = 24, 40


class ChannelLines(NamedTuple):
    """A channel's spectra, the evidence for each defect, and its other families."""

    spectra: Spectra
    defects: dict[str, Evidence]
    families: list[HarmonicFamily]
    mains: float | None


class Lines(NamedTuple):
    """What `analyse_lines` found.

    Attributes
    ----------
    speed : float or None
        In hertz: the one found, or the hint if no line bears on it. With no hint
        it is a guess, or None.
    n_shaft_lines : int
        The shaft's harmonics that bear the speed out; 0 if they do not.
    channels : list of ChannelLines
    """

    speed: float | None
    n_shaft_lines: int
    channels: list[ChannelLines]

    @property
    def defects(self) -> list[Evidence]:
        """The named defects that stand out, in any channel."""
        found = [e for channel in self.channels for e in channel.defects.values()]
        return [evidence for evidence in found if evidence.stands_out]


def segment_length(fs: float, speed: float | None, orders: Mapping[str, float]) -> int:
    """Give the samples in a segment, as `EnvelopeFeatures` cuts them for its scores."""
    settings = DEFAULT_SETTINGS
    impacts = settings.segment_impacts / min(orders.values(), default=1)
    turns = max(settings.segment_turns, impacts)
    return max(
        math.ceil(turns * fs / (speed or USUAL_SPEED)), settings.min_segment_samples
    )


def analyse_lines(
    windows: FloatArray,
    fs: float,
    hint: float | None,
    orders: Mapping[str, float],
    teeth: int | None = None,
    is_tracked: bool = False,
) -> Lines:
    """Find the speed near a hint, then the defects and families of each channel.

    Parameters
    ----------
    windows : ndarray of shape (n_windows, n_channels, n_times)
        Finite samples at a steady speed, or order-tracked; best some 72 turns long.
    fs : float
        The sampling rate in hertz.
    hint : float or None
        The stated speed in hertz. Without one, ``orders`` must be empty.
    orders : dict of str to float
        Each defect's impacts per turn.
    teeth : int, optional
        Of a gear on the shaft, whose mesh then helps to find the speed.
    is_tracked : bool
        Whether the windows are order-tracked, which smears the hum of the mains.
    """
    n_segments = max(1, round(windows.shape[-1] / segment_length(fs, hint, orders)))
    length = fft.prev_fast_len(windows.shape[-1] // n_segments, real=True)
    families, shaft = defect_families(orders), hint or USUAL_SPEED
    highest = (
        HARMONICS[-1] * max(orders.values(), default=0) * (1 + SPEED_TOLERANCE + SLIP)
    )
    top = shaft * (max(highest + 1, _LEAST_TOP_ORDER) if orders else _OPEN_TOP_ORDER)

    def measure(rows: FloatArray) -> Spectra:
        spectra = measure_spectra(rows, fs, n_segments, shaft, top)
        return spectra._replace(is_tracked=is_tracked)

    by_channel = windows[..., : n_segments * length].swapaxes(0, 1)
    channels = [measure(rows) for rows in by_channel]
    beat_tests = [
        _beat_test(rows, spectra, measure)
        for rows, spectra in zip(by_channel, channels, strict=True)
    ]
    rates, tolerance = _machine_rates(hint, families), SPEED_TOLERANCE + SLIP
    hums = [
        None if is_tracked else find_mains(s.tones, rates, tolerance) for s in channels
    ]
    speed, n_shaft_lines = hint, 0
    if hint:
        speed, n_shaft_lines = find_speed(channels, hint, families, hums, teeth)
    defects = [
        measure_defects(
            spectra, families, speed, n_shaft_lines > 1, mains, SPEED_TOLERANCE
        )
        if speed and families
        else {}
        for spectra, mains in zip(channels, hums, strict=True)
    ]
    defects = [
        {name: e.dismissed() if is_beat(e) else e for name, e in found.items()}
        for found, is_beat in zip(defects, beat_tests, strict=True)
    ]
    if hint and not n_shaft_lines:
        speed = _speed_from_defects(defects, orders) or hint
    elif not hint:
        speed = _guess_speed(channels, hums)
    results = []
    for spectra, found, mains, is_beat in zip(
        channels, defects, hums, beat_tests, strict=True
    ):
        named = [
            (found[family.name].frequency, family.sideband_spacing * (speed or 0))
            for family in families
            if found[family.name].strength
        ]
        others = find_families(
            spectra, speed, n_shaft_lines > 0 or not hint, mains, named, is_beat
        )
        results.append(ChannelLines(spectra, found, others, mains))
    return Lines(speed, n_shaft_lines, results)


def _beat_test(
    windows: FloatArray, spectra: Spectra, measure: Callable[[FloatArray], Spectra]
) -> Callable[[Evidence], bool]:
    """Make a test of whether envelope lines vanish when the tones are removed."""
    without_tones = functools.cache(
        lambda: measure(remove_tones(windows, spectra.tones))
    )

    def is_beat(evidence: Evidence) -> bool:
        if not (evidence.strength and may_be_beats(spectra, evidence)):
            return False
        left = without_tones()
        floor = np.ones(left.ratios.shape)
        reach = left.step / evidence.frequency
        found = measure_family(left, floor, evidence.frequency, reach, len(floor))
        return not found.is_significant

    return is_beat


def _speed_from_defects(
    defects: Sequence[Mapping[str, Evidence]], orders: Mapping[str, float]
) -> float | None:
    speeds = [
        (evidence.score, evidence.frequency / orders[name])
        for found in defects
        for name, evidence in found.items()
        if evidence.stands_out and orders[name] > 1
    ]
    return max(speeds)[1] if speeds else None


def _guess_speed(
    channels: Sequence[Spectra], hums: Sequence[float | None]
) -> float | None:
    """Guess the speed from the tones, unless that may be the rate of a defect."""
    for spectra, mains in zip(channels, hums, strict=True):
        if speed := guess_speed(spectra.tones):
            floor = explained_floors(spectra, None, mains)[0]
            if not measure_family(spectra, floor, speed, 0.0, 1).stands_out:
                return speed
    return None


def _machine_rates(hint: float | None, families: Sequence[Family]) -> list[float]:
    """List the rates at which the machine itself could give a series of tones."""
    orders = [*range(1, 13), *(f.order for f in families)]
    orders += [f.order / 2 for f in families if f.name == "ball"]
    return [hint * order for order in orders] if hint else []
