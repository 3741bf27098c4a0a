"""What an inspection could check, and what may be said when it found no fault."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ...io import Finding
from ...signal._envelope.settings import STRONG_SCORE
from ...signal._lines.defects import MIN_DEPTH
from ...signal._lines.mains import is_mains_multiple
from ...signal._severity import severity_band
from .channel import ChannelReading, motion_unit
from .conclusions import Conclusion, describe_impulses, has_impacts, significant_defects
from .speed import Speed

_COVERED = 0.005  # A line this near to another, as a share, cannot be told from it.
# With fewer turns, the lines of a defect merge with the shaft's harmonics.
_MIN_TURNS = 20
_COMPARE = (
    "Compare it with a recording of this machine, or of one like it, in good condition "
    "(faultdiag monitor)."
)


class Obstacle(NamedTuple):
    """Why a bearing defect could have gone unseen, and the remedy."""

    reason: str
    remedy: str


class Coverage(NamedTuple):
    """The checks that were made and were not, and what hindered the bearing's."""

    checked: list[str]
    not_checked: list[str]
    obstacles: list[Obstacle]


def check_coverage(
    readings: Mapping[str, ChannelReading],
    speed: Speed,
    fs: float,
    orders: Mapping[str, float],
    findings: Sequence[Finding],
) -> Coverage:
    """List the checks of the live channels."""
    analysed = _analysed(readings)
    if not analysed or speed.source == "stands still":
        return Coverage([], [], [])
    obstacles = list(_obstacles(analysed, speed, fs, orders, findings))
    units = [motion_unit(reading.unit) for reading in analysed]
    has_velocity = any(reading.velocity_rms for reading in analysed)
    checks = [
        ("repeated or irregular impacts", not obstacles, "the recording may hide them"),
        (
            "bearing defect frequencies"
            + (f" ({', '.join(orders)})" if orders else ""),
            orders and not obstacles,
            "the recording may hide them" if orders else "give --bearing",
        ),
        (
            "overall velocity (imbalance, misalignment, looseness)",
            any(reading.zone for reading in analysed),
            "give --machine-class"
            if has_velocity
            else "give --unit and --machine-class",
        ),
        (
            "gear teeth",
            any(r.gear for r in analysed),
            "if there is a gear, give --teeth",
        ),
        (
            "wear, poor lubrication and other damage that only raises the level",
            False,
            "this needs an earlier recording",
        ),
    ]
    if all(unit and unit.quantity != "acceleration" for unit in units):
        checks.append(("early bearing defects", False, "this needs an accelerometer"))
    return Coverage(
        [name for name, is_done, _ in checks if is_done],
        [f"{name}: {why}" for name, is_done, why in checks if not is_done],
        obstacles,
    )


def explain_no_finding(
    readings: Mapping[str, ChannelReading],
    speed: Speed,
    obstacles: Sequence[Obstacle],
) -> Conclusion:
    """Conclude on live channels in which no sign of a fault was found."""
    analysed, again = _analysed(readings), "Measure again while the machine runs."
    if speed.source == "stands still":
        return Conclusion("stopped", "The shaft is at rest.", again)
    if not analysed:
        step = "Check the sensor and its cable, and record for longer."
        return Conclusion("not judged", "There is no usable signal.", step)
    if speed.source != "shaft lines" and all(reading.is_idle for reading in analysed):
        noise = "mains hum" if any(r.mains for r in analysed) else "faint noise"
        text = f"There is only {noise}, with no sign of rotation."
        return Conclusion("stopped", text, f"{again} If it did run, check the sensor.")
    if obstacles:
        reasons, remedies = (" ".join(parts) for parts in zip(*obstacles, strict=True))
        return Conclusion(
            "not judged", f"A defect could be hidden. {reasons}", remedies
        )
    if doubt := next(_doubts(readings), None):
        return Conclusion("not judged", doubt, _COMPARE)
    zones = [reading.zone for reading in analysed if reading.zone]
    level = f", and the velocity is in zone {max(zones)}" if zones else ""
    text = (
        f"The checks found no fault{level}. One recording cannot show that the machine "
        "is healthy."
    )
    if any(has_impacts(reading, "synchronous") for reading in analysed):
        text += (
            " The vibration is modulated in step with the shaft, which is usual with "
            "gears, blades or pistons; on any other machine, look for a rub."
        )
    step = "Keep this recording, and compare later ones with it (faultdiag monitor)."
    return Conclusion("no fault found", text, step)


