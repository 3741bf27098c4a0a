"""Working out the states of a history, from the last checkpoint before what changed."""

import dataclasses
import warnings
from typing import Any

from ..._monitoring.alarms import Memory, Status
from ..._monitoring.monitor import fresh_memory, track_readings
from ...io import Recording, read_recording
from .._inspection import inspect_recording
from .baselines import Learnt, learn
from .history import History, Period, Setup, unpack
from .inbox import READ_ERRORS, conform, time_of
from .intake import Watch

_CHECKPOINT_SPACING = 64
# Looking for defect lines takes longer than all else, so it is done on one snapshot in
# so many: while all is well, in an alarm whose defect has no name, and once it has one.
_NORMAL_SPACING, _UNNAMED_SPACING, _NAMED_SPACING = 20, 2, 10


@dataclasses.dataclass
class Progress:
    """What a checkpoint holds.

    Attributes
    ----------
    memory : Memory
    state, since : str
        The latest state in which the machine ran, and the time at which that began.
    n_in_state : int
        The running snapshots since then.
    votes : dict of str to int
        How often each defect has been found in the present alarm.
    """

    memory: Memory
    state: str = ""
    since: str = ""
    n_in_state: int = 0
    votes: dict[str, int] = dataclasses.field(default_factory=dict)


def update_states(history: History, watch: Watch) -> None:
    """Give a state to every snapshot that has none, or whose state may have changed."""
    sought = [watch.rpm, watch.fault_orders]
    if watch.fault_orders and sought != history.setting("defects"):
        history.put("settings", name="defects", value=sought)
        history.put("settings", name="stale", value=history.periods()[-1].start)
    if (stale := history.setting("stale")) is None:
        return
    history.execute("DELETE FROM checkpoints WHERE position >= ?", [stale])
    for period in history.periods():
        if stale < period.stop:
            _judge_period(history, period, learn(history, period, watch), watch)
    history.put("settings", name="stale", value=None)
    history.commit()


def _judge_period(
    history: History, period: Period, learnt: Learnt, watch: Watch
) -> None:
    span = "position >= ? AND position < ?"
    query = f"SELECT * FROM checkpoints WHERE {span} ORDER BY position DESC"
    if saved := history.first(query, period.start, period.stop):
        plain, done = saved["progress"], saved["position"]
        progress = Progress(**plain | {"memory": Memory.from_plain(plain["memory"])})
    else:
        history.execute(
            "UPDATE snapshots SET since = NULL, health_index = NULL, defect = NULL, "
            "changes = NULL, sensor_faults = NULL, state = CASE WHEN position BETWEEN "
            f"? AND ? THEN 'baseline' ELSE 'not judged' END WHERE {span}",
            (learnt.first, learnt.last, period.start, period.stop),
        )
        if learnt.monitor is None:
            return
        progress, done = Progress(fresh_memory(learnt.monitor)), learnt.last

    after = "FROM snapshots WHERE position > ? AND position < ?"
    n_left = history.first(f"SELECT count(*) AS n {after}", done, period.stop)["n"]
    batches = range(-(-n_left // _CHECKPOINT_SPACING))
    for _ in (
        watch.progress(batches, "Judging", "batch") if len(batches) > 1 else batches
    ):
        rows = list(
            history.rows(
                "SELECT position, file, time, defect_scores, data FROM snapshots JOIN "
                "readings USING (position) WHERE position > ? AND position < ? "
                f"ORDER BY position LIMIT {_CHECKPOINT_SPACING}",
                *(done, period.stop),
            )
        )
        readings = unpack([row["data"] for row in rows], period.setup)
        statuses = track_readings(learnt.monitor, readings, progress.memory)
        for row, status in zip(rows, statuses, strict=True):
            history.put("snapshots", **_advance(progress, row, status, period, watch))
        done = rows[-1]["position"]
        if len(rows) == _CHECKPOINT_SPACING:
            plain = dataclasses.asdict(progress)
            history.put("checkpoints", position=done, progress=plain)


def _advance(
    progress: Progress,
    row: dict[str, Any],
    status: Status,
    period: Period,
    watch: Watch,
) -> dict[str, Any]:
    """Take in the next status, and give the columns of its snapshot."""
    names, scores = period.setup.channels, row["defect_scores"]
    if status.state != "stopped":
        if status.state != progress.state:
            progress.state, progress.since = status.state, row["time"]
            progress.n_in_state = 0
        in_alarm = progress.memory.alarm != "normal"
        spacing = _NAMED_SPACING if progress.votes else _UNNAMED_SPACING
        if progress.n_in_state % (spacing if in_alarm else _NORMAL_SPACING) == 0:
            indices = [channel.index for channel in progress.memory.channels]
            worst = indices.index(max(indices))
            scores = _find_defects(row, worst, period.setup, watch)
            if scores and (defect := scores["defect"]):
                progress.votes[defect] = progress.votes.get(defect, 0) + 1
        if not in_alarm:
            progress.votes = {}
        progress.n_in_state += 1
    votes = {} if status.state == "stopped" else progress.votes
    changes = [
        change._replace(channel=names[change.channel])._asdict()
        for change in status.changes
    ]
    return {
        "position": row["position"],
        "state": status.state,
        "since": progress.since,
        "health_index": status.health_index,
        "defect": max(votes, key=votes.__getitem__, default=None),
        "changes": changes or None,
        "sensor_faults": {names[k]: v for k, v in status.sensor_faults.items()} or None,
        "defect_scores": scores,
    }


def _find_defects(
    row: dict[str, Any], channel: int, setup: Setup, watch: Watch
) -> dict[str, Any] | None:
    """Inspect one channel of a snapshot, unless that is done or its file is gone."""
    known, name = row["defect_scores"], setup.channels[channel]
    sought = [name, watch.rpm, watch.fault_orders]
    if not watch.fault_orders or (known and known["sought"] == sought):
        return known
    try:
        whole = read_recording(watch.folder / row["file"], **watch.options)
        samples = conform(whole, setup)[[channel], : whole.data.shape[1]]
    except READ_ERRORS:
        return known
    # The name may hold a later recording by now.
    if time_of(whole) != row["time"] and whole.start_time_source != "modified":
        return known
    trace = whole.speed_trace
    recording = Recording(
        samples,
        setup.fs,
        [name],
        whole.speed,
        speed_trace=None if trace is None else trace[: setup.n_times],
        path="a recording",
    )
    try:
        found = inspect_recording(
            recording, rpm=watch.rpm, fault_orders=watch.fault_orders
        )
    except ValueError as error:  # The alarms matter more than the defect's name.
        warnings.warn(f"No defect can be named: {error}", UserWarning, stacklevel=2)
        return known
    best = max(found.defect_lines, key=lambda line: line["score"], default={})
    scores = found.defect_scores.get(name, {})
    return {
        "sought": sought,
        "defect": best.get("defect"),
        "scores": {defect: round(score, 1) for defect, score in scores.items()},
    }
