"""From a folder of labelled recordings to windows, labels and groups."""

import os
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._core.files import one_line
from ..._core.validation import check_integer, check_real
from .._choosing import check_channels
from .._contents import Choice, take_rows
from .._matching import match_channels
from .._quality import check_quality
from .._read import check_units, read_recording
from .._recording import Finding, Recording
from .._windows import clean_runs, cut_windows, rate_ratio
from . import selection
from .grouping import find_groups, name_conditions
from .listing import Skipped, is_notes, list_recordings
from .manifest import Entry

if TYPE_CHECKING:
    from sklearn.utils import Bunch


class UnreadableFilesError(ValueError):
    """Several files cannot be read; `lines` has a heading, then one line for each."""

    def __init__(self, lines: list[str]) -> None:
        super().__init__(lines)
        self.lines = lines

    def __str__(self) -> str:
        return "\n".join(self.lines)


def load_folder(
    path: str | os.PathLike[str],
    *,
    window: int | None = None,
    fs: float | None = None,
    channels: str | int | Sequence[str | int] | None = None,
    unit: str | Sequence[str | None] | None = None,
    label: str | None = None,
    verbose: int = 0,
    **options: Any,
) -> "Bunch":
    """Load labelled recordings as windows of one rate, with groups for splitting.

    Hidden and unrelated files are passed over and listed. A recording that cannot be
    read is an error. Mixed rates are resampled to the lowest, with a warning if the
    rate tells the classes apart. Mixed units of one quantity are converted to the
    commonest; mixed quantities are an error.

    Parameters
    ----------
    path : str or path
        A folder with one subfolder for each class; or a manifest, or a folder that
        holds ``manifest.csv``. A manifest has the columns ``path`` and ``label``, and
        optionally ``unit`` (the machine), ``signal_unit`` (such as g), ``rate`` (Hz)
        and ``speed`` (rpm).
    window : int, optional
        Samples in a window. By default 4,096, halved until each class has 16 windows
        (down to 256) and nine recordings in ten have one (down to 64). While most
        recordings have under three, a class needs 64 (down to 512).
    fs : float, optional
        The rate in hertz of files for which neither they nor the manifest give one.
    channels : str, int or list of them, optional
        The channels to take from every file, as in `read_recording`. By default,
        those that most files have.
    unit : str or list of str, optional
        The unit of the samples in files for which the manifest gives none, as in
        `read_recording`. It overrules the files' own.
    label : str, optional
        The class of the recordings, if they lie in ``path`` itself and not in
        subfolders. Without it such a folder is refused, as it may mix classes.
    verbose : int, default=0
        If true, show a progress bar on standard error.
    **options : dict
        The other options of `read_recording`, such as ``encoding``, for every file.

    Returns
    -------
    Bunch
        data : ndarray of shape (n_windows, n_channels, window)
            In the order of ``files``, then of time.
        target : ndarray of shape (n_windows,)
            The labels, as strings.
        groups : ndarray of shape (n_windows,)
            One integer for each unit or, without one, each recording. Recordings
            that repeat each other share it. A class that was recorded on a single
            unit is grouped by recording.
        recording : ndarray of shape (n_windows,)
            Indices into ``files``.
        speed : ndarray of shape (n_windows,)
            In rpm, from the manifest or the file; NaN if neither states it.
        conditions : ndarray of shape (n_windows,), or None
            Ranges of speed or else units, as text for
            `~sklearn_faultdiag.evaluation.evaluate`; None unless there are several.
        fs, window, channel_names, channel_units, full_scale
            What `cut_windows` needs to treat a new recording alike.
        channels : list or None
            The choice of channels that was given.
        files, units : list
            The path and the machine (or None) of each recording used.
        skipped : list of (str, str)
            The path of each file not used, and the reason.
        findings : list of Finding
            From `check_quality`, and on duplicates, rates, channels, units and labels.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import numpy as np
    >>> from sklearn_faultdiag.io import load_folder
    >>> rng = np.random.default_rng(0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     for label in "healthy", "worn":
    ...         pathlib.Path(folder, label).mkdir()
    ...         np.save(f"{folder}/{label}/run.npy", rng.normal(size=100_000))
    ...     dataset = load_folder(folder, fs=20_000)
    >>> dataset.data.shape, np.unique(dataset.target).tolist()
    ((48, 1, 4096), ['healthy', 'worn'])
    """
    from sklearn.utils import Bunch

    window = None if window is None else check_integer("window", window, 1)
    fs = None if fs is None else check_real("fs", fs)
    chosen = check_channels(channels)
    entries, skipped = list_recordings(Path(path).expanduser(), label)
    options |= {"fs": fs, "channels": chosen, "unit": check_units(unit)}
    entries, recordings = _read_all(entries, skipped, options, verbose)
    if not entries:
        raise ValueError(f"{path} holds only notes, and no recordings.")
    entries, findings = _unify_labels(entries)

    def leave_out(reasons: selection.Reasons, *others: list[Any]) -> None:
        for i, reason in sorted(reasons.items(), reverse=True):
            file = str(entries.pop(i).path)
            skipped.append((file, reason))
            findings.append(Finding("dropped", None, f"Not used: {reason}.", file))
            for other in others:
                del other[i]

    leave_out(selection.too_slow(entries, recordings), recordings)
    names = _common_channels(recordings, chosen)
    for i, recording in enumerate(recordings):
        rows, note = match_channels(recording, names)
        findings += [Finding("channels", None, note, recording.path)] if note else []
        recordings[i] = replace(
            recording,
            data=take_rows(recording.data, rows),
            channel_names=names,
            units=[recording.units[row] for row in rows],
            speed_trace=None,
        )
        findings += check_quality(recordings[i])
    units = selection.common_units(recordings)

    rate = selection.lowest_rate(recordings)
    lengths = [
        np.diff(clean_runs(r.data, r.gaps))[:, 0] / rate_ratio(r.fs, rate)
        for r in recordings
    ]
    window = window or selection.default_window(lengths, [e.label for e in entries])
    leave_out(selection.too_short(entries, lengths, window), recordings)
    findings += selection.report_rates(entries, recordings, rate)
    speeds = [
        e.speed or r.speed or np.nan for e, r in zip(entries, recordings, strict=True)
    ]
    scales = Counter(r.full_scale for r in recordings if r.full_scale)
    full_scale = scales.most_common(1)[0][0] if scales else None

    pieces = []
    while recordings:  # Each is let go as soon as it is resampled.
        cut = cut_windows(
            recordings.pop(0), window, fs=rate, units=units, full_scale=full_scale
        )
        pieces.append(cut.data)
        findings += [finding for finding in cut.findings if finding.kind != "rate"]
    for i, dead in enumerate(selection.dead_windows(entries, pieces)):
        pieces[i] = pieces[i][~dead] if dead.any() else pieces[i]
        if dead.any() and not dead.all():
            message = (
                f"Left out {dead.sum():,} of {len(dead):,} windows, in which a channel "
                "is dead."
            )
            findings.append(Finding("dropped", None, message, str(entries[i].path)))
    emptied = [i for i, piece in enumerate(pieces) if not len(piece)]
    leave_out(dict.fromkeys(emptied, "a channel is dead throughout"), pieces, speeds)

    source = np.repeat(np.arange(len(pieces)), [len(piece) for piece in pieces])
    data = _join(pieces)
    groups, notes = find_groups(entries, data, source)
    conditions = name_conditions(np.array(speeds), entries)
    return Bunch(
        data=data,
        target=np.array([entry.label for entry in entries])[source],
        groups=groups[source],
        recording=source,
        speed=np.array(speeds)[source],
        conditions=conditions and np.array(conditions)[source],
        fs=rate,
        window=window,
        channel_names=names,
        channel_units=units,
        full_scale=full_scale,
        channels=chosen,
        files=[str(entry.path) for entry in entries],
        units=[entry.unit for entry in entries],
        skipped=sorted(skipped),
        findings=findings + notes,
    )


