"""The pictures of an inspection: the spectra, with the lines that decided it marked."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.validation import FloatArray
from ...plot._display import add_legend, plain
from ...signal._lines.rotor import WHOLE_ORDERS
from ...signal._severity import severity_band, velocity_gain
from ...signal._spectrum import line_power
from .._pictures import ALARM_COLOR, MAX_CHANNELS, TRACE_COLOR, Picture, draw_picture
from .changing_speed import MIN_SAMPLES
from .channel import motion_unit
from .conclusions import standing_defects, unexplained_impacts
from .result import Inspection

_WAVEFORM_SAMPLES = 4096
# A curve is drawn as the highest of the points in each of this many columns.
_COLUMNS = 2000
_N_MARKED = 8
_OTHER_STYLES = [
    ("#0969da", "--"),
    ("#8250df", "-."),
    ("#9a6700", ":"),
    ("#57606a", "--"),
]


def channels_to_draw(inspection: Inspection, most: int = MAX_CHANNELS) -> list[str]:
    """Choose live channels: those with impacts first, then by velocity."""
    if inspection.excerpt.shape[-1] < MIN_SAMPLES:
        return []

    def concern(name: str) -> tuple[float, float]:
        reading = inspection.readings[name]
        found = [*standing_defects(reading), *unexplained_impacts(reading)]
        return max((i.score for _, i in found), default=0), reading.velocity_rms or 0

    live = [name for name, figures in inspection.channels.items() if figures["rms"]]
    return sorted(live, key=concern, reverse=True)[:most]


def channel_pictures(inspection: Inspection, name: str) -> Iterator[Picture]:
    """Draw a channel's envelope spectrum, line spectra and waveform."""
    envelope = envelope_picture(inspection, name)
    reading = inspection.readings[name]
    has_impacts = standing_defects(reading) or unexplained_impacts(reading)
    if has_impacts:
        yield envelope
    yield from _line_pictures(inspection, name)
    if not has_impacts:
        yield envelope
    x = _windows(inspection, name)[0, :_WAVEFORM_SAMPLES]

    def waveform(ax: Any) -> None:
        per_sample, label = 1 / inspection.excerpt_fs, "Time (s)"
        if inspection.speed.tracking:
            per_sample, label = per_sample * (inspection.rpm or 0) / 60, "Revolutions"
        ax.plot(np.arange(len(x)) * per_sample, x, color=TRACE_COLOR, linewidth=0.5)
        ax.set(xlabel=label, ylabel=_axis_label(reading.unit))
        ax.margins(x=0)

    yield draw_picture(f"The start of channel {name}.", waveform, height=1.8)


def envelope_picture(inspection: Inspection, name: str) -> Picture:
    """Draw the envelope spectrum of the band that decided, with each defect's rate."""
    reading, shaft = inspection.readings[name], (inspection.rpm or 0) / 60
    found = standing_defects(reading)
    found += [
        ("unexplained", impacts) for _, impacts in unexplained_impacts(reading)[:1]
    ]
    levels, band = reading.envelope_levels, "the whole band"
    if found:
        levels, band = (
            found[0][1].levels,
            "{:,.0f} to {:,.0f} Hz".format(*found[0][1].band),
        )
    assert levels is not None
    frequencies = reading.envelope_step * np.arange(len(levels))

    def draw(ax: Any) -> None:
        ax.plot(frequencies, levels, color=TRACE_COLOR, linewidth=0.8, zorder=3)
        handles, labels = [], []
        for (defect, impacts), marker in zip(found, "vsD^", strict=False):
            lines = impacts.frequency * np.arange(1, _N_MARKED + 1)
            handles.append(_mark(ax, frequencies, levels, lines, marker, ALARM_COLOR))
            labels.append(f"{defect}, {impacts.frequency:.1f} Hz: found")
        absent = [d for d in inspection.fault_orders if d not in dict(found)]
        for index, defect in enumerate(absent):
            rate = inspection.fault_orders[defect] * shaft
            color, style = _OTHER_STYLES[index % len(_OTHER_STYLES)]
            handles.append(ax.axvline(rate, color=color, linestyle=style, linewidth=1))
            labels.append(f"{defect}, {rate:.1f} Hz")
        if handles:
            add_legend(ax, handles, labels)
        ax.set(
            ylabel="Level over the floor (dB)", ylim=(0, max(20, 1.15 * levels.max()))
        )
        _frequency_axis(ax, inspection, min(frequencies[-1], inspection.excerpt_fs / 2))

    marks = " Red markers are the lines that decided." if found else ""
    caption = (
        f"Envelope spectrum of channel {name}, from {band}. Repeated impacts show as "
        f"lines.{marks}"
    )
    return draw_picture(caption, draw, height=2.7)


