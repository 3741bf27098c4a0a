"""The verdict on one file, in words."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from numpy.typing import NDArray

from .._core.validation import FloatArray
from .._diagnosis import Verdict
from ..io import Finding

_INDICATORS_IN_WORDS = {
    "lines": "a spectral line is new or much higher",
    "new_power": "much of its power is in new or higher lines",
    "modulation": "its envelope has a new or much higher line",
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

    def explain(self) -> str:
        """Say what the verdict rests on, and where and when the recording departs."""
        text = self.reason or (
            f"{self.agreement:.0%} of {self.n_windows:,} windows agree, and it "
            f"resembles the training recordings ({_distance(self.novelty)})."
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
            f"The evidence is split between {' and '.join(names)}: "
            f"{found.agreement:.0%} of its windows look like the first."
        )
    if found.reason == "confusable":
        return (
            f"It looks like {names[0]}, but on held-out training recordings the model "
            f"did not tell that from {' or '.join(names[1:])}."
        )
    if found.reason == "spectrum":
        symptom = _INDICATORS_IN_WORDS.get(
            found.indicator or "", "its spectrum has another shape"
        )
    elif found.indicator == "balance":
        symptom = "the balance between its channels has changed"
    else:
        way = "louder" if found.level_change > 0 else "quieter"
        symptom = f"it is {abs(found.level_change):.0f} dB {way}"
    others = f" Part of it looks like {' or '.join(names[1:])}." if names[1:] else ""
    return (
        f"It is unlike the {names[0]} recordings, which are the nearest: {symptom} "
        f"({_distance(found.novelty)}).{others}"
    )


def _distance(novelty: float | None) -> str:
    return f"distance {novelty:.2f}; unknown above 1"
