"""From the readings of the channels to the machine's condition and the next step."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...signal._lines.gear import FM4_LIMIT, SIDEBAND_LIMIT
from ...signal._lines.mains import is_mains_multiple
from ...signal._lines.shaft import USUAL_SPEEDS
from ...signal._severity import ZONE_LIMITS, severity_band
from .channel import ChannelReading, Impacts
from .speed import Speed

# From the worst to the best.
CONDITIONS = "alarm", "alert", "not judged", "stopped", "normal"
NEEDS_ATTENTION = CONDITIONS[:2]
ZONES = {
    "A": "the level of a new machine",
    "B": "acceptable for unrestricted operation",
    "C": "too high for long-term operation",
    "D": "high enough to cause damage",
}
BEARING_PARTS = {
    "inner": "inner race",
    "outer": "outer race",
    "ball": "rolling element",
    "cage": "cage or rolling element",
}
_ROTOR_STEPS = {
    "imbalance": "Clean and inspect the rotor, then balance it.",
    "misalignment": "Check the coupling, the alignment and for a soft foot.",
    "looseness": "Check the hold-down bolts, the foundation and the bearing fits.",
    None: "Find the source of the largest lines in the spectrum.",
}
# Whatever the class, zone C starts between these velocities.
_LOWEST_C = min(limits[1] for limits in ZONE_LIMITS.values())
_HIGHEST_C = max(limits[1] for limits in ZONE_LIMITS.values())
_MAX_TIMES_NAMED = 4
_IMPULSIVE = 6.0  # Twice the kurtosis of noise.
_COVERED = 0.005  # A line this near to another, as a share, cannot be told from it.


class Conclusion(NamedTuple):
    """One statement on the machine: a member of `CONDITIONS`, why, and what to do."""

    condition: str
    text: str
    next_step: str


def standing_defects(reading: ChannelReading) -> list[tuple[str, Impacts]]:
    """Rank the defects that stand out. All but the first must be strong."""
    found = [item for item in reading.defects.items() if item[1].stands_out]
    found.sort(key=lambda item: -item[1].score)
    return found[:1] + [item for item in found[1:] if item[1].strength == "strong"]


def unexplained_impacts(reading: ChannelReading) -> list[tuple[float | None, Impacts]]:
    """Rank by order the impacts that stand out and are no named defect's.

    Beside a named defect they are mostly its by-products, and count only if higher.
    """
    least = max((impacts.score for _, impacts in standing_defects(reading)), default=0)
    found = [
        (family.order, impacts)
        for family, impacts in reading.families
        if impacts and impacts.stands_out and impacts.score > least
    ]
    return sorted(found, key=lambda item: -item[1].score)


def describe_times(impacts: Impacts) -> str:
    """Say when intermittent lines were seen; nothing if they were there throughout."""
    if impacts.times is None:
        return ""
    spans = [f"{a:.1f} to {b:.1f} s" for a, b in impacts.times[:_MAX_TIMES_NAMED]]
    more = " and later" if len(impacts.times) > _MAX_TIMES_NAMED else ""
    return f", from {' and '.join(spans)}{more}"


def conclude(
    readings: Mapping[str, ChannelReading],
    speed: Speed,
    fs: float,
    orders: Mapping[str, float],
) -> list[Conclusion]:
    """Judge the live channels, and list what was found, the worst first."""
    found = [
        *_bearing_conclusions(readings, speed),
        *_gear_conclusions(readings),
        *_severity_conclusions(readings),
    ]
    found.sort(key=lambda conclusion: CONDITIONS.index(conclusion.condition))
    return found or [_nothing_found(readings, speed, fs, orders)]


def _bearing_conclusions(
    readings: Mapping[str, ChannelReading], speed: Speed
) -> Iterator[Conclusion]:
    named = [(i, d, c) for c, r in readings.items() for d, i in standing_defects(r)]
    named.sort(key=lambda item: -item[0].score)
    for defect in dict.fromkeys(defect for _, defect, _ in named):
        impacts, _, channel = next(item for item in named if item[1] == defect)
        what = (
            f"bearing defect ({BEARING_PARTS[defect]})"
            if defect in BEARING_PARTS
            else f"defect ({defect})"
        )
        where = f"in channel {channel}{describe_times(impacts)}"
        if impacts.strength == "strong":
            yield Conclusion(
                "alarm",
                f"Strong evidence of a {what}, {where}.",
                "Plan the repair. Until then check the lubrication, and measure often "
                "to see how fast it grows.",
            )
        else:
            yield Conclusion(
                "alert",
                f"Possible {what}, {where}.",
                "Check the lubrication, and measure again soon to see if it grows.",
            )
    others = [(i, o, c) for c, r in readings.items() for o, i in unexplained_impacts(r)]
    if others:
        impacts, order, channel = max(
            others, key=lambda item: (not _may_be_the_shaft(*item[:2]), item[0].score)
        )
        text = f"Impacts repeat at {impacts.frequency:.1f} Hz"
        where = f"in channel {channel}{describe_times(impacts)}"
        if order is None:
            is_slow = _may_be_the_shaft(impacts, order)
            yield Conclusion(
                "not judged" if is_slow else "alert",
                f"{text} {where}: {'perhaps' if is_slow else 'probably'} a bearing, "
                "unless that is a multiple of the shaft speed.",
                "Give the speed and the bearing's geometry (--rpm, --bearing).",
            )
        else:
            is_sure = speed.source == "shaft lines" and impacts.strength == "strong"
            yield Conclusion(
                "alarm" if is_sure else "alert",
                f"{text} (order {order:.2f}) {where}. They are not synchronous: "
                "probably a bearing.",
                "Compare that order with those of the machine's bearings (--bearing).",
            )


def _may_be_the_shaft(impacts: Impacts, order: float | None) -> bool:
    return order is None and impacts.frequency < USUAL_SPEEDS[1]


def _gear_conclusions(readings: Mapping[str, ChannelReading]) -> Iterator[Conclusion]:
    gears = {name: reading.gear for name, reading in readings.items() if reading.gear}
    fm4 = {name: gear.fm4 for name, gear in gears.items()}
    ratios = {name: gear.sideband_energy_ratio or 0 for name, gear in gears.items()}
    for values, limit, text in (
        (fm4, FM4_LIMIT, "FM4 is {:.1f} in channel {}: suggests a damaged tooth."),
        (
            ratios,
            SIDEBAND_LIMIT,
            "The sideband energy ratio is {:.1f} in channel {}: suggests an eccentric "
            "or damaged gear.",
        ),
    ):
        if max(values.values(), default=0) > limit:
            value, name = max((value, name) for name, value in values.items())
            step = "Inspect the gear's teeth and runout, and the oil for debris."
            yield Conclusion("alert", text.format(value, name), step)


def _severity_conclusions(
    readings: Mapping[str, ChannelReading],
) -> Iterator[Conclusion]:
    """Judge the highest velocity, as the standard does."""
    velocities = [
        (r.velocity_rms, name) for name, r in readings.items() if r.velocity_rms
    ]
    if not velocities:
        return
    velocity, name = max(velocities)
    reading = readings[name]
    text, pattern = (
        f"Velocity is {velocity:.1f} mm/s in channel {name}",
        reading.rotor_pattern,
    )
    cause = f" The shaft orders suggest {pattern}." if pattern else ""
    if reading.zone in ("C", "D"):
        urgent = "Stop or unload the machine soon. " if reading.zone == "D" else ""
        yield Conclusion(
            "alarm" if urgent else "alert",
            f"{text}: zone {reading.zone}, {ZONES[reading.zone]}.{cause}",
            urgent + _ROTOR_STEPS[pattern],
        )
    elif reading.zone is None and velocity > _LOWEST_C:
        is_high = velocity > _HIGHEST_C
        yield Conclusion(
            "alert" if is_high else "not judged",
            f"{text}, too high for {'all' if is_high else 'some'} machines that "
            f"ISO 20816-3 covers.{cause}",
            f"Give the machine's class (--machine-class). {_ROTOR_STEPS[pattern]}",
        )


def _nothing_found(
    readings: Mapping[str, ChannelReading],
    speed: Speed,
    fs: float,
    orders: Mapping[str, float],
) -> Conclusion:
    analysed = [r for r in readings.values() if r.envelope_levels is not None]
    again = "Measure again while the machine runs."
    if speed.source == "stands still":
        return Conclusion("stopped", "The shaft is at rest.", again)
    if not analysed:
        step = "Check the sensor and its cable, and record for longer."
        return Conclusion("not judged", "There is no usable signal.", step)
    if speed.source != "shaft lines" and all(reading.is_idle for reading in analysed):
        noise = (
            "mains hum" if any(reading.mains for reading in analysed) else "faint noise"
        )
        text = f"No defect: there is only {noise}, with no sign of rotation."
        return Conclusion("stopped", text, f"{again} If it did run, check the sensor.")
    if not speed.rpm:
        text = "No defect stands out, but without a speed little can be ruled out."
        return Conclusion("not judged", text, "Give the speed (--rpm).")
    families = [family for reading in analysed for family, _ in reading.families]
    hum = [
        60 * family.frequency * harmonic / speed.rpm
        for family in families
        if (family.spectrum, family.kind) == ("envelope", "electrical")
        for harmonic in family.harmonics
    ]
    # Hum that was masked can also leave the lines of a real defect looking faint.
    hum += [
        60 * impacts.frequency / speed.rpm
        for reading in analysed
        for impacts in reading.defects.values()
        if reading.mains and impacts.strength
        if is_mains_multiple(impacts.frequency, reading.envelope_step)
    ]
    for defect, order in orders.items():
        if any(abs(line / order - 1) < _COVERED for line in hum):
            text = f"No defect stands out, but mains lines cover the {defect} rate."
            return Conclusion("not judged", text, "Measure at another speed.")
    if speed.source == "not followed":
        text = "The speed changes, which can hide a defect."
        return Conclusion(
            "not judged", text, "Record with a tachometer, or at a steady speed."
        )
    if any(reading.shaft_amplitudes is None for reading in analysed):
        text = "The recording holds too few turns of the shaft."
        return Conclusion("not judged", text, "Record for 50 turns or more.")
    if fs / 2 < severity_band(speed.rpm)[1]:
        text = (
            f"No defect stands out below {fs / 2:g} Hz, but the impacts of a bearing "
            "ring far higher."
        )
        return Conclusion("not judged", text, "Sample at 10 kHz or more.")
    if (kurtosis := max(reading.usual_kurtosis for reading in analysed)) > _IMPULSIVE:
        text = (
            "No defect's lines stand out, but the signal is impulsive (kurtosis "
            f"{kurtosis:.1f}), as a damaged ball, a rub or pistons can make it."
        )
        return Conclusion("not judged", text, "Compare it with an earlier recording.")
    zones = [reading.zone for reading in analysed if reading.zone]
    level = f", and the velocity is in zone {max(zones)}" if zones else ""
    step = "None; measure again at the usual interval."
    if not orders:
        step += (
            " The bearing's geometry (--bearing) would make the test more sensitive."
        )
    text = f"No defect was found{level}."
    if any((f.spectrum, f.kind) == ("envelope", "synchronous") for f in families):
        text += (
            " Impacts repeat with the shaft: that is usual with gears, blades or "
            "pistons; on any other machine, look for a rub."
        )
    return Conclusion("normal", text, step)
