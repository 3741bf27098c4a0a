"""What every reader is given, and what it returns: channels with their own timing."""

import math
import re
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

from numpy.typing import NDArray

from ._recording import Gaps, no_gaps

# Names or indices of channels; None leaves the choice to the defaults.
Choice = Sequence[str | int] | None
# Returns some rows of a block of channels, as an array of shape (n_rows, n_times).
RowReader = Callable[[list[int]], NDArray[Any]]
# A name with those of the groups or structs around it, outermost first.
Location = tuple[str, ...]


class Bursts(NamedTuple):
    """The two rates that times with long, repeated pauses may stand for."""

    fs: float  # Within a burst, if the pauses are `gaps`.
    mean_fs: float  # If no sample is missing.
    gaps: Gaps


class Timing(NamedTuple):
    """When the samples of one channel were taken."""

    fs: float | None = None
    why_unknown: str = "it states no sampling rate"
    gaps: Gaps = no_gaps()
    # The first sample's time in seconds: after `date`, or else on the file's own axis.
    start: float | None = None
    date: datetime | None = None
    # False if fs comes from times with no stated unit, taken as seconds.
    unit_stated: bool = True
    # True if fs rests on a guess, so that the caller's rate prevails.
    is_tentative: bool = False
    # Why the channel cannot be read at any one rate, if so.
    refusal: str = ""
    # A bound on the relative error of an fs that was measured from times.
    error: float = math.inf
    bursts: Bursts | None = None


@dataclass(slots=True, eq=False)
class Channel:
    """One series of samples in a file. Nothing is unpacked until it is chosen."""

    name: str
    length: int
    # Channels that share a reader are read in one call, each as its `row`.
    read_rows: RowReader
    row: int
    # A function, if finding the timing means unpacking a clock.
    timing: Timing | Callable[[], Timing]
    unit: str | None = None
    # "signal", "speed" (in `unit`, by default rpm), "tacho" or "auxiliary".
    role: str = "signal"
    # The group, sheet or variable, whose name chooses all the channels in it.
    group: str = ""
    location: Location = ()
    unpacked_bytes: int = 0

    def own_timing(self) -> Timing:
        if not isinstance(self.timing, Timing):
            self.timing = self.timing()
        return self.timing

    def samples(self) -> NDArray[Any]:
        return self.read_rows([self.row])[0]


class Contents(NamedTuple):
    """All the channels of a file, and what it says of the recording as a whole."""

    channels: list[Channel]
    ignored: Sequence[str] = ()  # Times, text and whatever else cannot be chosen.
    speed: float | None = None
    start_time: datetime | None = None
    full_scale: float | None = None
    # What its groups are called, if they may be unrelated, so that one must be chosen.
    unrelated_groups: str = ""


class TextOptions(NamedTuple):
    """How a table is written, where the caller has said so."""

    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    header_row: int | None = None


@dataclass(slots=True)
class Source:
    """An open file, and the caller's wishes that bear on reading it."""

    path: Path
    file: BinaryIO
    size: int
    choice: Choice
    text: TextOptions
    resources: list[AbstractContextManager[Any]]

    def keep_open(self, resource: Any) -> Any:
        """Have a library's handle closed only when the chosen channels are read."""
        self.resources.append(resource)
        return resource


class Format(NamedTuple):
    """A file format: how to recognise it, and its reader."""

    name: str
    suffixes: tuple[str, ...]
    read: Callable[[Source], Contents]
    # Matches the first bytes of such a file and of no other kind.
    signature: re.Pattern[bytes] | None = None


def take_rows(matrix: NDArray[Any], rows: list[int]) -> NDArray[Any]:
    """Return rows of a matrix: as a view, if they are evenly spaced."""
    if len(rows) == 1:
        return matrix[rows[0] : rows[0] + 1]
    step = rows[1] - rows[0]
    if rows == list(range(rows[0], rows[0] + step * len(rows), step)):
        return matrix[rows[0] :: step][: len(rows)]
    return matrix[rows]


def rows_of(matrix: NDArray[Any]) -> RowReader:
    """Serve the rows of an array of shape (n_channels, n_times)."""
    return lambda rows: take_rows(matrix, rows)


def numbered_channels(matrix: NDArray[Any], timing: Timing) -> list[Channel]:
    """Make a channel of each row of a matrix, as in a sound file."""
    n_channels, length = matrix.shape
    read_rows = rows_of(matrix)
    return [Channel(str(i), length, read_rows, i, timing) for i in range(n_channels)]
