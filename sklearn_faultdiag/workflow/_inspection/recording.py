"""Inspecting one recording."""

from collections.abc import Mapping
from typing import Any

from ..._core.validation import check_integer, check_option, check_real
from ...io import Recording, check_quality
from ...io._windows import clean_runs
from ...signal._bearing import check_orders
from ...signal._lines.gear import gear_indicators
from ...signal._severity import ZONE_LIMITS, severity_band, severity_zone
from .changing_speed import Analysis, analyse
from .channel import (
    ChannelReading,
    channel_statistics,
    channel_velocity,
    motion_unit,
    read_lines,
    read_shaft_orders,
)
from .result import Inspection
from .speed import Speed

# A speed found within this share of the stated one only confirms it.
_SAME_SPEED = 0.002
_MIN_TEETH = 5


def inspect_recording(
    recording: Recording,
    *,
    rpm: float | None = None,
    fault_orders: Mapping[str, float] | None = None,
    machine_class: str | None = None,
    teeth: int | None = None,
) -> Inspection:
    """Look for faults in one recording, with no training. See :doc:`/inspecting`.

    Parameters
    ----------
    recording : Recording
        From `~sklearn_faultdiag.io.read_recording`.
    rpm : float, optional
        The shaft speed within 6%, such as the nameplate's; the true one is sought. The
        default is the speed in the file. A changing speed is order-tracked.
    fault_orders : dict of str to float, optional
        Each defect's impacts per turn, as from
        `~sklearn_faultdiag.signal.defect_orders`.
    machine_class : str, optional
        For the ISO 20816-3 zone: "medium-rigid" or "medium-flexible" (15 to 300 kW, on
        such a support), or "large-rigid" or "large-flexible" (above 300 kW).
    teeth : int, optional
        The number of teeth of a gear on this shaft, to check that gear.

    Returns
    -------
    Inspection

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_bearing
    >>> made = make_bearing(1, n_windows=1, window=24_000)
    >>> recording = Recording(made.data[made.target == "outer"], made.fs, ["housing"])
    >>> found = inspect_recording(recording, rpm=1750, fault_orders=made.fault_orders)
    >>> [line["defect"] for line in found.defect_lines], round(found.rpm, -1)
    (['outer'], 1820.0)
    """
    stated = recording.speed if rpm is None else check_real("rpm", rpm)
    orders = check_orders(fault_orders)
    if machine_class is not None:
        check_option("machine_class", machine_class, ZONE_LIMITS)
    if teeth is not None:
        teeth = check_integer("teeth", teeth, _MIN_TEETH)
    trace = recording.speed_trace
    stands_still = not stated and trace is not None and not trace.any()
    if stands_still:
        orders, teeth = {}, None
    _check_rates(recording, stated, orders | ({"mesh": teeth} if teeth else {}))

    statistics = [channel_statistics(samples) for samples in recording.data]
    runs = clean_runs(recording.data, recording.gaps)
    loudest = [position for _, position in statistics]
    analysis = analyse(recording, runs, loudest, stated, orders, teeth)
    speed = _speed(analysis, stated, recording.speed, stands_still)
    band = severity_band(speed.rpm)
    zone_b = (
        ZONE_LIMITS[machine_class] if machine_class else min(ZONE_LIMITS.values())
    )[0]
    readings = {}
    for index, name in enumerate(recording.channel_names):
        figures: dict[str, Any] = {"unit": recording.units[index]}
        if unit := motion_unit(figures["unit"]):
            samples = recording.data[index]
            velocity = channel_velocity(samples, recording.fs, unit, runs, band)
            figures["velocity_rms"] = velocity
            # A dead channel's velocity of 0 says nothing of the machine.
            if machine_class and velocity:
                figures["zone"] = severity_zone(velocity, machine_class)
        figures |= _read_spectra(
            analysis, index, figures["unit"], bool(stated), zone_b, teeth, orders
        )
        readings[name] = ChannelReading(**figures)
    return Inspection(
        file=recording.path,
        fs=recording.fs,
        n_times=recording.data.shape[1],
        start_time=recording.start_time,
        start_time_source=recording.start_time_source,
        ignored=recording.ignored,
        findings=check_quality(recording),
        channels={
            n: s for n, (s, _) in zip(recording.channel_names, statistics, strict=True)
        },
        readings=readings,
        speed=speed,
        fault_orders=orders,
        machine_class=machine_class,
        excerpt=analysis.excerpt.windows,
        excerpt_fs=analysis.excerpt.fs,
    )


def _check_rates(
    recording: Recording, rpm: float | None, orders: Mapping[str, float]
) -> None:
    for name, order in orders.items():
        if not rpm:
            raise ValueError(
                f"{recording.path} states no shaft speed, and the {name!r} lines need "
                "one. Give it with rpm= (--rpm)."
            )
        if order * rpm / 60 >= recording.fs / 2:
            raise ValueError(
                f"At {rpm:g} rpm the {name!r} line, at {order * rpm / 60:g} Hz, is not "
                f"below half of the sampling rate of {recording.path}, "
                f"{recording.fs:g} Hz. Give orders as multiples of the shaft speed."
            )


def _speed(
    analysis: Analysis, stated: float | None, in_file: float | None, stands_still: bool
) -> Speed:
    lines = analysis.lines
    found = 60 * lines.speed if lines and lines.speed else stated
    if not (stated and lines and found):
        source = "stands still" if stands_still else "stated" if stated else None
        return Speed(stated, source, stated, in_file, guess=None if stated else found)
    if analysis.is_smeared and not lines.defects:
        return Speed(stated, "not followed", stated, in_file)
    if lines.n_shaft_lines:
        source = "shaft lines"
    else:
        source = "defect lines" if lines.defects else "stated"
    rpm = stated if abs(found / stated - 1) < _SAME_SPEED else found
    limits = None
    if analysis.speed_range:
        limits = found * analysis.speed_range[0], found * analysis.speed_range[1]
    return Speed(rpm, source, stated, in_file, analysis.tracking, limits)


def _read_spectra(
    analysis: Analysis,
    index: int,
    unit: str | None,
    has_speed: bool,
    zone_b: float,
    teeth: int | None,
    orders: Mapping[str, float],
) -> dict[str, Any]:
    excerpt, lines = analysis.excerpt, analysis.lines
    if lines is None:
        return {}
    channel = lines.channels[index]
    # A speed that changes unnoticed would smear the lines of a race too.
    speed = lines.speed if lines.n_shaft_lines and not analysis.is_smeared else None
    figures = read_lines(
        channel, excerpt, index, speed and speed * orders.get("ball", 0)
    )
    if has_speed and lines.speed:
        figures["n_turns"] = excerpt.windows.shape[-1] / excerpt.fs * lines.speed
        figures |= read_shaft_orders(
            channel, lines.speed, lines.n_shaft_lines > 0, unit, zone_b
        )
        # The sidebands are resolved if the shaft's orders are.
        if (
            teeth
            and "shaft_amplitudes" in figures
            and teeth * lines.speed < excerpt.fs / 2
        ):
            figures["gear"] = gear_indicators(
                excerpt.windows[:, index],
                excerpt.fs,
                channel.spectra,
                lines.speed,
                teeth,
            )
    return figures