def _line_pictures(inspection: Inspection, name: str) -> Iterator[Picture]:
    reading, windows = inspection.readings[name], _windows(inspection, name)
    amplitudes = np.sqrt(line_power(windows).mean(axis=0))[1:]
    resolution, shaft = (
        inspection.excerpt_fs / windows.shape[1],
        (inspection.rpm or 0) / 60,
    )
    frequencies = resolution * np.arange(1, len(amplitudes) + 1)

    def low_orders(ax: Any) -> None:
        shown = frequencies <= (WHOLE_ORDERS[-1] + 0.8) * shaft
        values, unit = amplitudes, reading.unit
        if motion := motion_unit(unit):
            # Integration raises the noise below the band without limit.
            shown &= frequencies >= min(severity_band(inspection.rpm)[0], 0.4 * shaft)
            values, unit = amplitudes * velocity_gain(frequencies, motion), "mm/s"
        x, y = frequencies[shown], values[shown]
        ax.plot(x, y, color=TRACE_COLOR, linewidth=0.9)
        is_high = reading.zone in ("C", "D") or (
            not reading.zone and reading.rotor_pattern and motion
        )
        color = ALARM_COLOR if is_high else _OTHER_STYLES[0][0]
        marks = _mark(
            ax, x, y, shaft * np.array(WHOLE_ORDERS), "v" if is_high else "o", color
        )
        add_legend(ax, [marks], [f"shaft orders, {shaft:.1f} Hz"])
        ax.set(ylabel=_axis_label(unit, " RMS"), ylim=(0, 1.15 * y.max() or 1))
        _frequency_axis(ax, inspection, x[-1])

    def whole(ax: Any) -> None:
        starts = np.arange(0, len(amplitudes), 1 + len(amplitudes) // _COLUMNS)
        peaks = np.maximum.reduceat(amplitudes, starts)
        ax.plot(frequencies[starts], peaks, color=TRACE_COLOR, linewidth=0.6)
        series: dict[str, Any] = {}
        for family, _ in reading.families:
            if family.spectrum == "line":
                lines = family.frequency * np.array(family.harmonics)
                series.setdefault(family.kind, []).extend(lines)
        if reading.gear:
            series["gear mesh"] = reading.gear.mesh_frequency * np.arange(1, 4)
        handles = [
            _mark(ax, frequencies, amplitudes, lines, marker, color)
            for lines, marker, (color, _) in zip(
                series.values(), "osD^", _OTHER_STYLES, strict=False
            )
        ]
        if handles:
            add_legend(ax, handles, series)
        if top := peaks.max():
            ax.set(yscale="log", ylim=(max(peaks.min(), 1e-5 * top), 3 * top))
        ax.set(ylabel=_axis_label(reading.unit, " RMS"))
        _frequency_axis(ax, inspection, frequencies[-1])

    if reading.shaft_amplitudes:
        caption = (
            f"Line spectrum of channel {name}, up to the tenth order of the shaft."
        )
        yield draw_picture(caption, low_orders, height=2.3)
    caption = f"Line spectrum of channel {name}, with lines {resolution:.2g} Hz apart."
    yield draw_picture(caption, whole, height=2.3)


def _windows(inspection: Inspection, name: str) -> FloatArray:
    return inspection.excerpt[:, list(inspection.channels).index(name)]


def _mark(
    ax: Any,
    frequencies: NDArray[Any],
    values: NDArray[Any],
    lines: Iterable[float],
    marker: str,
    color: str,
) -> Any:
    """Put a marker on the top of each line that lies within a curve."""
    inside = [line for line in lines if frequencies[0] <= line <= frequencies[-1]]
    heights = [
        values[max(i - 2, 0) : i + 2].max()
        for i in np.searchsorted(frequencies, inside)
    ]
    fill = color if color == ALARM_COLOR else "none"
    return ax.scatter(
        inside, heights, 36, marker=marker, facecolors=fill, edgecolors=color, zorder=4
    )


def _frequency_axis(ax: Any, inspection: Inspection, top: float) -> None:
    """Label the axis in hertz, and in shaft orders above."""
    rpm = inspection.rpm
    at = f" at {rpm:,.0f} rpm, order-tracked" if inspection.speed.tracking else ""
    ax.set(xlabel=f"Frequency (Hz){at}", xlim=(0, top))
    if rpm:
        orders = ax.secondary_xaxis(
            "top", functions=(lambda f: f * 60 / rpm, lambda o: o * rpm / 60)
        )
        orders.set_xlabel("Shaft order")


def _axis_label(unit: str | None, suffix: str = "") -> str:
    quantity = (
        motion.quantity.capitalize() if (motion := motion_unit(unit)) else "Amplitude"
    )
    return f"{quantity}\n({plain(unit or 'unit not stated')}{suffix if unit else ''})"
