"""A trained diagnoser, with all it needs to judge a new file."""

import contextlib
import functools
import os
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from .._core.sampling import spread
from .._core.validation import FloatArray
from .._diagnosis import Diagnoser
from .._diagnosis.verdict import UNKNOWN
from .._storage import archive
from ..io import (
    RateTooLowError,
    Recording,
    check_quality,
    cut_windows,
    read_recording,
)
from ..io._choosing import find_name
from ..io._words import is_unnamed
from ..signal._ar.typical import typical_ar_spectrum
from ..signal._units import conversion_factor
from ._diagnosis import Diagnosis, describe_reason

# Past this, evenly spread stretches are judged, so that memory stays bounded.
_MAX_JUDGED_SAMPLES = 2**26
_MAX_EVIDENCE_WINDOWS = 64
# A report draws this many files; each takes some tenths of a second and 200 kB.
MAX_DRAWN_FILES = 50
# A file in the second unit that is taken to be in the first seems over 19 dB quieter.
_LARGER_UNITS = {"m/s2": "g", "mm/s": "in/s", "um": "mil"}


@dataclass(frozen=True, eq=False)
class Model:
    """A fitted `Diagnoser`, with the rate, window, channels and units of its data.

    Make one with `train` or `load`.

    Attributes
    ----------
    diagnoser : Diagnoser
        It takes windows of shape (n_windows, n_channels, window).
    fs : float
        The sampling rate in hertz.
    window : int
        Samples in a window.
    channel_names : list of str
        The channels, in order.
    channels : list or None
        The choice of channels that was given for training, if any.
    full_scale : float or None
        The full scale of the WAV files trained on.
    spectra : ndarray of shape (n_classes, n_channels, 3, n_frequencies)
        Percentiles of each class's AR spectrum, which reports draw as evidence.
    channel_units : list of str or None
        The unit of each channel, or None where it was not known.
    trained : str or None
        When it was trained, in ISO 8601; None for a file of format 1.
    """

    diagnoser: Diagnoser
    fs: float
    window: int
    channel_names: list[str]
    channels: list[str | int] | None
    full_scale: float | None
    spectra: FloatArray = field(repr=False)
    channel_units: list[str | None] | None = None
    trained: str | None = None

    @property
    def classes(self) -> list[str]:
        """The labels that a verdict may be, besides "unknown"."""
        return self.diagnoser.classes_.tolist()

    @property
    def healthy_classes(self) -> list[str]:
        """The labels that mean healthy; there may be none."""
        return list(self.diagnoser.healthy_classes_)

    @classmethod
    def train(cls, dataset: Any, estimator: Any = None, *, healthy: Any = None) -> Self:
        """Fit a model to labelled recordings. One class, the healthy one, is enough.

        Parameters
        ----------
        dataset : Bunch
            From `~sklearn_faultdiag.io.load_folder`.
        estimator : classifier of raw windows, optional
            By default `~sklearn_faultdiag.pipelines.make_diagnoser`. It is cloned, and
            any other is wrapped in a `Diagnoser`.
        healthy : str, optional
            The healthy class, if it has none of the names that `Diagnoser` recognises.

        Returns
        -------
        Model
        """
        if estimator is None:
            from ..pipelines import make_diagnoser

            estimator = make_diagnoser()
        if not isinstance(estimator, Diagnoser):
            estimator = Diagnoser(estimator)
        X, y = dataset.data, dataset.target
        diagnoser = clone(estimator)
        if healthy is not None:
            diagnoser.set_params(healthy=healthy)
        diagnoser.fit(X, y, groups=dataset.groups)
        spectra = [
            typical_ar_spectrum(X, np.flatnonzero(y == label), dataset.fs)
            for label in diagnoser.classes_
        ]
        return cls(
            diagnoser,
            float(dataset.fs),
            X.shape[-1],
            list(dataset.channel_names),
            dataset.channels,
            dataset.full_scale,
            np.array(spectra),
            getattr(dataset, "channel_units", None),
            datetime.now(UTC).isoformat(timespec="seconds"),
        )

    def read(
        self,
        path: str | os.PathLike[str],
        *,
        channels: Any = None,
        **options: Any,
    ) -> Recording:
        """Read a file, by default choosing its channels as they were for training.

        Parameters
        ----------
        path, channels
            As for `~sklearn_faultdiag.io.read_recording`.
        **options
            Its other options, such as ``fs`` and ``unit``.

        Returns
        -------
        Recording
        """
        read = functools.partial(read_recording, path, **options)
        if channels is not None:
            return read(channels=channels)
        if self.channels is not None:
            # Names come first: an index may mean another channel in this file.
            for choice in self.channel_names, self.channels:
                with contextlib.suppress(ValueError):
                    return read(channels=choice)
        can_choose = not any(map(is_unnamed, self.channel_names))
        try:
            recording = read()
        except ValueError:
            # A file of several variables needs a choice, which the names can make.
            if can_choose:
                with contextlib.suppress(ValueError):
                    return read(channels=self.channel_names)
            raise
        # A channel is passed over by default if this file also has a faster one.
        if can_choose and any(
            find_name(name, recording.ignored)
            and not find_name(name, recording.channel_names)
            for name in self.channel_names
        ):
            with contextlib.suppress(ValueError):
                return read(channels=self.channel_names)
        return recording

    def diagnose(self, recording: Recording) -> Diagnosis:
        """Give one verdict on a recording, converted to the model's rate and units.

        Parameters
        ----------
        recording : Recording
            From `~sklearn_faultdiag.io.read_recording`. One that was sampled more
            slowly than the model lacks what the model looks at, and is unknown.

        Returns
        -------
        Diagnosis

        Raises
        ------
        ValueError
            If it lacks a channel or a whole window, or measures another quantity.
        """
        if not isinstance(recording, Recording):
            raise TypeError(
                f"recording must be a Recording; got {type(recording).__name__}. For a "
                "file, call model.diagnose(model.read(path))."
            )
        findings = check_quality(recording)
        window_size = self.window * len(self.channel_names)
        try:
            windows = cut_windows(
                recording,
                self.window,
                fs=self.fs,
                channel_names=self.channel_names,
                units=self.channel_units,
                full_scale=self.full_scale,
                max_windows=max(1, _MAX_JUDGED_SAMPLES // window_size),
            )
        except RateTooLowError as error:
            return Diagnosis(
                recording.path,
                UNKNOWN,
                str(error),
                findings,
                start_time=recording.start_time,
                start_time_source=recording.start_time_source,
            )
        (found,) = self.diagnoser.diagnose(windows.data)
        reason = describe_reason(found)
        if found.verdict in self.healthy_classes and not any(recording.units):
            reason = self._doubt_unit(windows.data)
        shown = spread(len(windows.data), _MAX_EVIDENCE_WINDOWS)
        span, names = None, self.channel_names
        if found.span is not None:
            first, last = windows.times[[found.span[0], found.span[1] - 1]].tolist()
            span = first, last + self.window / self.fs
        return Diagnosis(
            file=recording.path,
            verdict=UNKNOWN if reason else found.verdict,
            reason=reason,
            findings=findings + windows.findings,
            nearest=found.nearest,
            agreement=found.agreement,
            novelty=found.novelty,
            n_windows=found.n_windows,
            times=windows.times[shown],
            sample=windows.data[shown],
            likeliest=list(found.likeliest),
            channels=[names[k] for k in found.channels] if len(names) > 1 else [],
            span=span,
            start_time=recording.start_time,
            start_time_source=recording.start_time_source,
        )

    def _doubt_unit(self, windows: FloatArray) -> str | None:
        """Say so if healthy windows of no stated unit are a fault in another unit."""
        units = [unit or "" for unit in self.channel_units or ()]
        if not (unit := next((u for u in units if u in _LARGER_UNITS), None)):
            return None
        larger = _LARGER_UNITS[unit]
        gains = [[conversion_factor(larger, unit) if u == unit else 1] for u in units]
        (other,) = self.diagnoser.diagnose(windows * np.array(gains, np.float32))
        if other.verdict in (UNKNOWN, *self.healthy_classes):
            return None
        return (
            f"The file states no unit. It is healthy if its samples are in {unit}, but "
            f"'{other.verdict}' if they are in {larger}. Say which with unit= (--unit)."
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model to a file, whole or not at all.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists.
        """
        archive.save(path, {f.name: getattr(self, f.name) for f in fields(self)})

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model that `save` wrote. No code from the file is run.

        Parameters
        ----------
        path : str or path
            The file.

        Returns
        -------
        Model

        Raises
        ------
        ValueError
            If the file is cut short, is something else, or comes from a newer version.
        """
        return archive.load(path, cls)
