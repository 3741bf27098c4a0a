import contextlib
import csv
import itertools
import json
import os
import shutil
import sqlite3
import subprocess
import sys
from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from benchmarks.monitoring_speed import write_ims
from sklearn_faultdiag import HealthMonitor
from sklearn_faultdiag.cli import _demo, main
from sklearn_faultdiag.datasets import make_run_to_failure
from sklearn_faultdiag.workflow._monitor import inbox as inbox_module
from sklearn_faultdiag.workflow._monitor import intake, summary
from sklearn_faultdiag.workflow._monitor.history import DEFAULT_NAME
from tests.workflow.test_command_line import Page

from .keep_history import KEPT, OPTIONS, PINNED, name_of, repair

LIFE = make_run_to_failure(130, onset=0.7, stops=0.03, random_state=2)
HEALTHY = make_run_to_failure(40, defect=None, random_state=5).data


class Inbox:
    """A folder of the simulated life's snapshots, and the command on it."""

    def __init__(self, path, capsys):
        self.path, self.capsys = path, capsys
        path.mkdir()

    def add(self, numbers, snapshots=None):
        for k, number in enumerate(numbers):
            x = LIFE.data[number] if snapshots is None else snapshots[k]
            np.save(self.path / name_of(number), x)
        return self

    def run(self, *options, baseline="--baseline=20"):
        arguments = ["monitor", self.path, "--fs=12000", baseline, *options]
        try:
            status = main([str(argument) for argument in arguments if argument])
        except SystemExit as stop:
            status = stop.code
        self.out, self.err = self.capsys.readouterr()
        return status

    def entries(self, *options, **baseline):
        self.run("--json", *options, **baseline)
        return json.loads(self.out)

    def states(self, *options, **baseline):
        return [entry["state"] for entry in self.entries(*options, **baseline)]

    def clear(self):
        for file in self.path.glob("*.npy"):
            file.unlink()


def assert_same(entries, rows):
    for entry, (*words, index) in zip(entries, rows, strict=True):
        assert [entry[key] for key in PINNED[:-1]] == words
        assert entry["index"] == (index and pytest.approx(index, rel=1e-3))


@pytest.fixture
def inbox(tmp_path, capsys):
    return Inbox(tmp_path / "inbox", capsys)


@pytest.fixture(scope="module")
def trend():
    return HealthMonitor().fit(LIFE.data[:20]).track(LIFE.data[20:])


@pytest.fixture(scope="module")
def states(trend):
    return ["baseline"] * 20 + trend.state.tolist()


def test_one_run_gives_the_estimators_states_and_names_the_defect(inbox, trend, states):
    entries = inbox.add(range(130)).entries(*OPTIONS)
    assert [entry["state"] for entry in entries] == states
    assert [e["index"] for e in entries[20:]] == pytest.approx(trend.index, rel=1e-3)
    assert (entries[1]["file"], entries[1]["time"]) == (
        name_of(1),
        "2026-03-01T01:00:00",
    )
    named = {(entry["state"], entry["defect"]) for entry in entries if entry["defect"]}
    assert named == {("alert", "outer"), ("danger", "outer")}
    assert entries[-1]["velocity_rms"]["0"] > 0


def test_later_runs_read_only_new_files_and_old_ones_may_go(inbox, states, tmp_path):
    whole = Inbox(tmp_path / "whole", inbox.capsys).add(range(130)).entries(*OPTIONS)
    alert = states.index("alert")
    for start, stop, status in [
        (0, 7, 0),
        (7, 85, 0),
        (85, alert + 1, 3),
        (alert + 1, 130, 4),
    ]:
        assert inbox.add(range(start, stop)).run(*OPTIONS) == status
        assert f"Read {stop - start} new" in inbox.out
        assert inbox.run(*OPTIONS, baseline=None) == status
        assert "Read 0 new" in inbox.out
        inbox.clear()
    assert "Defect: outer race" in inbox.out
    assert_same(inbox.entries(), [[entry[key] for key in PINNED] for entry in whole])


def test_a_stopped_machine_keeps_its_exit_status(inbox):
    inbox.add(range(130)).add([130], 1e-3 * HEALTHY)
    assert inbox.run() == 4
    assert "stopped since 2026-03-06 10:00:00" in inbox.out