def _analysed(readings: Mapping[str, ChannelReading]) -> list[ChannelReading]:
    return [r for r in readings.values() if r.envelope_levels is not None]


def _obstacles(
    readings: Sequence[ChannelReading],
    speed: Speed,
    fs: float,
    orders: Mapping[str, float],
    findings: Sequence[Finding],
) -> Iterator[Obstacle]:
    if any(finding.kind == "clipping" for finding in findings):
        yield Obstacle(
            "The signal is clipped, which cuts off impacts.",
            "Record again with a wider input range.",
        )
    if fs / 2 < severity_band(speed.rpm)[1]:
        yield Obstacle(
            f"The recording ends at {fs / 2:g} Hz, and the impacts of a bearing ring "
            "at far higher frequencies.",
            "Sample at 10 kHz or more.",
        )
    if not speed.rpm:
        yield Obstacle("The shaft speed is not known.", "Give the speed (--rpm).")
        return
    if speed.source == "not followed":
        yield Obstacle(
            "The speed changes, which smears the lines of a defect.",
            "Record with a tachometer, or at a steady speed.",
        )
    if (n_turns := readings[0].n_turns) < _MIN_TURNS:
        yield Obstacle(
            f"The recording holds only {n_turns:.2g} unbroken turns of the shaft.",
            "Record for 50 turns or more.",
        )
    rates = [rate for reading in readings for rate in _interfering_rates(reading)]
    for defect, order in orders.items():
        if any(abs(60 * rate / speed.rpm / order - 1) < _COVERED for rate in rates):
            yield Obstacle(
                f"Mains hum or other steady tones cover the {defect} frequency.",
                "Measure at another speed.",
            )
            return


def _interfering_rates(reading: ChannelReading) -> Iterator[float]:
    for family, _ in reading.families:
        if family.spectrum == "envelope" and family.kind in ("electrical", "beats"):
            yield from (family.frequency * harmonic for harmonic in family.harmonics)
    # Hum that was masked can also leave the lines of a real defect looking faint.
    for impacts in reading.defects.values():
        is_hum_rate = is_mains_multiple(impacts.frequency, reading.envelope_step)
        if reading.mains and impacts.strength and is_hum_rate:
            yield impacts.frequency


def _doubts(readings: Mapping[str, ChannelReading]) -> Iterator[str]:
    """Describe what is more than noise, but occurs on healthy machines as well."""
    for channel, reading in readings.items():
        if reading.impulsiveness and reading.impulsiveness.is_impulsive:
            yield (
                f"{describe_impulses(channel, reading.impulsiveness)} A damaged "
                "bearing or a rub can cause that, but so can pistons or a nearby "
                "machine."
            )
        # Damage that is not one sharp spall spreads its modulation over several rates.
        # Depths are net of noise, so all are summed once any lines are significant.
        faint = [name for name in reading.defects if name != "cage"]
        depth = math.hypot(*(reading.defects[name].depth for name in faint))
        if significant_defects(reading) and depth > MIN_DEPTH:
            yield (
                f"Faint lines at the defect frequencies modulate channel {channel} by "
                f"{depth:.0%}. That may be early or distributed damage, but some "
                "healthy bearings show as much."
            )
        others = [impacts for _, impacts in reading.families if impacts]
        for impacts in [*reading.defects.values(), *others]:
            if impacts.strength == "faint" and impacts.score > STRONG_SCORE:
                yield (
                    f"Weak impacts repeat clearly at {impacts.frequency:.1f} Hz in "
                    f"channel {channel}. That may be an early bearing defect, but some "
                    "healthy bearings show as much."
                )
