"""The result of an inspection, as data and in words."""

import functools
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from numpy.typing import NDArray

from ...io import Finding
from ...signal._lines.mains import is_mains_multiple
from ...signal._severity import severity_band
from .channel import ChannelReading
from .conclusions import (
    CONDITIONS,
    ZONES,
    Conclusion,
    conclude,
    describe_times,
    standing_defects,
)
from .coverage import Coverage, check_coverage, explain_no_finding
from .speed import Speed

_PRINTED_ORDERS = 3


@dataclass(frozen=True, eq=False)
class Inspection:
    """What `inspect_recording` found. Print it for a summary.

    Attributes
    ----------
    file : str
        The recording's path.
    fs, n_times : float, int
        Its sampling rate in hertz, and its samples per channel.
    start_time, start_time_source : datetime, str or None
        As in `~sklearn_faultdiag.io.Recording`.
    ignored : list of str
        Columns and variables that were not read as channels.
    findings : list of Finding
        Flaws of the signal, such as clipping. They say nothing of the machine.
    channels : dict
        For each channel, the ``rms``, ``peak`` and ``kurtosis`` about its mean.
    readings : dict
        For each channel, a named tuple with its ``unit``, ``velocity_rms``, ``zone``,
        ``shaft_amplitudes``, ``shaft_velocities``, ``rotor_pattern`` and ``gear``, as
        in :doc:`/inspecting`.
    speed : named tuple
        The ``rpm`` used, its ``source``, the ``stated`` one and the one ``in_file``;
        for a changing speed, its ``tracking`` and ``limits``.
    fault_orders : dict of str to float
        The defects looked for.
    machine_class : str or None
        The class that was given.
    excerpt, excerpt_fs : ndarray of shape (n_windows, n_channels, n_times), float
        Up to 16 windows from across the recording, on which the lines and pictures
        rest, and their rate. They are order-tracked if the speed changes.
    """

    file: str
    fs: float
    n_times: int
    start_time: datetime | None
    start_time_source: str | None
    ignored: list[str]
    findings: list[Finding]
    channels: dict[str, dict[str, float]]
    readings: dict[str, ChannelReading] = field(repr=False)
    speed: Speed
    fault_orders: dict[str, float]
    machine_class: str | None
    excerpt: NDArray[Any] = field(repr=False)
    excerpt_fs: float

    @property
    def rpm(self) -> float | None:
        """The shaft speed that was found, or else the stated one."""
        return self.speed.rpm

    @functools.cached_property
    def conclusions(self) -> list[Conclusion]:
        """Each with a ``condition``, ``text`` and ``next_step``, the worst first."""
        return conclude(self._live, self.speed) or [
            explain_no_finding(self._live, self.speed, self.coverage.obstacles)
        ]

    @functools.cached_property
    def coverage(self) -> Coverage:
        """What was ``checked`` and what was ``not_checked``, as lists of phrases."""
        return check_coverage(
            self._live, self.speed, self.fs, self.fault_orders, self.findings
        )

    @property
    def _live(self) -> dict[str, ChannelReading]:
        return {n: r for n, r in self.readings.items() if self.channels[n]["rms"]}

    @property
    def condition(self) -> str:
        """One of "alarm", "alert", "not judged", "stopped" and "no fault found"."""
        return self.conclusions[0].condition

    @property
    def urgency(self) -> tuple[int, float, float]:
        """A key that sorts inspections from the best to the worst."""
        score = max((line["score"] for line in self.defect_lines), default=0.0)
        velocity = self.readings[self.roughest_channel].velocity_rms or 0.0
        return -CONDITIONS.index(self.condition), score, velocity

    @property
    def defect_scores(self) -> dict[str, dict[str, float]]:
        """For each channel, the height of each defect's lines in decibels."""
        return {
            channel: {name: impacts.score for name, impacts in reading.defects.items()}
            for channel, reading in self.readings.items()
            if reading.defects
        }

    @property
    def defect_lines(self) -> list[dict[str, Any]]:
        """Those that stand out: channel, defect, frequency, score, strength, times."""
        return [
            {
                "channel": channel,
                "defect": defect,
                "frequency": self.fault_orders[defect] * (self.rpm or 0) / 60,
                "score": impacts.score,
                "strength": impacts.strength,
                "times": impacts.times,
            }
            for channel, reading in self.readings.items()
            for defect, impacts in standing_defects(reading)
        ]

    @property
    def families(self) -> list[dict[str, Any]]:
        """The other strong series of harmonics, each with its kind."""
        return [
            {"channel": channel}
            | {
                key: value
                for key, value in family._asdict().items()
                if key != "evidence"
            }
            | {"times": impacts and impacts.times}
            for channel, reading in self.readings.items()
            for family, impacts in reading.families
        ]

    @property
    def roughest_channel(self) -> str:
        """The channel with the highest velocity, or else the first."""
        return max(
            self.readings, key=lambda name: self.readings[name].velocity_rms or 0
        )

    def describe_quality(self) -> str:
        """Say what is wrong with the signal, which says nothing of the machine."""
        flaws = " ".join(finding.message for finding in self.findings)
        return flaws or "no clipping, gaps or dead channels."

    def describe_lines(self) -> list[str]:
        """Say in words which defect lines stand out; nothing if none were sought."""
        standing, faint = [], []
        for channel, reading in self.readings.items():
            for defect, impacts in standing_defects(reading):
                text = (
                    f"{defect} lines stand out at {impacts.frequency:.1f} Hz in "
                    f"channel {channel}{describe_times(impacts)}: "
                    f"{impacts.score:.0f} dB, {impacts.strength}."
                )
                if impacts.is_smeared:
                    text = (
                        f"A broad peak stands out at the {defect} frequency, "
                        f"{impacts.frequency:.1f} Hz, in channel {channel}."
                    )
                is_hum_rate = is_mains_multiple(
                    impacts.frequency, reading.envelope_step
                )
                if is_hum_rate and not self.speed.tracking:
                    text += " The mains has that rate too: confirm it at another speed."
                standing.append(text)
            if scores := [
                f"{defect} {impacts.score:.0f} dB"
                for defect, impacts in reading.defects.items()
                if impacts.strength or impacts.is_significant
            ]:
                faint.append(
                    f"Lines too faint to name a defect, in channel {channel}: "
                    f"{', '.join(scores)}."
                )
        if standing or not self.fault_orders:
            return standing
        return [f"No defect line stands out at {self.rpm:,.0f} rpm.", *faint]

    def describe_severity(self, channel: str) -> str:
        """Give a channel's velocity and zone, or say why there is none."""
        reading, (low, high) = self.readings[channel], severity_band(self.rpm)
        if reading.velocity_rms is None:
            if reading.unit is None:
                return "no velocity without a unit (--unit)"
            return f"no velocity from this signal in {reading.unit}"
        text = (
            f"velocity {reading.velocity_rms:.3g} mm/s RMS from {low:g} to "
            f"{min(high, self.fs / 2):,g} Hz"
        )
        if self.fs / 2 < high:
            text += f" (the standard's band, to {high:,g} Hz, may hold more)"
        if reading.zone:
            zone = f"zone {reading.zone} for {self.machine_class}"
            if reading.zone < "C" and self.defect_lines:
                return f"{text}; {zone}, though velocity misses early bearing defects"
            return f"{text}; {zone}: {ZONES[reading.zone]}"
        return (
            text if self.machine_class else f"{text}; no zone without --machine-class"
        )

    def describe_shaft(self, channel: str) -> str | None:
        """Give the amplitudes of a channel's first shaft orders, and their pattern."""
        reading = self.readings[channel]
        if not (values := reading.shaft_velocities or reading.shaft_amplitudes):
            return None
        unit = "mm/s" if reading.shaft_velocities else reading.unit
        first = [f"{k}x {v:.3g}" for k, v in values.items() if k <= _PRINTED_ORDERS]
        text = " ".join(filter(None, [", ".join(first), unit, "RMS"]))
        # 1x dominates on healthy machines too, so a pattern needs a known velocity.
        if reading.rotor_pattern and reading.shaft_velocities:
            hedge = "" if reading.zone in ("C", "D") else "if that is too high, "
            text += f"; {hedge}the pattern suggests {reading.rotor_pattern}"
        return text

    def describe_gear(self, channel: str) -> str | None:
        """Give a channel's gear indicators, if the teeth were given."""
        reading = self.readings[channel]
        if not (gear := reading.gear):
            return None
        amplitude = " ".join(
            filter(None, [f"{gear.mesh_amplitude:.3g}", reading.unit, "RMS"])
        )
        ratio = "no line stands out there"
        if gear.sideband_energy_ratio is not None:
            ratio = f"sideband energy ratio {gear.sideband_energy_ratio:.2f}"
        mesh = f"mesh {amplitude} at {gear.mesh_frequency:.1f} Hz"
        return f"{mesh}, {ratio}, FM4 {gear.fm4:.1f}"

    def _describe_channel(self, name: str) -> list[str]:
        figures, reading = self.channels[name], self.readings[name]
        unit = f" {reading.unit}" if reading.unit else ""
        parts = {
            "Severity": self.describe_severity(name),
            "Shaft": self.describe_shaft(name),
            "Gear": self.describe_gear(name),
        }
        for spectrum, noun in ("envelope", "Envelope lines"), ("line", "Tones"):
            rates: dict[str, list[str]] = {}
            for family, _ in reading.families:
                if family.spectrum == spectrum:
                    order = f" ({family.order:.2f}x)" if family.order else ""
                    rates.setdefault(family.kind, []).append(
                        f"{family.frequency:.1f} Hz{order}"
                    )
            parts |= {
                f"{noun}, {kind}": ", ".join(texts) for kind, texts in rates.items()
            }
        return [
            f"Channel {name}: RMS {figures['rms']:.4g}{unit}, peak "
            f"{figures['peak']:.4g}{unit}, kurtosis {figures['kurtosis']:.2f}",
            *(f"  {title}: {text}" for title, text in parts.items() if text),
        ]

    def __str__(self) -> str:
        conclusions, seconds = self.conclusions, self.n_times / self.fs
        lines = [
            f"Machine condition: {self.condition.upper()}",
            *(f"  {conclusion.text}" for conclusion in conclusions),
            f"Next step: {conclusions[0].next_step}",
            *_listed("Checked", self.coverage.checked),
            *_listed("Not checked", self.coverage.not_checked),
            f"Signal quality: {self.describe_quality()}",
            f"Speed: {self.speed}",
            *self.describe_lines(),
            f"{self.n_times:,} samples at {self.fs:g} Hz ({seconds:.4g} s)",
        ]
        for name in self.channels:
            lines += self._describe_channel(name)
        if self.ignored:
            lines.append(f"Not read as channels: {', '.join(self.ignored)}")
        return "\n  ".join([self.file, *lines])


def _listed(title: str, items: list[str]) -> list[str]:
    return [f"{title}:", *(f"  - {item}" for item in items)] if items else []
