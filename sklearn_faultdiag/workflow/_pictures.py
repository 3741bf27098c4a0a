"""The pictures of the reports, each as a caption and an image that a page can embed."""

import base64
import io
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.imports import import_optional
from ..plot import (
    ARSpectrumDisplay,
    EnvelopeSpectrumDisplay,
    HilbertSpectrumDisplay,
    ModesDisplay,
)
from ..plot._display import add_legend
from ..signal._ar.typical import typical_ar_spectrum
from ..signal._emd.functions import meemd
from ._inspection import Inspection
from ._model import Diagnosis, Model

MAX_CHANNELS = 6
_WAVEFORM_SAMPLES, _MODE_SAMPLES, _FEWEST_SAMPLES = 4096, 2048, 64


class Picture(NamedTuple):
    """An image as a data URL, and what to read from it."""

    caption: str
    url: str


def class_pictures(model: Model) -> Iterator[Picture]:
    """Draw the spectra of the trained classes."""
    for index, channel in enumerate(model.channel_names[:MAX_CHANNELS]):
        yield _picture(
            f"Spectrum of each class in {channel}. The band holds 80% of its windows.",
            _class_spectra(model, index).plot,
        )


def verdict_pictures(model: Model, diagnosis: Diagnosis) -> Iterator[Picture]:
    """Draw a recording beside the trained classes, and its novelty over time."""
    if (sample := diagnosis.sample) is None:
        return
    medians = typical_ar_spectrum(sample, np.arange(len(sample)), model.fs)[:, 1]

    def spectra(ax: Any, index: int) -> None:
        display = _class_spectra(model, index).plot(ax)
        ax.plot(display.frequencies, medians[index], "k", linewidth=1.8)
        add_legend(ax, list(ax.lines), [*model.classes, "this recording"])

    def timeline(ax: Any) -> None:
        diagnoser, handles = model.diagnoser, []
        labels = diagnoser.predict(sample)
        novelty = diagnoser.novelty_score(sample) / diagnoser.novelty_threshold_
        times = np.asarray(diagnosis.times)
        for label in (given := np.unique(labels)):
            rows, color = labels == label, f"C{model.classes.index(label) % 10}"
            handles.append(ax.scatter(times[rows], novelty[rows], s=18, color=color))
        handles.append(ax.axhline(1, color="k", linestyle="--", linewidth=1))
        add_legend(ax, handles, [*given, "limit"])
        ax.set(xlabel="Time (s)", ylabel="Novelty / limit")
        ax.set_ylim(0, 1.1 * max(1, novelty.max()))

    for index, channel in enumerate(model.channel_names[:MAX_CHANNELS]):
        caption = f"Spectrum of {channel}, in black, against the trained classes."
        yield _picture(caption, spectra, index)
    yield _picture(
        f"{len(sample)} windows across the recording, coloured by their nearest class. "
        "The verdict is unknown if most lie above the limit.",
        timeline,
        height=2.6,
    )


def envelope_pictures(inspection: Inspection) -> Iterator[Picture]:
    """Draw each channel's envelope spectrum, with any defect lines marked."""

    def envelope(ax: Any, index: int) -> None:
        EnvelopeSpectrumDisplay.from_signal(
            inspection.excerpt[:, index],
            fs=inspection.fs,
            shaft_frequency=inspection.rpm / 60 if inspection.rpm else None,
            fault_orders=inspection.fault_orders,
            ax=ax,
        )

    for index, channel in _drawable(inspection):
        caption = f"Envelope spectrum of {channel}: repeated impacts show as lines."
        yield _picture(caption, envelope, index, height=3)


def signal_pictures(inspection: Inspection) -> Iterator[Picture]:
    """Draw each channel's waveform and spectrum, and the modes of the first."""
    excerpt, fs = inspection.excerpt, inspection.fs

    def waveform(ax: Any, index: int) -> None:
        x = excerpt[0, index, :_WAVEFORM_SAMPLES]
        ax.plot(np.arange(len(x)) / fs, x, linewidth=0.6)
        ax.set(xlabel="Time (s)", ylabel="Amplitude")
        ax.margins(x=0)

    def spectrum(ax: Any, index: int) -> None:
        X = excerpt[:, index]
        ARSpectrumDisplay.from_windows(X, np.zeros(len(X)), fs=fs, ax=ax)
        ax.get_legend().remove()

    channels = _drawable(inspection)
    for index, channel in channels:
        yield _picture(f"The start of {channel}.", waveform, index, height=2.4)
        yield _picture(f"Spectrum of {channel}.", spectrum, index, height=3)
    yield from envelope_pictures(inspection)
    for index, channel in channels[:1]:
        modes = meemd(excerpt[0, index, :_MODE_SAMPLES], 6, random_state=0).modes
        if len(modes):
            yield _picture(
                f"MEEMD modes of the start of {channel}.",
                lambda ax, modes: ModesDisplay.from_modes(modes, fs=fs, ax=ax),
                modes,
                height=5,
            )
            yield _picture(
                "Their Hilbert spectrum.",
                lambda ax, modes: HilbertSpectrumDisplay.from_modes(
                    modes, fs=fs, ax=ax
                ),
                modes,
            )


def _drawable(inspection: Inspection) -> list[tuple[int, str]]:
    if inspection.excerpt.shape[-1] < _FEWEST_SAMPLES:
        return []
    channels = enumerate(inspection.channels.items())
    live = [(index, name) for index, (name, figures) in channels if figures["rms"]]
    return live[:MAX_CHANNELS]


def _class_spectra(model: Model, channel: int) -> ARSpectrumDisplay:
    return ARSpectrumDisplay(
        frequencies=np.linspace(0, model.fs / 2, model.spectra.shape[-1]),
        spectra=dict(zip(model.classes, model.spectra[:, channel], strict=True)),
    )


def _picture(
    caption: str, draw: Callable[..., Any], *arguments: Any, height: float = 3.6
) -> Picture:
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
