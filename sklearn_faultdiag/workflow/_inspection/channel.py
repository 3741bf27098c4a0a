"""The figures of one channel: statistics, severity, shaft orders, defects, families."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import FloatArray
from ...signal._lines.analysis import ChannelLines
from ...signal._lines.defects import Evidence, smeared_ball
from ...signal._lines.families import HarmonicFamily
from ...signal._lines.gear import GearIndicators
from ...signal._lines.impulsiveness import Impulsiveness, measure_impulsiveness
from ...signal._lines.peaks import decibels
from ...signal._lines.rotor import (
    HALF_ORDERS,
    WHOLE_ORDERS,
    rotor_pattern,
    tone_amplitudes,
)
from ...signal._moments import even_moments, kurtosis
from ...signal._severity import (
    DERIVATIVES,
    LINES_BELOW_BAND,
    severity_band,
    velocity_gain,
    velocity_rms,
)
from ...signal._spectrum import HANN_BANDWIDTH
from ...signal._units import Unit, check_unit, find_unit
from .excerpt import Excerpt, fit_window, pick_stretches, shorten_for_gaps

_BLOCK = 2**16
# A stopped machine leaves a signal of no more than this many steps of the converter.
_IDLE_LEVELS = 16


class Impacts(NamedTuple):
    """The envelope lines of a defect, or of a family that may be one.

    ``times`` lists the stretches in seconds that hold them, or is None if all do.
    ``levels`` is the envelope spectrum of the band in which they stand highest. The
    other fields are those of `Evidence`.
    """

    frequency: float
    score: float
    strength: str | None
    times: list[tuple[float, float]] | None
    band: tuple[float, float]
    levels: NDArray[np.float32]
    depth: float
    is_significant: bool
    is_smeared: bool

    @property
    def stands_out(self) -> bool:
        """Whether they are more than a sound machine shows."""
        return self.strength in ("strong", "possible")


class ChannelReading(NamedTuple):
    """What an `Inspection` holds for each channel; see :doc:`/inspecting`."""

    unit: str | None = None
    velocity_rms: float | None = None
    zone: str | None = None
    shaft_amplitudes: dict[int, float] | None = None
    shaft_velocities: dict[int, float] | None = None
    rotor_pattern: str | None = None
    gear: GearIndicators | None = None
    defects: dict[str, Impacts] = {}  # noqa: RUF012
    families: list[tuple[HarmonicFamily, Impacts | None]] = []  # noqa: RUF012
    mains: float | None = None
    is_idle: bool = False
    n_turns: float = 0.0
    impulsiveness: Impulsiveness | None = None
    envelope_step: float = 0.0
    envelope_levels: NDArray[np.float32] | None = None


def channel_statistics(samples: NDArray[Any]) -> tuple[dict[str, float], int]:
    """Measure the finite samples, and say about where the peak is.

    They are read in blocks, so that a long channel is not copied.
    """

    def blocks() -> Iterator[FloatArray]:
        for start in range(0, len(samples), _BLOCK):
            block = samples[start : start + _BLOCK].astype(np.float64)
            yield block if np.isfinite(block.sum()) else block[np.isfinite(block)]

    count, total = np.sum([(len(block), block.sum()) for block in blocks()], axis=0)
    moments, peak, position = np.zeros(2), 0.0, 0
    for index, block in enumerate(blocks()):
        if len(block):
            block -= total / count
            moments += np.multiply(even_moments(block), len(block) / count)
            if (highest := max(block.max(), -block.min())) > peak:
                peak, position = highest, index * _BLOCK + int(np.abs(block).argmax())
    figures = {
        "rms": math.sqrt(moments[0]),
        "peak": float(peak),
        "kurtosis": float(kurtosis(*moments)),
    }
    return figures, position


def motion_unit(text: str | None) -> Unit | None:
    """Return a unit of acceleration, velocity or displacement; None for any other."""
    unit = find_unit(text)
    return unit if unit and unit.quantity in DERIVATIVES else None


def channel_velocity(
    samples: NDArray[Any],
    fs: float,
    unit: Unit,
    runs: NDArray[np.intp],
    band: tuple[float, float],
) -> float | None:
    """Give the RMS velocity of the clean runs; None if they hold none of the band."""
    wanted = shorten_for_gaps(runs, math.ceil(LINES_BELOW_BAND * fs / band[0]))
    window = fit_window(runs, wanted)
    if fs / 2 <= 2 * band[0] or window < max(fs / band[0] / 2, 4):
        return None
    parts = [samples[part] for part in pick_stretches(runs, window, 1)]
    squares = [velocity_rms(x, fs, unit.symbol, band=band) ** 2 for x in parts]
    return math.sqrt(np.average(squares, weights=[len(x) for x in parts]))


def read_shaft_orders(
    lines: ChannelLines,
    speed: float,
    is_sure: bool,
    unit_text: str | None,
    least: float,
) -> dict[str, Any]:
    """Give the amplitudes of the shaft's orders, and the fault that they suggest.

    They suggest none if the speed is not sure, if they hold little of the velocity, or
    if that is known to be under ``least`` mm/s.
    """
    spectra, unit = lines.spectra, motion_unit(unit_text)
    top = (len(spectra.power) - 1) * spectra.tones.resolution
    orders = [order for order in WHOLE_ORDERS + HALF_ORDERS if order * speed < top]
    if speed < 5 * spectra.tones.resolution or not orders:  # The lines would overlap.
        return {}
    frequencies = speed * np.array(orders)
    amplitudes = tone_amplitudes(spectra, frequencies)
    # Nearly every sensor is an accelerometer, and the pattern needs no scale.
    assumed = unit or check_unit("m/s2")
    velocities = amplitudes * velocity_gain(frequencies, assumed)
    low, high = severity_band(60 * speed)
    bins: FloatArray = spectra.tones.resolution * np.arange(
        len(spectra.power), dtype=np.float64
    )
    inside = (bins >= low) & (bins <= high)
    squares = spectra.power[inside] * np.square(velocity_gain(bins[inside], assumed))
    overall = math.sqrt(squares.sum() / HANN_BANDWIDTH)
    has_line = spectra.tones.match(frequencies)[1] > 0
    standing = {
        o: v for o, v, has in zip(orders, velocities, has_line, strict=True) if has
    }

    def by_order(values: FloatArray) -> dict[Any, float]:
        pairs = zip(orders, values.tolist(), strict=True)
        return {order: value for order, value in pairs if order in WHOLE_ORDERS}

    is_motion = unit is not None or find_unit(unit_text) is None
    matters = math.hypot(*standing.values()) > overall / 2 and (
        overall > least or not unit
    )
    return {
        "shaft_amplitudes": by_order(amplitudes),
        "shaft_velocities": by_order(velocities) if unit else None,
        "rotor_pattern": rotor_pattern(standing)
        if is_sure and is_motion and matters
        else None,
    }


def read_lines(
    lines: ChannelLines, excerpt: Excerpt, index: int, ball_rate: float | None
) -> dict[str, Any]:
    """Keep what the words and pictures need of a channel's lines.

    ``ball_rate`` is twice the BSF in hertz, if it is known and the speed is confirmed.
    """
    spectra, defects, impulsiveness = lines.spectra, lines.defects, None
    others = [family.evidence for family in lines.families if family.evidence]
    # Lines that stand out explain the impulses, so these are measured only without.
    if not any(evidence.stands_out for evidence in [*defects.values(), *others]):
        impulsiveness = measure_impulsiveness(excerpt.windows[:, index], excerpt.fs)
        if ball_rate and impulsiveness.is_impulsive:
            ball = defects["ball"]
            defects = defects | {"ball": smeared_ball(spectra, ball, ball_rate) or ball}

    def impacts(evidence: Evidence) -> Impacts:
        ratios = spectra.segment_ratios[evidence.present, evidence.band].mean(axis=0)
        low, high = spectra.bands[evidence.band].tolist()
        return Impacts(
            evidence.frequency,
            evidence.score,
            evidence.strength,
            None if evidence.present.all() else excerpt.times_of(evidence.present),
            (low, min(high, excerpt.fs / 2)),
            decibels(ratios).astype(np.float32),
            evidence.depth,
            evidence.is_significant,
            evidence.is_smeared,
        )

    hum = 0.0
    if lines.mains:
        top = len(spectra.power) * spectra.tones.resolution
        harmonics = np.arange(lines.mains, min(top, 100 * lines.mains), lines.mains)
        hum = np.sum(spectra.tones.amplitudes[spectra.tones.among(harmonics)] ** 2)
    start = excerpt.windows[0, index]
    n_levels = len(np.unique(start[:: 1 + len(start) // 2048]))
    return {
        "defects": {name: impacts(found) for name, found in defects.items()},
        "families": [(f, f.evidence and impacts(f.evidence)) for f in lines.families],
        "mains": lines.mains,
        "is_idle": bool(n_levels <= _IDLE_LEVELS or hum > start.var() / 2),
        "impulsiveness": impulsiveness,
        "envelope_step": spectra.step,
        "envelope_levels": decibels(spectra.ratios[0]).astype(np.float32),
    }
