"""From the readings of the channels to the machine's condition and the next step."""

from collections.abc import Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ...signal._lines.defects import MIN_DEPTH
from ...signal._lines.gear import FM4_LIMIT, SIDEBAND_LIMIT
from ...signal._lines.impulsiveness import Impulsiveness
from ...signal._lines.shaft import USUAL_SPEEDS
from ...signal._severity import ZONE_LIMITS
from .channel import ChannelReading, Impacts
from .speed import Speed

# From the worst to the best. None says "healthy": one recording cannot show that.
CONDITIONS = "alarm", "alert", "not judged", "stopped", "no fault found"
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
# Lines above this score name a defect even if another defect's lines exceed noise too.
_CLEAR_SCORE = 12.0
# Sound cages modulate the signal more deeply than sound races do.
_CAGE_DEPTH = 2 * MIN_DEPTH
_WATCH = "Check the lubrication, and measure again soon to see if it grows."


class Conclusion(NamedTuple):
    """One statement on the machine: a member of `CONDITIONS`, why, and what to do."""

    condition: str
    text: str
    next_step: str


def standing_defects(reading: ChannelReading) -> list[tuple[str, Impacts]]:
    """Rank the defects that can be named. All but the first must be strong."""
    found = [item for item in reading.defects.items() if item[1].stands_out]
    found.sort(key=lambda item: -item[1].score)
    if found and _is_ambiguous(reading, *found[0]):
        return []
    return found[:1] + [item for item in found[1:] if item[1].strength == "strong"]


def _is_ambiguous(reading: ChannelReading, name: str, impacts: Impacts) -> bool:
    """Say whether weak lines have a rival. One local defect gives only one family."""
    is_weak = impacts.score < _CLEAR_SCORE and not impacts.is_smeared
    return is_weak and len({name, *significant_defects(reading)}) > 1


def significant_defects(reading: ChannelReading) -> dict[str, Impacts]:
    """Pick the defects whose lines exceed noise, but for the cage: most cages' do."""
    return {
        name: impacts
        for name, impacts in reading.defects.items()
        if impacts.is_significant and name != "cage"
    }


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


def has_impacts(reading: ChannelReading, *kinds: str) -> bool:
    """Say whether the envelope spectrum has a family of one of some kinds."""
    return any(
        f.spectrum == "envelope" and f.kind in kinds for f, _ in reading.families
    )


def describe_impulses(channel: str, found: Impulsiveness) -> str:
    """Say how impulsive a channel is."""
    return (
        f"Channel {channel} is impulsive: its kurtosis is {found.kurtosis:.1f} (3 for "
        f"noise), and its spectral kurtosis is {found.spectral_kurtosis:.1f} (0 for "
        f"noise) from {found.band[0]:,.0f} to {found.band[1]:,.0f} Hz."
    )


def describe_times(impacts: Impacts) -> str:
    """Say when intermittent lines were seen; nothing if they were there throughout."""
    if impacts.times is None:
        return ""
    spans = [f"{a:.1f} to {b:.1f} s" for a, b in impacts.times[:_MAX_TIMES_NAMED]]
    more = " and later" if len(impacts.times) > _MAX_TIMES_NAMED else ""
    return f", from {' and '.join(spans)}{more}"


def conclude(readings: Mapping[str, ChannelReading], speed: Speed) -> list[Conclusion]:
    """List the signs of a fault in the live channels, the worst first."""
    found = [
        *(
            list(_bearing_conclusions(readings, speed))
            or islice(_unnamed_damage(readings, speed), 1)
        ),
        *_gear_conclusions(readings),
        *_severity_conclusions(readings),
    ]
    found.sort(key=lambda conclusion: CONDITIONS.index(conclusion.condition))
    return found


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
            yield Conclusion("alert", f"Possible {what}, {where}.", _WATCH)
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
                "probably a bearing, unless another shaft turns at that rate.",
                "Compare that order with those of the machine's bearings (--bearing).",
            )


def _unnamed_damage(
    readings: Mapping[str, ChannelReading], speed: Speed
) -> Iterator[Conclusion]:
    """Find the signs of bearing damage that do not say which part is damaged."""
    for channel, reading in readings.items():
        if any(impacts.stands_out for impacts in reading.defects.values()):
            text = (
                f"Possible bearing damage in channel {channel}. Several defect "
                "frequencies have weak lines, so the damaged part cannot be named."
            )
            yield Conclusion("alert", text, _WATCH)
        impulses, cage = reading.impulsiveness, reading.defects.get("cage")
        if not (impulses and impulses.is_impulsive):
            continue
        text = describe_impulses(channel, impulses)
        if cage and cage.is_significant and cage.depth > _CAGE_DEPTH:
            text += (
                " The impacts rise and fall at the cage frequency (FTF), which "
                "suggests a damaged rolling element or cage."
            )
            yield Conclusion("alert", text, _WATCH)
        # Pistons and rectifiers are impulsive when sound, so they must be ruled out.
        elif (
            impulses.is_severe
            and speed.source == "shaft lines"
            and not has_impacts(reading, "synchronous", "electrical")
        ):
            text += (
                " The impacts are irregular, which suggests a damaged rolling element, "
                "dirt in a bearing, a rub or cavitation."
            )
            yield Conclusion("alert", text, _WATCH)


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
