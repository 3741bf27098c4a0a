"""A trained diagnoser, with all it needs to judge a new file."""

import contextlib
import functools
import os
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from .._core.sampling import spread
from .._core.validation import FloatArray
from .._diagnosis import Diagnoser
from .._diagnosis.class_names import check_class_names
from .._diagnosis.verdict import UNKNOWN
from .._storage import archive
from ..io import (
    Finding,
    RateTooLowError,
    Recording,
    check_quality,
    cut_windows,
    read_recording,
)
from ..io._choosing import find_name
from ..io._words import is_unnamed
from ..signal._ar.typical import typical_ar_spectrum

# A verdict is a vote and a median, which more samples than this would not change.
_MAX_JUDGED_SAMPLES = 2**26
_MAX_EVIDENCE_WINDOWS = 64
# A report draws this many files; each takes some tenths of a second and 200 kB.
MAX_DRAWN_FILES = 50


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
        The novelty over its threshold: above 1 is unknown.
    n_windows : int
        The windows judged. If 0, the three above are None.
    times, sample : ndarray or None
        The starts in seconds of up to 64 evenly spread windows, and those windows, of
        shape (n_windows, n_channels, window), for pictures.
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

    def explain(self) -> str:
        """Say in one sentence what the verdict rests on."""
        return self.reason or (
            f"{self.agreement:.0%} of {self.n_windows:,} windows agree; novelty is "
            f"{self.novelty:.2f} times its limit."
        )

    def __str__(self) -> str:
        notes = [self.explain(), *(finding.message for finding in self.findings)]
        return "\n  ".join([f"{self.file}: {self.verdict}", *notes])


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
    """

    diagnoser: Diagnoser
    fs: float
    window: int
    channel_names: list[str]
    channels: list[str | int] | None
    full_scale: float | None
    spectra: FloatArray = field(repr=False)
    channel_units: list[str | None] | None = None

    @property
    def classes(self) -> list[str]:
        """The labels that a verdict may be, besides "unknown"."""
        return self.diagnoser.classes_.tolist()

    @classmethod
    def train(cls, dataset: Any, estimator: Any = None) -> Self:
        """Fit a model to labelled recordings.

        Parameters
        ----------
        dataset : Bunch
            From `~sklearn_faultdiag.io.load_folder`.
        estimator : classifier of raw windows, optional
            By default `~sklearn_faultdiag.pipelines.make_diagnoser`. It is cloned, and
            any other is wrapped in a `Diagnoser`.

        Returns
        -------
        Model
        """
        check_classes(dataset.target)
        if estimator is None:
            from ..pipelines import make_diagnoser

            estimator = make_diagnoser()
        if not isinstance(estimator, Diagnoser):
            estimator = Diagnoser(estimator)
        X, y = dataset.data, dataset.target
        diagnoser = clone(estimator).fit(X, y, groups=dataset.groups)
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
            return Diagnosis(recording.path, UNKNOWN, str(error), findings)
        (found,) = self.diagnoser.diagnose(windows.data)
        shown = spread(len(windows.data), _MAX_EVIDENCE_WINDOWS)
        return Diagnosis(
            file=recording.path,
            verdict=found.verdict,
            reason=_reason(found),
            findings=findings + windows.findings,
            nearest=found.nearest,
            agreement=found.agreement,
            novelty=found.novelty,
            n_windows=found.n_windows,
            times=windows.times[shown],
            sample=windows.data[shown],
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


def check_classes(labels: NDArray[Any]) -> None:
    """Refuse labels that no model could be trained on, or told from a verdict."""
    classes = np.unique(labels).tolist()
    if len(classes) < 2:
        raise ValueError(
            f"Training needs at least two classes, one folder each; found {classes}."
        )
    check_class_names(classes)


def _reason(found: Any) -> str | None:
    if found.reason is None:
        return None
    cause = f"Its {found.reason} is unlike any trained on"
    if found.reason == "level":
        way = "louder" if found.level_change > 0 else "quieter"
        cause = f"It is {abs(found.level_change):.0f} dB {way} than those it resembles"
    return f"{cause}; novelty is {found.novelty:.2f} times its limit."