def _read_all(
    entries: list[Entry],
    skipped: Skipped,
    options: dict[str, Any],
    verbose: int,
) -> tuple[list[Entry], list[Recording]]:
    """Read every file, and report all those that fail in one error."""
    from tqdm.auto import tqdm

    kept, recordings, errors = [], [], []
    for entry in tqdm(entries, desc="Reading", unit="file", disable=not verbose):
        recording, problem = None, ""
        listed = {"fs": entry.fs, "unit": entry.signal_units}
        try:
            own = {name: value for name, value in listed.items() if value}
            recording = read_recording(entry.path, **options | own)
        except (ValueError, OSError) as error:
            problem = one_line(error)
        except ImportError:
            if not is_notes(entry.path):
                raise
        is_doubtful = (
            recording is None or recording.data.shape[1] < selection.SHORTEST_WINDOW
        )
        if is_doubtful and is_notes(entry.path):
            skipped.append((str(entry.path), "notes, not a table of samples"))
        elif recording is None:
            errors.append(problem)
        else:
            kept.append(entry)
            recordings.append(recording)
    if len(errors) == 1:
        raise ValueError(errors[0])
    if errors:
        more = [f"... and {len(errors) - 5} more."] if len(errors) > 5 else []
        heading = f"{len(errors)} of {len(entries)} files cannot be read."
        raise UnreadableFilesError([heading, *errors[:5], *more])
    return kept, recordings


def _unify_labels(entries: list[Entry]) -> tuple[list[Entry], list[Finding]]:
    """Give labels and units that differ only in case or spacing one spelling."""
    labels: dict[str, str] = {}
    units: dict[str, str] = {}
    unified, findings = [], []
    for entry in entries:
        label = labels.setdefault(_key(entry.label), one_line(entry.label))
        unit = entry.unit and units.setdefault(_key(entry.unit), one_line(entry.unit))
        unified.append(entry._replace(label=label, unit=unit))
        if label != entry.label:
            message = f"The label {entry.label!r} was read as {label!r}."
            findings.append(Finding("labels", None, message, str(entry.path)))
    return unified, findings


def _key(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def _common_channels(recordings: list[Recording], chosen: Choice) -> list[str]:
    names = Counter(tuple(r.channel_names) for r in recordings).most_common()
    asked = [c for c in chosen or () if isinstance(c, str) and not c.isdigit()]
    # "DE" will find the channel in a new file, where "X097_DE_time" may not.
    if len(names) > 1 and len(asked) == len(names[0][0]):
        return asked
    return list(names[0][0])


def _join(pieces: list[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate, letting each piece go once it is copied."""
    dtype = np.result_type(*{piece.dtype for piece in pieces})
    joined = np.empty((sum(map(len, pieces)), *pieces[0].shape[1:]), dtype)
    stop = len(joined)
    while pieces:
        piece = pieces.pop()
        joined[stop - len(piece) : stop] = piece
        stop -= len(piece)
    return joined
