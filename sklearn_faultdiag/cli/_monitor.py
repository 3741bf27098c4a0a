"""``faultdiag monitor``: the state of a machine, from a folder of recordings."""

import os
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from datetime import datetime, time
from pathlib import Path
from typing import Any

from .._core.files import check_replaceable
from . import _options
from ._terminal import describe_error, json_list, name_some, progress, say, show

SUMMARY = "follow a machine over its life, from a folder of recordings"
_STATUSES = {"normal": 0, "baseline": 0, "alert": 3, "danger": 4}
_MAX_ERRORS_SHOWN = 10


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.epilog = (
        "The exit status follows the latest state in which the machine ran: 0 for "
        "normal, 3 for alert and 4 for danger. It is 1 if the machine is not being "
        "watched, as with a lasting sensor fault or a recorder that has stopped. A "
        "run without reading options, or without a bearing, uses those of the last."
    )
    parser.add_argument("folder", help="the recordings of one machine")
    parser.add_argument(
        "--baseline",
        type=_baseline,
        metavar="N|FROM..TO|FOLDER",
        help="the healthy recordings: the first N, those between two dates, such as "
        "2026-03-01..2026-03-07, or those in another folder (default: as last time)",
    )
    parser.add_argument(
        "--reset-baseline",
        type=_moment,
        metavar="DATE",
        help="learn a new baseline from this date on, such as 2026-05-04T14:30 after a "
        "repair; the history is kept",
    )
    parser.add_argument(
        "--history",
        metavar="FILE",
        help="where the history is kept (default: .faultdiag-history.sqlite, in the "
        "folder)",
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print JSON: an object for every file so far",
    )
    parser.add_argument(
        "--csv", metavar="FILE", help="write a row for every file so far"
    )
    _options.add_report_option(parser)
    _options.add_reading_options(parser)
    _options.add_defect_options(parser)


def run(arguments: Namespace) -> int:
    """Add the new files to the history, and say how the machine is."""
    from ..workflow._monitor import baselines, history, intake, judging, summary

    folder = Path(arguments.folder).expanduser()
    if not folder.is_dir():
        raise ValueError(f"There is no folder {arguments.folder}.")
    folder = folder.resolve()
    if (arguments.baseline or {}).get("folder") == str(folder):
        raise ValueError("--baseline names the watched folder. Give a count or dates.")
    _options.check_report(arguments.report)
    if arguments.csv:
        check_replaceable(
            arguments.csv, "a table of states", summary.is_table_of_states
        )
    path = Path(arguments.history or folder / history.DEFAULT_NAME)
    if not arguments.history and not os.access(folder, os.W_OK):
        raise ValueError(
            f"{folder} is read-only. Give the history a place with --history."
        )
    outputs = filter(None, [path, arguments.csv, arguments.report])
    watch = intake.Watch(
        folder,
        _options.reading_options(arguments),
        arguments.rpm,
        arguments.fault_orders,
        excluded={str(Path(file).expanduser().resolve()) for file in outputs},
        progress=progress,
    )
    with history.open_history(path, lambda: say("waiting for another run")) as kept:
        baselines.choose_baseline(kept, arguments.baseline, arguments.reset_baseline)
        watch = intake.as_last_time(kept, watch)
        with warnings.catch_warnings(action="once", category=UserWarning):
            n_new, others = intake.take_in(kept, watch)
            judging.update_states(kept, watch)
        if others:
            say(f"passed over what is not a recording: {name_some(others)}")
        _say_failures(kept)
        present = summary.summarise(kept)
        if arguments.json:
            with json_list() as append:
                for entry in summary.entries(kept):
                    append(entry)
        else:
            lines = [f"{arguments.folder}: {present.headline}", *present.details]
            lines.append(f"Next step: {summary.NEXT_STEPS[present.state]}")
            lines.append(f"Read {n_new:,} new recording{'s' * (n_new != 1)}.")
            show("\n  ".join(lines), names=[arguments.folder])
        status = _STATUSES.get(present.state, 1)
        if status == 1 and arguments.json:
            say(" ".join([f"{present.headline}.", *present.details]))
        try:
            _write_files(arguments, kept, present, folder.name)
        except OSError as error:  # A full disk must not hide an alarm.
            say(f"error: {describe_error(error)}")
            return status or 1
    return status


def _say_failures(history: Any) -> None:
    """Give each reason once, however many files it applies to."""
    alike: dict[str, list[dict[str, str]]] = {}
    for row in history.rows("SELECT file, error FROM failures ORDER BY position"):
        reason = row["error"].partition(Path(row["file"]).name)[2]
        alike.setdefault(reason or row["error"], []).append(row)
    for first, *others in list(alike.values())[:_MAX_ERRORS_SHOWN]:
        say(f"warning: {first['error']}")
        if others:
            say(f"the same holds for {name_some([row['file'] for row in others])}")
    if count := sum(map(len, alike.values())):
        say(f"files that could not be used, to be tried again next time: {count:,}")


def _write_files(arguments: Namespace, history: Any, present: Any, name: str) -> None:
    if arguments.csv:
        from ..workflow._monitor.summary import write_csv

        write_csv(arguments.csv, history)
        say(f"wrote the table to {arguments.csv}")
    if arguments.report:
        from ..workflow._monitor.report import write_trend_report

        write_trend_report(arguments.report, history, present, name)
        say(f"wrote the report to {arguments.report}")


def _moment(text: str, time_of_day: time = time.min) -> str:
    """Give a local time in ISO 8601. A date alone is taken at ``time_of_day``."""
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ArgumentTypeError(
            f"{text!r} is not a date, such as 2026-03-01 or 2026-03-01T14:30"
        ) from None
    if len(text) <= len("2026-03-01"):
        moment = datetime.combine(moment, time_of_day)
    elif moment.tzinfo:
        moment = moment.astimezone().replace(tzinfo=None)
    return moment.isoformat(timespec="seconds")


def _baseline(text: str) -> dict[str, Any]:
    from .._monitoring.rises import MIN_BASELINE
    from ..workflow._monitor.baselines import MAX_BASELINE

    if text.isdecimal():
        if not MIN_BASELINE <= int(text) <= MAX_BASELINE:
            raise ArgumentTypeError(
                f"a baseline takes {MIN_BASELINE} to {MAX_BASELINE:,} recordings, and "
                f"is best with 40 or more; got {text}"
            )
        return {"count": int(text)}
    first, separator, last = text.partition("..")
    if not (separator and first[:1].isdigit()):
        # It need not exist any more, once the history holds its readings.
        return {"folder": str(Path(text).expanduser().resolve())}
    dates = [_moment(first), _moment(last, time.max)]
    if dates[0] > dates[1]:
        raise ArgumentTypeError(f"{text!r} ends before it begins")
    return {"dates": dates}
