"""What can be said of a recording without a trained model."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.validation import check_real
from .._features.envelope import EnvelopeFeatures
from ..io import Finding, Recording, check_quality, cut_windows
from ..io._windows import clean_runs
from ..signal._moments import even_moments, kurtosis

# Shaft turns in a window, wanted and least, to resolve a bearing's defect lines.
_TURNS, _MIN_TURNS = 64, 10
_WINDOW_WITHOUT_SPEED = 2**14
_MAX_EXCERPT_WINDOWS, _MAX_EXCERPT_SAMPLES = 16, 2**22


@dataclass(frozen=True, eq=False)
class Inspection:
    """What `inspect_recording` found. Print it for a summary.

    Attributes
    ----------
    file : str
        The recording's path.
    fs, n_times : float, int
        Its sampling rate in hertz, and its samples per channel.
    ignored : list of str
        Columns and variables that were not read as channels.
    findings : list of Finding
        Faults of the measurement.
    channels : dict
        For each channel, the ``rms``, ``peak`` and ``kurtosis`` about its mean.
    rpm : float or None
        The shaft speed that was given, or else the one the file states.
    fault_orders : dict of str to float
        The defects looked for.
    defect_scores : dict
        For each channel, the score of each defect in decibels: see `EnvelopeFeatures`.
    excerpt : ndarray of shape (n_windows, n_channels, n_times)
        Up to 16 evenly spread windows, on which the scores and pictures rest.
    """

    file: str
    fs: float
    n_times: int
    ignored: list[str]
    findings: list[Finding]
    channels: dict[str, dict[str, float]]
    rpm: float | None
    fault_orders: dict[str, float]
    defect_scores: dict[str, dict[str, float]]
    excerpt: NDArray[Any] = field(repr=False)

    @property
    def defect_lines(self) -> list[dict[str, Any]]:
        """The lines that stand out: channel, defect, frequency, score and strength."""
        lines, shaft = [], (self.rpm or 0) / 60
        for channel, scores in self.defect_scores.items():
            ranked = sorted(scores.items(), key=lambda item: -item[1])
            for rank, (defect, score) in enumerate(ranked):
                is_strong = score > EnvelopeFeatures.STRONG
                # A severe defect lifts the others' scores, so those must be strong too.
                if is_strong or (rank == 0 and score > EnvelopeFeatures.STANDS_OUT):
                    line = {
                        "channel": channel,
                        "defect": defect,
                        "frequency": self.fault_orders[defect] * shaft,
                        "score": score,
                        "strength": "strong" if is_strong else "possible",
                    }
                    lines.append(line)
        return lines

    def describe_lines(self) -> list[str]:
        """Say in words which defect lines stand out; nothing if none were sought."""
        if self.fault_orders and not self.defect_lines:
            return [f"No defect line stands out at {self.rpm:g} rpm."]
        words = (
            "{defect} lines stand out at {frequency:.1f} Hz in {channel}: "
            "{score:.0f} dB, {strength}."
        )
        return [words.format(**line) for line in self.defect_lines]

    def __str__(self) -> str:
        speed = f", {self.rpm:g} rpm" if self.rpm else ""
        lines = [
            f"{self.n_times:,} samples at {self.fs:g} Hz "
            f"({self.n_times / self.fs:.4g} s){speed}"
        ]
        lines += [
            f"Channel {index}, {name}: RMS {figures['rms']:.4g}, peak "
            f"{figures['peak']:.4g}, kurtosis {figures['kurtosis']:.2f}"
            for index, (name, figures) in enumerate(self.channels.items())
        ]
        if self.ignored:
            lines.append(f"Not read as channels: {', '.join(self.ignored)}")
        lines += [f.message for f in self.findings] or ["No fault in the measurement."]
        return "\n  ".join([self.file, *lines, *self.describe_lines()])


def inspect_recording(
    recording: Recording,
    *,
    rpm: float | None = None,
    fault_orders: Mapping[str, float] | None = None,
) -> Inspection:
    """Check a recording's quality, measure its channels and look for defect lines.

    Parameters
    ----------
    recording : Recording
        From `~sklearn_faultdiag.io.read_recording`.
    rpm : float, optional
        The shaft speed, right within about 1%. By default the one the file states.
    fault_orders : dict of str to float, optional
        Each defect's impacts per turn, as from
        `~sklearn_faultdiag.signal.defect_orders`.

    Returns
    -------
    Inspection

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_bearing
    >>> made = make_bearing(1, n_windows=1, window=24_000)
    >>> recording = Recording(made.data[made.target == "outer"], made.fs, ["housing"])
    >>> rpm = 60 * made.shaft_frequency[0]
    >>> found = inspect_recording(recording, rpm=rpm, fault_orders=made.fault_orders)
    >>> [line["defect"] for line in found.defect_lines]
    ['outer']
    """
    rpm = recording.speed if rpm is None else check_real("rpm", rpm)
    if fault_orders and not rpm:
        raise ValueError(
            f"{recording.path} states no shaft speed, and defect lines need one. "
            "Give it with rpm= (--rpm)."
        )
    findings = check_quality(recording)
    wanted = _WINDOW_WITHOUT_SPEED
    if fault_orders and rpm:
        wanted = math.ceil(_TURNS * 60 / rpm * recording.fs)
    excerpt = _excerpt(recording, wanted)
    scores = {}
    if fault_orders and rpm:
        turns = excerpt.shape[-1] / recording.fs * rpm / 60
        if turns < _MIN_TURNS:
            raise ValueError(
                f"{recording.path} holds {turns:.2g} unbroken turns at {rpm:g} rpm; "
                f"defect lines need {_MIN_TURNS} or more. Record for longer, and "
                "give the speed per minute."
            )
        scores = _defect_scores(recording, excerpt, rpm, fault_orders)
    names = recording.channel_names
    return Inspection(
        file=recording.path,
        fs=recording.fs,
        n_times=recording.data.shape[1],
        ignored=recording.ignored,
        findings=findings,
        channels={
            n: _channel_statistics(x)
            for n, x in zip(names, recording.data, strict=True)
        },
        rpm=rpm,
        fault_orders=dict(fault_orders or {}),
        defect_scores=scores,
        excerpt=excerpt,
    )


def _excerpt(recording: Recording, window: int) -> NDArray[Any]:
    longest = int(np.diff(clean_runs(recording.data, recording.gaps)).max(initial=0))
    if longest == 0:
        return np.zeros((0, len(recording.data), 0))
    window = min(window, longest)
    most = max(1, _MAX_EXCERPT_SAMPLES // (window * len(recording.data)))
    most = min(most, _MAX_EXCERPT_WINDOWS)
    return cut_windows(recording, window, max_windows=most).data.copy()


def _channel_statistics(samples: NDArray[Any]) -> dict[str, float]:
    """Measure the finite samples, in blocks so that a long channel is not copied."""

    def blocks() -> Any:
        for start in range(0, len(samples), 2**16):
            block = samples[start : start + 2**16].astype(np.float64)
            yield block if np.isfinite(block.sum()) else block[np.isfinite(block)]

    count, total = np.sum([(len(block), block.sum()) for block in blocks()], axis=0)
    moments, peak = np.zeros(2), 0.0
    for block in filter(len, blocks()):
        block -= total / count
        moments += np.multiply(even_moments(block), len(block) / count)
        peak = max(peak, block.max(), -block.min())
    return {
        "rms": math.sqrt(moments[0]),
        "peak": float(peak),
        "kurtosis": float(kurtosis(*moments)),
    }


def _defect_scores(
    recording: Recording, excerpt: NDArray[Any], rpm: float, orders: Mapping[str, float]
) -> dict[str, dict[str, float]]:
    extractor = EnvelopeFeatures(recording.fs, rpm / 60, orders).fit(excerpt[:, 0])
    columns = list(extractor.get_feature_names_out())
    scores = {}
    for index, channel in enumerate(recording.channel_names):
        levels = np.median(np.asarray(extractor.transform(excerpt[:, index])), axis=0)
        scores[channel] = {
            n: float(levels[columns.index(f"{n}_score")]) for n in orders
        }
    return scores