@pytest.mark.parametrize("number", [0, 100, 129])
@pytest.mark.parametrize("damage", ["cut", "empty", "short"])
def test_a_damaged_file_is_reported_and_tried_again(inbox, states, number, damage):
    file = inbox.add(range(130)).path / name_of(number)
    if damage == "short":
        np.save(file, 50 * LIFE.data[number, :1500])
    else:
        file.write_bytes(file.read_bytes()[: 900 * (damage == "cut")])
    for _ in range(2):
        assert inbox.run("--json") == 4
        assert name_of(number) in inbox.err
    found = [entry["state"] for entry in json.loads(inbox.out)]
    assert found[number] == "unreadable"
    assert not {"alert", "danger"} & set(found[:91])
    assert inbox.add([number]).states() == states


def test_a_first_file_that_is_half_written_does_not_set_the_length(inbox, states):
    assert inbox.add([0], [LIFE.data[0, :700]]).run() == 0
    assert inbox.add(range(130)).states() == states


def test_a_machine_that_is_not_watched_is_not_called_normal(inbox):
    assert inbox.add(range(30)).run() == 0
    assert inbox.add(range(30, 33), 0 * HEALTHY).run() == 1
    assert "sensor fault since" in inbox.out
    assert inbox.add([33]).run() == 0
    assert inbox.add(range(34, 37), HEALTHY[:, :100]).run() == 1
    assert "no data since" in inbox.out


def test_a_dead_channel_in_the_baseline_can_be_left_out(inbox, states):
    inbox.add(range(130), [np.c_[x, 0 * x] for x in LIFE.data])
    assert inbox.run() == 1
    assert "--channels" in inbox.out
    assert inbox.states("--channels=0") == states


def test_a_baseline_goes_on_while_the_machine_is_mostly_stopped(inbox):
    inbox.add(range(40), HEALTHY * np.repeat([1, 1e-3, 1], [4, 20, 16])[:, None])
    assert inbox.states() == ["baseline"] * 30 + ["normal"] * 10


def test_a_baseline_of_dates(inbox):
    found = inbox.add(range(130)).states(baseline="--baseline=2026-03-02..2026-03-02")
    assert found[:48] == ["not judged"] * 24 + ["baseline"] * 24
    assert (found[60], found[-1]) == ("normal", "danger")


def test_a_baseline_in_another_folder_is_kept(inbox, states, tmp_path):
    other = Inbox(tmp_path / "healthy", inbox.capsys).add(range(20))
    option = f"--baseline={other.path}"
    assert inbox.add(range(20, 50)).run(baseline=option) == 0
    shutil.rmtree(other.path)
    assert inbox.add(range(50, 130)).states(baseline=option) == states[20:]


def test_a_reset_keeps_the_history_and_a_wrong_date_can_be_mended(inbox, states):
    inbox.add(range(130)).run()
    inbox.clear()
    assert inbox.add(range(130, 170), 3 * HEALTHY).run() == 4
    inbox.run("--reset-baseline=2026-03-07")
    wanted = states + ["baseline"] * 20 + ["normal"] * 20
    for _ in range(2):
        assert inbox.states("--reset-baseline=2026-03-06T10:00") == wanted
    assert inbox.run() == 0


@settings(max_examples=4, suppress_health_check=list(HealthCheck))
@given(st.lists(st.integers(0, 2), min_size=13, max_size=13))
def test_the_order_in_which_files_arrive_changes_no_state(
    tmp_path_factory, capsys, states, runs
):
    inbox = Inbox(tmp_path_factory.mktemp("orders") / "inbox", capsys)
    for run in range(3):
        found = inbox.add(np.flatnonzero(np.repeat(runs, 10) == run).tolist()).states()
        inbox.clear()
    assert found == states


def test_a_later_run_remembers_the_rate_and_the_bearing(inbox, capsys):
    assert main(["monitor", str(inbox.add(range(30)).path), "--baseline=20"]) == 1
    assert capsys.readouterr().err.count("--fs") == 1  # Not once for each file.
    inbox.run(*OPTIONS)
    assert main(["monitor", str(inbox.add(range(30, 130)).path)]) == 4
    out = capsys.readouterr().out
    assert "Defect: outer race" in out and "Read 100 new" in out


@pytest.mark.parametrize(
    ("pause", "read_after", "checked_after", "status"),
    [
        (1, 1, 20, 0),
        (1, 1, 30, 1),
        (60, 1, 100, 0),  # The recorder has rested over a weekend before.
        (60, 1, 140, 1),
        (1, 500, 900, 0),  # An archive.
    ],
)
def test_a_recorder_that_has_stopped_is_not_a_normal_machine(
    inbox, monkeypatch, pause, read_after, checked_after, status
):
    """All times are in hours."""

    class Clock(datetime):
        @classmethod
        def now(cls):
            return datetime(2026, 3, 1) + timedelta(hours=28 + pause + hours)

    for module in intake, summary:
        monkeypatch.setattr(module, "datetime", Clock)
    inbox.add([*range(25), *range(24 + pause, 29 + pause)], HEALTHY)
    hours = read_after
    assert inbox.run() == 0
    hours = checked_after
    assert inbox.run() == status
    assert ("no data since" in inbox.out) == bool(status)


