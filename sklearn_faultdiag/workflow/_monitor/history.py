"""The history of one machine, in one SQLite file.

It holds the readings of every snapshot, so the states can be worked out again when a
file arrives late or the baseline changes, though the recordings are long deleted.
"""

import contextlib
import json
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from filelock import FileLock, Timeout

from ..._core.files import check_writable
from ..._monitoring.snapshots import Readings, count_columns

FORMAT = 1
DEFAULT_NAME = ".faultdiag-history.sqlite"
_APPLICATION_ID = int.from_bytes(b"fdia")
# A position is a snapshot's time followed by its file's name, and sorts before this.
END = "~"

# A column of type JSON_TEXT holds text, which `History.rows` decodes.
_SCHEMA = f"""
BEGIN;
PRAGMA application_id = {_APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE settings (name TEXT PRIMARY KEY, value JSON_TEXT);
CREATE TABLE periods (
    start TEXT PRIMARY KEY, baseline JSON_TEXT, setup JSON_TEXT, options JSON_TEXT,
    reference BLOB
);
CREATE TABLE files (name TEXT PRIMARY KEY, stamp TEXT, position TEXT) WITHOUT ROWID;
CREATE TABLE failures (
    file TEXT PRIMARY KEY, position TEXT, time TEXT, error TEXT
);
CREATE TABLE snapshots (
    position TEXT PRIMARY KEY, file TEXT, time TEXT, checksum INTEGER,
    rms JSON_TEXT, velocity JSON_TEXT, state TEXT, since TEXT, health_index REAL,
    defect TEXT, changes JSON_TEXT, sensor_faults JSON_TEXT, defect_scores JSON_TEXT
) WITHOUT ROWID;
CREATE TABLE readings (position TEXT PRIMARY KEY, data BLOB);
CREATE TABLE checkpoints (position TEXT PRIMARY KEY, progress JSON_TEXT);
INSERT INTO periods (start) VALUES ('');
COMMIT;
"""
_JSON_COLUMNS = frozenset(
    {"value", "baseline", "setup", "options", "progress"}
    | {"rms", "velocity", "changes", "sensor_faults", "defect_scores"}
)


class Setup(NamedTuple):
    """What the recordings of a period have in common."""

    fs: float
    n_times: int
    channels: list[str]
    units: list[str | None]


class Period(NamedTuple):
    """The stretch of a machine's life that has one baseline.

    Attributes
    ----------
    start, stop : str
        Its bounds, which compare with times in ISO 8601 and with positions.
    baseline : dict or None
        A "count" of snapshots, the "dates" of the first and the last, or a "folder".
    setup : Setup or None
        None until one of its recordings has been read.
    options : dict or None
        The options of `read_recording` with which the setup was last confirmed.
    """

    start: str
    stop: str
    baseline: Any
    setup: Any
    options: dict[str, Any] | None


class History:
    """An open history file. Nothing is kept until `commit`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.execute, self.commit = connection.execute, connection.commit

    def rows(self, query: str, *values: Any) -> Iterator[dict[str, Any]]:
        """Yield the rows of a query one by one, by column name."""
        cursor = self.execute(query, values)
        names = [column[0] for column in cursor.description]
        for row in cursor:
            yield {
                name: json.loads(value) if value and name in _JSON_COLUMNS else value
                for name, value in zip(names, row, strict=True)
            }

    def first(self, query: str, *values: Any) -> Any:
        """Give the first row of a query, or None."""
        return next(self.rows(f"{query} LIMIT 1", *values), None)

    def put(self, table: str, **row: Any) -> None:
        """Add a row, or change these columns of the row that has its first as key."""
        key, *others = row
        self.execute(
            f"INSERT INTO {table} ({', '.join(row)}) VALUES "
            f"({', '.join('?' * len(row))}) ON CONFLICT ({key}) DO UPDATE SET "
            + ", ".join(f"{name} = excluded.{name}" for name in others),
            [
                json.dumps(value)
                if name in _JSON_COLUMNS and value is not None
                else value
                for name, value in row.items()
            ],
        )

    def setting(self, name: str) -> Any:
        """Give the value of a setting, or None."""
        row = self.first("SELECT value FROM settings WHERE name = ?", name)
        return row and row["value"]

    def periods(self) -> list[Period]:
        """List the periods in order of time."""
        query = "SELECT start, baseline, setup, options FROM periods ORDER BY start"
        rows = list(self.rows(query))
        stops = [*(row["start"] for row in rows[1:]), END]
        for row, stop in zip(rows, stops, strict=True):
            row.update(stop=stop, setup=row["setup"] and Setup(*row["setup"]))
        return [Period(**row) for row in rows]

    def mark_stale(self, position: str) -> None:
        """Note that the states from this position on must be worked out again."""
        earlier = self.setting("stale")
        if earlier is None or position < earlier:
            self.put("settings", name="stale", value=position)

    def forget(self, start: str, stop: str) -> None:
        """Remove the snapshots from one position up to another."""
        for table in "snapshots", "readings":
            query = f"DELETE FROM {table} WHERE position >= ? AND position < ?"
            self.execute(query, (start, stop))
        self.mark_stale(start)


def period_at(periods: list[Period], position: str) -> Period:
    """Find the period of a position or a time."""
    return next(period for period in periods if position < period.stop)


def pack(readings: Readings) -> bytes:
    """Give readings as a history holds them."""
    return readings.astype("<f4").tobytes()


def unpack(blobs: list[bytes], setup: Setup) -> Readings:
    """Give shape (n_snapshots, n_channels, n_columns), from what `pack` gave."""
    shape = -1, len(setup.channels), count_columns(setup.n_times)
    return np.frombuffer(b"".join(blobs), "<f4").reshape(shape)


@contextlib.contextmanager
def open_history(path: Path, on_wait: Callable[[], Any]) -> Iterator[History]:
    """Open or create a history, once no other run has it open."""
    path = check_writable(path)
    lock = FileLock(path.with_name(f".{path.name.lstrip('.')}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        with contextlib.closing(sqlite3.connect(path, timeout=60)) as connection:
            _check_format(connection, path)
            yield History(connection)
    except sqlite3.OperationalError as error:  # A full disk, for one.
        raise OSError(f"Cannot use the history {path}: {error}.") from error
    except sqlite3.DatabaseError as error:
        raise ValueError(
            f"{path} is damaged, or is not a history ({error}). Restore it from a "
            "backup, or give another name with --history."
        ) from error
    finally:
        lock.release()


def _check_format(connection: sqlite3.Connection, path: Path) -> None:
    application, version, n_pages = (
        connection.execute(f"PRAGMA {name}").fetchone()[0]
        for name in ("application_id", "user_version", "page_count")
    )
    # SQLite takes a file of one byte for an empty database.
    if n_pages == 0 and path.stat().st_size == 0:
        connection.executescript(_SCHEMA)
    elif application != _APPLICATION_ID:
        raise ValueError(
            f"{path} exists and is not a history. Give another name with --history."
        )
    elif version != FORMAT:
        raise ValueError(
            f"{path} is a history of format {version}, and this version reads format "
            f"{FORMAT}. Upgrade sklearn-faultdiag."
        )
