"""The verdict on one file, in words."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.validation import FloatArray
from .._diagnosis import Verdict
from ..io import Finding

_INDICATORS_IN_WORDS = {
    "lines": "its spectrum has a new or much higher peak",
    "new_power": "much of its power is in new or higher spectral peaks",
    "modulation": "its envelope spectrum has a new or much higher peak",
    "impacts": "it has more impacts",
    "peaks": "its spectral peaks have changed in height",
}


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """The verdict of `Model.diagnose` on one recording. Print it for a summary.

    Attributes
    ----------
    file : str
        The recording's path.
    verdict : str
        A trained class, or ``"unknown"``.
    reason : str or None
        Why it is unknown, in words.
    findings : list of Finding
        Faults of the measurement, and what was resampled or left out.
    nearest, agreement : str, float or None
        The class that most windows were given, and their share.
    novelty : float or None
        The distance from that class's training recordings: above 1 is unknown.
    n_windows : int
        The windows judged. If 0, the three above are None.
    times, sample : ndarray or None
        The starts in seconds of up to 64 evenly spread windows, and those windows, of
        shape (n_windows, n_channels, window), for pictures.
    likeliest : list of str
        ``nearest``, then any other class that the evidence leaves open.
    channels : list of str
        Of several channels, those that depart from the healthy class or, if there is
        none, from ``nearest``.
    span : tuple of float or None
        If only a part of the recording departs, its start and end in seconds.
    start_time : datetime or None
        When the recording began.
    start_time_source : {"file", "name", "modified"} or None
        Where that time comes from, as in `~sklearn_faultdiag.io.Recording`.
    """

    file: str
    verdict: str
    reason: str | None
    findings: list[Finding]
    nearest: str | None = None
    agreement: float | None = None
    novelty: float | None = None
    n_windows: int = 0
    times: FloatArray | None = field(default=None, repr=False)
    sample: NDArray[Any] | None = field(default=None, repr=False)
    likeliest: list[str] = field(default_factory=list)
    channels: list[str] = field(default_factory=list)
    span: tuple[float, float] | None = None
    start_time: datetime | None = None
    start_time_source: str | None = None

    def explain(self) -> str:
        """Say what the verdict rests on, and where and when the recording departs."""
        text = self.reason or (
            f"It resembles the '{self.nearest}' training recordings "
            f"({_distance(self.novelty)})."
        )
        if not self.reason and self.agreement is not None and self.agreement < 1:
            n_others = round((1 - self.agreement) * self.n_windows)
            text += (
                f" Of its {self.n_windows:,} windows, {n_others:,} "
                f"look{'s' * (n_others == 1)} like another class."
            )
        places = []
        if self.channels:
            noun = "channels" if len(self.channels) > 1 else "channel"
            places.append(f"on {noun} {', '.join(self.channels)}")
        if self.span:
            places.append("from {:.2f} s to {:.2f} s".format(*self.span))
        return f"{text} The change is {', '.join(places)}." if places else text

    def __str__(self) -> str:
        notes = [self.explain(), *(finding.message for finding in self.findings)]
        return "\n  ".join([f"{self.file}: {self.verdict}", *notes])


def describe_reason(found: Verdict) -> str | None:
    """Say in words why a verdict is unknown."""
    names = [f"'{name}'" for name in found.likeliest]
    if found.reason is None:
        return None
    if found.reason == "split":
        return (
            f"The evidence is split: {found.agreement:.0%} of its windows look like "
            f"{names[0]}, and others like {' or '.join(names[1:])}."
        )
    if found.reason == "confusable":
        return (
            f"It looks like {names[0]}, but in testing the model often confused that "
            f"class with {' or '.join(names[1:])}."
        )
    if found.reason == "spectrum":
        symptom = _INDICATORS_IN_WORDS.get(
            found.indicator or "", "its spectrum has a different shape"
        )
    elif found.indicator == "balance":
        symptom = "the ratio between its channels' levels has changed"
    else:
        way = "louder" if found.level_change > 0 else "quieter"
        symptom = f"it is {abs(found.level_change):.0f} dB {way}"
    others = f" Part of it looks like {' or '.join(names[1:])}." if names[1:] else ""
    return (
        f"It differs from the nearest class, {names[0]}: {symptom} "
        f"({_distance(found.novelty)}).{others}"
    )


def describe_missed_faults(evaluation: Any, healthy: list[str]) -> str:
    """Say how many held-out windows of faults were labelled healthy, if any were."""
    is_healthy = np.isin(evaluation.classes, healthy)
    faults = evaluation.confusion_matrix[~is_healthy]
    missed = faults[:, is_healthy].sum(axis=1)
    if not missed.any():
        return ""
    return (
        f"{missed.sum() / faults.sum():.1%} of the windows of faults ({missed.sum():,} "
        f"of {faults.sum():,}) were labelled healthy, most often those of "
        f"'{evaluation.classes[~is_healthy][missed.argmax()]}'."
    )


def _distance(novelty: float | None) -> str:
    return f"distance {novelty:.2f}; unknown above 1"