def test_another_rate_needs_a_reset(inbox):
    inbox.add(range(30)).run()
    inbox.clear()
    assert inbox.add(range(30, 60)).run("--fs=6000") == 1
    assert "--reset-baseline" in inbox.err
    found = inbox.states("--fs=6000", "--reset-baseline=2026-03-02T06:00")
    assert found[30:50] == ["baseline"] * 20
    assert "normal" in found[50:]


def test_files_without_dates_go_by_their_time_and_then_their_number(inbox):
    for name, seconds in [("10", 0), ("9", 0), ("1", 60), ("20", -60)]:
        np.save(inbox.path / name, HEALTHY[int(name)])
        os.utime(inbox.path / f"{name}.npy", (1.7e9 + seconds,) * 2)
    assert [e["file"] for e in inbox.entries()] == [
        "20.npy",
        "9.npy",
        "10.npy",
        "1.npy",
    ]


def test_one_file_that_is_overwritten_or_touched(inbox):
    file = inbox.path / "latest.npy"
    for k in range(7):
        np.save(file, HEALTHY[k])
        for seconds in 0, 5:
            os.utime(file, (1.7e9 + 60 * k + seconds,) * 2)
            assert len(inbox.entries()) == k + 1


def test_a_file_that_is_moved_counts_once(inbox):
    inbox.add(range(8)).run()
    (inbox.path / "old").mkdir()
    (inbox.path / name_of(0)).rename(inbox.path / "old" / name_of(0))
    files = [entry["file"] for entry in inbox.entries()]
    assert files == [f"old/{name_of(0)}", *map(name_of, range(1, 8))]


def test_the_table_and_the_report_keep_names_as_text(inbox, states):
    for k, x in enumerate(LIFE.data):
        np.savez(inbox.path / f"=1+{name_of(k)[:-4]}", **{"<b>$x$": x})
    table, report = inbox.path / "states.csv", inbox.path / "trend.html"
    for _ in range(2):
        assert inbox.run("--csv", table, "--report", report, *OPTIONS) == 4
    with table.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["state"] for row in rows] == states
    assert rows[0]["file"].startswith("'=1+")
    assert float(rows[0]["RMS <b>$x$"]) == pytest.approx(LIFE.data[0].std(), rel=1e-3)
    page = Page(report)
    assert "b" not in page.tags
    assert (
        f"Danger since {rows[states.index('danger')]['time'].replace('T', ' ')}"
        in page.text
    )
    assert len(page.sources) == 6
    assert "channel <b>$x$" in page.text_in_pictures()


@pytest.mark.parametrize("count", [0, 1, 20, 21])
def test_a_report_on_a_short_history(inbox, tmp_path, count):
    assert inbox.add(range(count)).run("--report", tmp_path / "trend.html") == 0
    assert ("Normal" if count > 20 else "aseline") in Page(tmp_path / "trend.html").text


@pytest.mark.parametrize("option", ["--history", "--csv"])
@pytest.mark.parametrize("content", [b"x", b"precious" * 200])
def test_another_file_is_never_overwritten(inbox, tmp_path, option, content):
    (file := tmp_path / "mine").write_bytes(content)
    assert inbox.add(range(6)).run(option, file) == 1
    assert file.read_bytes() == content


@pytest.mark.parametrize(
    ("baseline", "status", "words"),
    [
        (None, 1, "--baseline 100"),
        ("--baseline=2", 2, "5 to 10,000"),
        ("--baseline=nowhere", 1, "no folder"),
        ("--baseline=2026-03-02..2026-03-01", 2, "ends before"),
        ("--baseline=2020-01-01..2020-01-02", 1, "holds no recording"),
    ],
)
def test_a_bad_baseline_is_refused(inbox, baseline, status, words):
    assert inbox.add(range(8)).run(baseline=baseline) == status
    assert words in inbox.out + inbox.err
    assert inbox.run() == 0


def test_a_newer_format_is_refused(inbox):
    inbox.run()
    with contextlib.closing(sqlite3.connect(inbox.path / DEFAULT_NAME)) as history:
        history.execute("PRAGMA user_version = 99")
    assert inbox.run() == 1
    assert "format 99" in inbox.err


