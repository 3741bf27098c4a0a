"""The pictures of the reports, each as a caption and an image that a page can embed."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.imports import import_optional
from ..plot._display import add_legend, plain
from ..signal._spectrum import HANN_BANDWIDTH, line_power
from ._model import Diagnosis, Model

MAX_CHANNELS = 6
TRACE_COLOR, ALARM_COLOR, HEALTHY_COLOR = "#1c2128", "#cf222e", "#1a7f37"
_FAULT_COLORS = (
    ALARM_COLOR,
    "#8250df",
    "#d97706",
    "#0969da",
    "#bf3989",
    "#7d4e00",
    "#0891b2",
    "#57606a",
)


class Picture(NamedTuple):
    """An image as a data URL, and what to read from it."""

    caption: str
    url: str


def class_pictures(model: Model) -> Iterator[Picture]:
    """Draw the spectra of the trained classes."""

    def spectra(ax: Any, index: int) -> None:
        add_legend(ax, _draw_classes(ax, model, index, model.classes), model.classes)

    for index, channel in enumerate(model.channel_names[:MAX_CHANNELS]):
        caption = (
            f"The median spectrum of each class in channel {channel}, smoothed. The "
            "shading covers the 10th to the 90th percentile of its windows."
        )
        yield draw_picture(caption, spectra, index, height=3.2)


def verdict_pictures(model: Model, diagnosis: Diagnosis) -> Iterator[Picture]:
    """Draw a recording beside the classes it may be of, and its novelty over time."""
    if (sample := diagnosis.sample) is None:
        return
    shown = list(dict.fromkeys([*model.healthy_classes, *diagnosis.likeliest]))

    def spectra(ax: Any, index: int) -> None:
        resolution = model.fs / model.window
        power = line_power(sample[:, index].astype(np.float64)).mean(axis=0)[1:]
        density = np.maximum(power / (HANN_BANDWIDTH * resolution), 1e-300)
        frequencies = resolution * np.arange(1, len(power) + 1)
        lines = ax.plot(frequencies, 10 * np.log10(density), TRACE_COLOR, linewidth=0.6)
        lines += _draw_classes(ax, model, index, shown)
        add_legend(ax, lines, ["this recording", *shown])

    def timeline(ax: Any) -> None:
        diagnoser, handles = model.diagnoser, []
        labels = diagnoser.predict(sample)
        novelty = diagnoser.novelty_score(sample) / diagnoser.novelty_threshold_
        times = np.asarray(diagnosis.times) + model.window / model.fs / 2
        # A window beyond the limit must not wear the colour of health.
        is_known = novelty <= 1
        for label in (names := np.unique(labels[is_known]).tolist()):
            rows, (color, _, marker) = labels == label, _class_style(model, label)
            rows &= is_known
            handles.append(
                ax.scatter(times[rows], novelty[rows], 22, color, marker=marker)
            )
        if not is_known.all():
            rows = ~is_known
            handles.append(
                ax.scatter(times[rows], novelty[rows], 22, ALARM_COLOR, marker="x")
            )
            names.append("above the threshold")
        handles.append(ax.axhline(1, color="k", linestyle="--", linewidth=1))
        names.append("threshold")
        if diagnosis.span:
            handles.append(
                ax.axvspan(*diagnosis.span, color=ALARM_COLOR, alpha=0.12, hatch="/")
            )
            names.append("the change")
        add_legend(ax, handles, names)
        ax.set(
            xlabel="Time (s)", ylabel="Distance", ylim=(0, 1.1 * max(1, novelty.max()))
        )

    # The channels that depart come first.
    names = sorted(model.channel_names, key=lambda name: name not in diagnosis.channels)
    for channel in names[:MAX_CHANNELS]:
        caption = (
            f"The spectrum of channel {channel}, beside the smoothed spectra of the "
            "training recordings (median, and 10th to 90th percentile)."
        )
        yield draw_picture(
            caption, spectra, model.channel_names.index(channel), height=2.8
        )
    yield draw_picture(
        f"Each mark is one of {len(sample)} windows: the class it was given, and its "
        "distance from that class's training recordings. The verdict averages over "
        "many windows, so it can be unknown even if no single window is above the "
        "threshold.",
        timeline,
        height=2.1,
    )


def _class_style(model: Model, label: str) -> tuple[str, str, str]:
    """Give a class its colour, line and marker. Only healthy is green and solid."""
    if label in model.healthy_classes:
        return HEALTHY_COLOR, "-", "o"
    index = [c for c in model.classes if c not in model.healthy_classes].index(label)
    colors = _FAULT_COLORS if model.healthy_classes else _FAULT_COLORS[1:]
    return colors[index % len(colors)], ("--", "-.", ":")[index % 3], "vsD^X"[index % 5]


def _draw_classes(ax: Any, model: Model, channel: int, labels: list[str]) -> list[Any]:
    """Draw the percentiles of some classes' spectra, and return the median curves."""
    frequencies, lines = np.linspace(0, model.fs / 2, model.spectra.shape[-1]), []
    for label in labels:
        low, median, high = model.spectra[model.classes.index(label), channel]
        color, style, _ = _class_style(model, label)
        lines += ax.plot(
            frequencies, median, color=color, linestyle=style, linewidth=1.5
        )
        ax.fill_between(frequencies, low, high, color=color, alpha=0.15, linewidth=0)
    unit = plain((model.channel_units and model.channel_units[channel]) or "unit")
    squared = f"({unit})²" if "/" in unit else f"{unit}²"
    ax.set(xlabel="Frequency (Hz)", ylabel=f"PSD (dB re 1 {squared}/Hz)")
    ax.margins(x=0)
    return lines


def draw_picture(
    caption: str, draw: Callable[..., Any], *arguments: Any, height: float = 3.6
) -> Picture:
    """Call ``draw(ax, *arguments)`` on a new figure as wide as the page."""
    matplotlib = import_optional("matplotlib", extra="plot", purpose="A report")
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, height), layout="constrained")
    draw(figure.subplots(), *arguments)
    image = io.BytesIO()
    # Text stays text, for the browser to draw: matplotlib's font lacks many scripts.
    with matplotlib.rc_context({"svg.fonttype": "none"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="svg", dpi=120, metadata=_NO_METADATA)
    encoded = base64.b64encode(image.getvalue()).decode()
    return Picture(caption, f"data:image/svg+xml;base64,{encoded}")


_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
