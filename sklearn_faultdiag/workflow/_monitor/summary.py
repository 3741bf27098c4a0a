"""A history in words, and as the rows of a table."""

import csv
import heapq
import io
import itertools
import os
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from ..._core.files import write_atomically
from ..._monitoring.alarms import Rules
from .._inspection.conclusions import BEARING_PARTS
from .baselines import learn
from .history import History, period_at

CSV_COLUMNS = ("file", "time", "state", "index", "defect", "changes", "signal quality")
NEXT_STEPS = {
    "normal": "None. Keep recording.",
    "alert": "Check the lubrication and the mounting, record more often, and plan a "
    "repair. If the speed or load is new, take a new baseline.",
    "danger": "Inspect the machine now, and stop it if you can.",
    "sensor fault": "Check the sensor and its cable. Until then the machine is not "
    "watched there.",
    "no data": "Check the recorder, and any reason given for a file. Until then the "
    "machine is not watched.",
    "not judged": "Correct the baseline. Until then the machine is not watched.",
    "baseline": "Keep recording while the machine is healthy.",
}
_MAX_DESCRIBED = 2
# A recorder has stopped if it is silent for this many times its longest recent pause,
# which may be a weekend, and for a day at least.
_OVERDUE, _SHORTEST_SILENCE, _N_RECENT = 2, timedelta(days=1), 1000
_INDICATOR_WORDS = {
    "level": "the level is up {:.1f} dB",
    "step": "the level has jumped {:.1f} dB",
    "impacts": "impacts raise the level by {:.1f} dB",
    "envelope": "repeated impacts are up {:.1f} dB",
    "octave": "an octave band is up {:.1f} dB",
    "spectrum": "the shape of the spectrum has changed suddenly, by {:.1f} dB",
}


class Summary(NamedTuple):
    """The present state of a machine.

    Attributes
    ----------
    state : str
        A key of NEXT_STEPS. For a stopped machine it is the state in which it last ran.
    headline : str
        The state, and since when.
    details : list of str
        Sentences on what has moved, the defect, a stop and the signal's quality.
    latest : dict or None
        The row of the latest snapshot in which the machine ran.
    """

    state: str
    headline: str
    details: list[str]
    latest: dict[str, Any] | None


def summarise(history: History) -> Summary:
    """Say how the machine is now."""
    order = "ORDER BY position DESC"
    if not (last := history.first(f"SELECT * FROM snapshots {order}")):
        if history.first("SELECT file FROM failures"):
            return Summary("no data", "no data: no recording could be read", [], None)
        return Summary("baseline", "baseline: there are no recordings yet", [], None)
    latest = history.first(f"SELECT * FROM snapshots WHERE state != 'stopped' {order}")
    latest = latest or last | {"state": "baseline"}
    state = latest["state"]
    if state in ("baseline", "not judged"):
        state, headline, details = _describe_baseline(history, last)
    else:
        headline = f"{state} since {spell_time(latest['since'])}"
        details = [
            f"Health index {latest['health_index']:.2f} (alert at 1, danger at 2) "
            f"at {spell_time(latest['time'])}."
        ]
    if latest["defect"]:
        name = BEARING_PARTS.get(latest["defect"], latest["defect"])
        details.insert(0, f"Defect: {name}.")
    changes = latest["changes"] or []
    details += [f"{describe_change(change)}." for change in changes[:_MAX_DESCRIBED]]
    if others := [change["channel"] for change in changes[_MAX_DESCRIBED:]]:
        details.append(f"Other channels past the limit: {', '.join(others)}.")
    if last["state"] == "stopped":
        query = "SELECT time FROM snapshots WHERE position > ? ORDER BY position"
        stop = history.first(query, latest["position"]) or last
        details.append(
            f"The machine has been stopped since {spell_time(stop['time'])}."
        )
    if last["sensor_faults"]:
        details.append(f"Signal quality: {_describe_faults(last['sensor_faults'])}.")
    query = "SELECT count(*) AS n FROM failures WHERE position > ?"
    if n_failed := history.first(query, last["position"])["n"]:
        details.append(f"Later files that could not be used: {n_failed:,}.")
    if is_overdue := _is_overdue(history):
        details.append("The next recording is long overdue.")
    is_blind = is_overdue or n_failed >= Rules().n_lasting
    if is_blind and state in ("normal", "baseline"):
        state, headline = "no data", f"no data since {spell_time(last['time'])}"
    return Summary(state, headline, details, latest)