def test_a_history_of_format_1_keeps_its_states(inbox):
    shutil.copy(KEPT / "format1.sqlite", inbox.path / DEFAULT_NAME)
    pinned = json.loads((KEPT / "format1.json").read_text())
    assert {row[1] for row in pinned} == {
        "baseline",
        "normal",
        "stopped",
        "alert",
        "danger",
    }
    inbox.run(baseline="--baseline=30")  # So that every state is worked out again.
    assert_same(inbox.entries(), pinned)
    # New readings compare with the kept ones.
    life = make_run_to_failure(90, onset=0.5, knocks=0.1, stops=0.1, random_state=3)
    assert inbox.add(range(90, 110), life.data[:20]).run("--unit=g") == 0


def test_a_history_of_format_1_goes_on_from_its_checkpoint(inbox):
    shutil.copy(KEPT / "format1_repair.sqlite", inbox.path / DEFAULT_NAME)
    pinned = json.loads((KEPT / "format1_repair.json").read_text())
    phases = [state for state, _ in itertools.groupby(row[1] for row in pinned)]
    assert phases == ["baseline", "normal", "danger", "baseline", "normal", "alert"]
    inbox.add(range(170, 190), repair()[0][170:])
    entries = inbox.entries("--unit=g", baseline=None)
    assert_same(entries[:170], pinned)
    assert {entry["state"] for entry in entries[170:]} == {"alert"}
    assert inbox.run("--unit=g", baseline=None) == 3
    assert "Channel 1: the shape of the spectrum has changed suddenly" in inbox.out
    inbox.run("--unit=g", baseline="--baseline=30")  # Every state is worked out again.
    assert_same(inbox.entries("--unit=g", baseline="--baseline=70")[:170], pinned)


_DIE_MIDWAY = """
import os, sys
from sklearn_faultdiag.cli import _demo, main
from sklearn_faultdiag.workflow._monitor import history, intake
intake._COMMIT_SECONDS, put = 0, history.History.put
def put_or_die(self, table, **row):
    put(self, table, **row)
    if sys.argv[1] in row and row.get("position", "").startswith("2026-03-05"):
        os._exit(9)
history.History.put = put_or_die
sys.exit(main(sys.argv[2:]))
"""


def test_a_killed_run_and_two_runs_at_once_lose_nothing(inbox, states, monkeypatch):
    arguments = ["monitor", inbox.add(range(130)).path, "--fs=12000", "--baseline=20"]
    command = [sys.executable, "-c", _DIE_MIDWAY]
    # The first dies while it stores a file, and the second while it gives states.
    for column in "checksum", "state":
        assert subprocess.run([*command, column, *arguments]).returncode == 9
    inbox.clear()
    inbox.add(range(130, 150), LIFE.data[-20:] + 1)
    runs = [
        subprocess.Popen(
            [*command, "never", *arguments], stdout=subprocess.PIPE, text=True
        )
        for _ in range(2)
    ]
    counts = sorted(run.communicate()[0].split("Read ")[1].split()[0] for run in runs)
    assert (counts, [run.returncode for run in runs]) == (["0", "20"], [4, 4])
    monkeypatch.delattr(inbox_module, "read_recording")
    assert inbox.states()[:130] == states


def test_the_demo_gives_verdicts_and_monitors_a_failure(capsys, tmp_path, monkeypatch):
    monkeypatch.setitem(_demo._TASKS, "simulated", (list, ""))  # Tested elsewhere.
    assert main(["demo", "--report", str(tmp_path / "trend.html")]) == 0
    out = " ".join(capsys.readouterr().out.split())
    assert "truth: outer verdict: outer" in out
    assert "truth: healthy verdict: healthy" in out
    assert (
        out.index(": normal")
        < out.index(": alert")
        < out.index("danger, defect: outer")
    )
    assert "Danger since" in Page(tmp_path / "trend.html").text


def test_ims_as_published_names_the_outer_race(inbox, real_data):
    real_data("ims.npz")
    write_ims(inbox.path, np.r_[0:100, 515:560])
    options = "--fs=20000", "--rpm=2000", "--bearing=16,0.331,2.815,15.17"
    entries = inbox.entries(*options, baseline="--baseline=100")
    phases = [state for state, _ in itertools.groupby(e["state"] for e in entries)]
    assert phases == ["baseline", "normal", "alert"]
    assert entries[-1]["defect"] == "outer"
    assert entries[-1]["changes"][0]["channel"] == "0"
