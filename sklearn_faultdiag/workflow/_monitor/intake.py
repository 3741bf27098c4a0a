"""Adding the new files of a folder to its history."""

import contextlib
import itertools
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from ...io import read_recording
from . import inbox
from .history import History, Period, Setup, pack, period_at
from .inbox import Failure, File, Snapshot

# The setup is that of the middle one in length of this many recordings.
_N_PROBED = 5
# A run that is killed has to do this much of its work again.
_COMMIT_SECONDS = 1.0
_BATCH_BYTES, _MAX_BATCH = 2**21, 8


class Watch(NamedTuple):
    """What to watch, and how.

    Attributes
    ----------
    folder : Path
    options : dict
        Keywords for `read_recording`.
    rpm, fault_orders
        As for `inspect_recording`.
    excluded : collection of str
        Resolved paths under the folder that are not its recordings.
    progress : callable
        Takes a list, a title and a unit, and gives what to iterate over.
    """

    folder: Path
    options: dict[str, Any]
    rpm: float | None = None
    fault_orders: dict[str, float] | None = None
    excluded: Collection[str] = ()
    progress: Callable[[Any, str, str], Iterable[Any]] = lambda items, *_: items


def as_last_time(history: History, watch: Watch) -> Watch:
    """Take the reading options, and the bearing, from the last run if none is given."""
    if all(value is None for value in watch.options.values()):
        watch = watch._replace(options=history.setting("options") or watch.options)
    if not watch.fault_orders and (sought := history.setting("defects")):
        watch = watch._replace(rpm=watch.rpm or sought[0], fault_orders=sought[1])
    return watch


def take_in(history: History, watch: Watch) -> tuple[int, list[str]]:
    """Measure the new files. Give their number, and the names of other files."""
    folders = [period.baseline.get("folder") for period in history.periods()]
    excluded = {*watch.excluded, *filter(None, folders)}
    files = inbox.new_files(history, watch.folder, excluded)
    forgotten = [_settle_setup(history, p, files, watch) for p in history.periods()]
    if any(forgotten):
        files = inbox.new_files(history, watch.folder, excluded)

    n_measured, others, last_commit = 0, [], time.monotonic()
    history.execute("DELETE FROM failures")
    for file, result in measure_files(files, history.periods(), watch):
        if isinstance(result, Snapshot):
            _store(history, file, result, watch.folder)
            n_measured += 1
        elif result:
            position = inbox.position_of(result.time, file.name)
            error = result.error.encode(errors="backslashreplace").decode()
            history.put(
                "failures",
                file=file.name,
                position=position,
                time=result.time,
                error=error,
            )
        else:
            history.put("files", name=file.name, stamp=file.stamp)
            others.append(file.name)
        if time.monotonic() > last_commit + _COMMIT_SECONDS:
            history.commit()
            last_commit = time.monotonic()
    if n_measured:  # Options that read nothing are not worth remembering.
        history.put("settings", name="options", value=watch.options)
        history.put("settings", name="arrival", value=datetime.now().isoformat())
    history.commit()
    return n_measured, others


def measure_files(
    files: list[File], periods: list[Period], watch: Watch
) -> Iterator[tuple[File, Snapshot | Failure | None]]:
    """Measure files on every core, and yield them in order."""
    # glibc keeps freed memory up to twice the largest block yet freed. Without this,
    # each file's arrays are paged in afresh, which takes a third of the time.
    np.empty(2**24, np.uint8)
    # Small files go several to a task, or the threads would wait on each other.
    largest = max((int(file.stamp.split()[0]) for file in files), default=0)
    size = min(1 + _BATCH_BYTES // (largest + 1), _MAX_BATCH)
    batches = [files[k : k + size] for k in range(0, len(files), size)]
    pool = Parallel(-1 if batches[1:] else 1, prefer="threads", return_as="generator")
    measure = delayed(inbox.measure_batch)
    results = itertools.chain.from_iterable(
        pool(measure(batch, periods, watch.options, watch.rpm) for batch in batches)
    )
    return zip(watch.progress(files, "Reading", "file"), results, strict=True)


def _store(history: History, file: File, snapshot: Snapshot, folder: Path) -> None:
    position = inbox.position_of(snapshot.time, file.name)
    # The same samples as before mean that the file was touched, completed or moved.
    # Others under an old name are a new recording: some loggers overwrite one file.
    earlier = history.rows(
        "SELECT position, file, time FROM snapshots WHERE checksum = ? AND position IN "
        "(SELECT position FROM files WHERE name = ? UNION "
        " SELECT position FROM snapshots WHERE position BETWEEN ? AND ?)",
        *(snapshot.checksum, file.name, snapshot.time, f"{position.split()[0]}~"),
    )
    for row in list(earlier):
        if row["file"] == file.name:
            position, snapshot = row["position"], snapshot._replace(time=row["time"])
        elif row["time"] == snapshot.time and not (folder / row["file"]).exists():
            history.forget(row["position"], f"{row['position']}\x01")
            history.execute("DELETE FROM files WHERE name = ?", [row["file"]])
    fields = snapshot._asdict()
    history.put("readings", position=position, data=pack(fields.pop("readings")))
    history.put(
        "snapshots", position=position, file=file.name, defect_scores=None, **fields
    )
    history.put("files", name=file.name, stamp=file.stamp, position=position)
    history.mark_stale(position)


def _settle_setup(
    history: History, period: Period, files: list[File], watch: Watch
) -> bool:
    """Find a period's setup. Say whether its files must be measured again for that.

    They are if the reading options have changed, or the first files were half written;
    but never if that would lose a snapshot whose file is gone.
    """
    bounds = "FROM snapshots WHERE position >= ? AND position < ?"
    query = f"SELECT file {bounds} ORDER BY position"
    span, is_same = (period.start, period.stop), period.options == watch.options
    known = list(history.rows(f"{query} DESC LIMIT {_N_PROBED}", *span))
    if is_same and len(known) == _N_PROBED:
        return False
    paths = [str(watch.folder / row["file"]) for row in known] + [f.path for f in files]
    setups = _read_setups(dict.fromkeys(paths), history.periods(), period, watch)
    probed = sorted(itertools.islice(setups, _N_PROBED), key=lambda s: s.n_times)
    if not probed:
        return False
    found, old = probed[len(probed) // 2], period.setup
    history.put("periods", start=period.start, options=watch.options)
    if known:
        is_alike = found._replace(n_times=old.n_times) == old
        if (is_same or is_alike) and 0.9 * found.n_times <= old.n_times:
            return False
        rows = history.rows(query, *span)
        if not all((watch.folder / row["file"]).exists() for row in rows):
            return False
        history.execute(f"DELETE FROM files WHERE name IN (SELECT file {bounds})", span)
        history.forget(*span)
    history.put("periods", start=period.start, setup=found, reference=None)
    return bool(known)


def _read_setups(
    paths: Iterable[str], periods: list[Period], period: Period, watch: Watch
) -> Iterator[Setup]:
    for path in paths:
        with contextlib.suppress(*inbox.READ_ERRORS):  # `take_in` reports them.
            if inbox.might_be_recording(Path(path)):
                recording = read_recording(path, **watch.options)
                if period_at(periods, inbox.time_of(recording)).start == period.start:
                    yield inbox.setup_of(recording)
