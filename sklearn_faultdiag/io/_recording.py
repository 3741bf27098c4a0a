"""What the readers return."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Gaps = NDArray[np.int64]


def no_gaps() -> Gaps:
    return np.empty((0, 2), np.int64)


@dataclass(frozen=True, eq=False)
class Recording:
    """The samples of one file, and what the file says about them.

    Attributes
    ----------
    data : ndarray of shape (n_channels, n_times)
        In the file's own dtype; float64 for text, or float32 where that holds a large
        table exactly. A missing value is NaN.
    fs : float
        Sampling rate in hertz.
    channel_names : list of str
        One for each row of ``data``. Channels that have no name are numbered.
    speed : float or None
        Shaft speed in rpm: the median of ``speed_trace`` while the shaft turns, or else
        the one that the file states.
    gaps : ndarray of shape (n_gaps, 2)
        For each jump in time, or in a counter, the index of the sample after it
        and the number of samples missing, which is negative if time goes back.
    full_scale : float or None
        The value that stands for full scale in a sound file, such as 32768.
    ignored : list of str
        Columns and variables that are not channels, or were not chosen.
    path : str
        The file.
    channels_chosen : bool
        Whether the caller chose the channels, and so their order.
    units : list of str or None
        The unit of each channel, or None where it is not known. A recognised unit has
        its usual symbol, such as ``"m/s2"``; another is as the file spells it.
    start_time : datetime or None
        When the recording began, in local time and without a time zone.
    start_time_source : {"file", "name", "modified"} or None
        Whether that is stated in the file, is a date in its name, or is only when it
        was last modified.
    speed_trace : ndarray of shape (n_times,), or None
        Shaft speed in rpm at each sample, from a channel in rpm or from tacho pulses.
    """

    data: NDArray[Any]
    fs: float
    channel_names: list[str]
    speed: float | None = None
    gaps: Gaps = field(default_factory=no_gaps)
    full_scale: float | None = None
    ignored: list[str] = field(default_factory=list)
    path: str = "<memory>"
    channels_chosen: bool = False
    units: list[str | None] = field(default_factory=list)
    start_time: datetime | None = None
    start_time_source: str | None = None
    speed_trace: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        shape: tuple[int, ...] = getattr(self.data, "shape", ())
        if len(shape) != 2 or shape[0] != len(self.channel_names):
            raise ValueError(
                f"data must be an array of shape ({len(self.channel_names)}, n_times), "
                f"a row for each channel name; got {shape or type(self.data).__name__}."
            )
        if not any(self.units):
            object.__setattr__(self, "units", [None] * shape[0])
        if isinstance(self.units, str) or len(self.units) != shape[0]:
            raise ValueError(
                f"units must be a list with a unit or None for each of the {shape[0]} "
                f"channel(s); got {self.units!r}."
            )
        if self.speed_trace is not None:
            if np.shape(self.speed_trace) != shape[1:]:
                raise ValueError(
                    f"speed_trace must have shape {shape[1:]}, a speed for each "
                    f"sample; got {np.shape(self.speed_trace)}."
                )
            object.__setattr__(self, "speed_trace", np.asarray(self.speed_trace))
            if self.speed is None:
                object.__setattr__(self, "speed", typical_speed(self.speed_trace))


def typical_speed(rpm: NDArray[Any]) -> float | None:
    """Return the median of some speeds, while the shaft turns."""
    sample = rpm[:: 1 + len(rpm) // 10_000]
    sample = sample[np.isfinite(sample) & (sample > 0)]
    return float(np.median(sample)) if len(sample) else None


class Finding(NamedTuple):
    """Something about the data that its user should know.

    Attributes
    ----------
    kind : str
        ``"clipping"``, ``"dead"``, ``"gap"``, ``"non-finite"``, ``"duplicate"``,
        ``"rate"``, ``"channels"``, ``"unit"``, ``"labels"``, ``"groups"`` or
        ``"dropped"``.
    channel : str or None
        The channel, if it concerns only one.
    message : str
        One or two sentences, which name the channel but not the file.
    path : str or None
        The file, if it concerns only one.
    """

    kind: str
    channel: str | None
    message: str
    path: str | None = None