def _is_overdue(history: History) -> bool:
    """Tell whether recordings that were arriving as they were made have stopped."""
    query = f"SELECT time FROM snapshots ORDER BY position DESC LIMIT {_N_RECENT}"
    times = [datetime.fromisoformat(time) for (time,) in history.execute(query)]
    if len(times) < 2 or not (arrival := history.setting("arrival")):
        return False
    longest = max(later - earlier for later, earlier in itertools.pairwise(times))
    due = times[0] + max(_OVERDUE * longest, _SHORTEST_SILENCE)
    # Recordings that were already old on arrival are an archive, which never grows.
    return datetime.fromisoformat(arrival) < due < datetime.now()


def _describe_baseline(
    history: History, last: dict[str, Any]
) -> tuple[str, str, list[str]]:
    period = period_at(history.periods(), last["position"])
    learnt = learn(history, period)
    if learnt.problem:
        return (
            "not judged",
            "not judged, because there is no baseline",
            [learnt.problem],
        )
    if learnt.monitor:
        return "baseline", "baseline complete; the next recording will be judged", []
    wanted = f" of {period.baseline['count']:,}" if "count" in period.baseline else ""
    headline = f"learning the baseline: {learnt.n_seen:,}{wanted} recordings"
    return "baseline", headline, []


def spell_time(time: str) -> str:
    """Shorten a time in ISO 8601 for a person."""
    return time[:19].replace("T", " ")


def describe_change(change: dict[str, Any]) -> str:
    """Say what has moved in one channel."""
    found = change["indicators"].items()
    words = ", ".join(_INDICATOR_WORDS[name].format(rise) for name, rise in found)
    bands = " and ".join(f"{low:,.0f} to {high:,.0f}" for low, high in change["bands"])
    where = f"; the rise is greatest at {bands} Hz" if bands else ""
    return f"Channel {change['channel']}: {words}{where}"


def _describe_faults(faults: dict[str, str]) -> str:
    return ", ".join(f"{fault} in channel {name}" for name, fault in faults.items())


def entries(history: History) -> Iterator[dict[str, Any]]:
    """Yield an object for every file seen so far, in order of time."""
    periods = history.periods()
    tables = [
        history.rows(f"SELECT * FROM {table} ORDER BY position")
        for table in ("snapshots", "failures")
    ]
    for row in heapq.merge(*tables, key=lambda row: row["position"]):
        names = [] if "error" in row else period_at(periods, row["time"]).setup.channels
        index, lines = row.get("health_index"), row.get("defect_scores")
        yield {
            "file": row["file"],
            "time": row["time"],
            "state": row.get("state", "unreadable"),
            "index": index and float(f"{index:.5g}"),
            "defect": row.get("defect"),
            "rms": dict(zip(names, row.get("rms", ()), strict=True)),
            "velocity_rms": dict(zip(names, row.get("velocity", ()), strict=True)),
            "changes": row.get("changes") or [],
            "defect_scores": lines and lines["scores"],
            "sensor_faults": row.get("sensor_faults") or {},
            "error": row.get("error"),
        }


def is_table_of_states(path: Path) -> bool:
    """Tell a file that `write_csv` wrote."""
    header = ",".join(CSV_COLUMNS).encode()
    with path.open("rb") as file:
        return file.read(len(header)) == header


def write_csv(path: str | os.PathLike[str], history: History) -> None:
    """Write the `entries`, with a column for each channel's RMS and each defect."""
    setups = [period.setup for period in history.periods() if period.setup]
    names = list(dict.fromkeys(name for setup in setups for name in setup.channels))
    defects = list((history.setting("defects") or [None, {}])[1])
    with write_atomically(path) as file:
        text = io.TextIOWrapper(file, "utf-8", newline="")
        writer = csv.writer(text)
        writer.writerow(
            [
                *CSV_COLUMNS,
                *(f"RMS {name}" for name in names),
                *(f"velocity {name} (mm/s)" for name in names),
                *(f"lines {defect} (dB)" for defect in defects),
            ]
        )
        for entry in entries(history):
            cells = [
                *(entry[column] for column in CSV_COLUMNS[:5]),
                ". ".join(map(describe_change, entry["changes"])),
                entry["error"] or _describe_faults(entry["sensor_faults"]),
                *map(entry["rms"].get, names),
                *map(entry["velocity_rms"].get, names),
                *map((entry["defect_scores"] or {}).get, defects),
            ]
            writer.writerow(map(_as_text, cells))
        text.detach()


def _as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a file's name as a formula."""
    is_formula = isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r"))
    return f"'{cell}" if is_formula else cell
