"""The options that several commands share, and the types of their values."""

import argparse
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .._core.files import check_replaceable
from .._core.imports import import_optional
from ._terminal import name_some, say

_READING_OPTIONS = (
    *("fs", "channels", "unit", "tacho", "pulses_per_revolution"),
    *("format", "encoding", "delimiter", "decimal", "header_row"),
)
_REPORT_MARK = b"Written by sklearn_faultdiag"


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Add the options of `read_recording`; `reading_options` collects their values."""
    group = parser.add_argument_group("reading files")
    group.add_argument(
        "--fs",
        type=positive_number,
        metavar="HZ",
        help="the rate of files that state none",
    )
    group.add_argument(
        "--channels",
        type=_split,
        action="extend",
        metavar="A,B",
        help="the channels or variables to read, by name or by index from 0",
    )
    group.add_argument(
        "--unit",
        type=_units,
        help="the samples' unit, whatever the file says: g, mg, m/s2, mm/s, in/s, um, "
        "mil, Pa, V...; or one for each channel, with commas",
    )
    group.add_argument(
        "--tacho",
        metavar="CHANNEL",
        help="the channel of tacho pulses, if its name does not say so",
    )
    group.add_argument(
        "--pulses-per-revolution",
        type=_whole_number(1),
        metavar="N",
        help="of the tacho (default: 1)",
    )
    group = parser.add_argument_group("if a file is misread (default: detected)")
    group.add_argument(
        "--format",
        type=_format,
        help="csv (any text table), xlsx, parquet, mat, hdf5, npy, npz, wav, flac, "
        "tdms, lvm or uff",
    )
    group.add_argument(
        "--encoding", type=_text_option("encoding"), help="such as utf-16 or cp1252"
    )
    group.add_argument(
        "--delimiter",
        type=_text_option("delimiter"),
        metavar="CHARACTER",
        help="between a table's cells; or tab, or space",
    )
    group.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="'.' or ','"
    )
    group.add_argument(
        "--header-row",
        type=_whole_number(0),
        metavar="LINE",
        help="the line that names the columns, counting from 1; 0 if there is none",
    )


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return keywords for `read_recording`, `load_folder` or `Model.read`."""
    return {name: getattr(arguments, name) for name in _READING_OPTIONS}


def list_files(paths: list[str]) -> list[str]:
    """Replace each folder by the recordings under it, and say what is passed over."""
    from ..io._folder.listing import find_recordings

    files = []
    for path in paths:
        if not (folder := Path(path).expanduser()).is_dir():
            files.append(path)
            continue
        found, skipped = find_recordings(folder)
        if not found:
            raise ValueError(f"There are no recordings in the folder {path}.")
        files += map(str, found)
        if others := [file for file, reason in skipped if reason != "hidden"]:
            say(f"passed over what is not a recording: {name_some(others)}")
    return files


def add_report_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--report``; call `check_report` on its value before any long work."""
    parser.add_argument(
        "--report",
        type=_html_file,
        metavar="FILE.html",
        help="write a self-contained page with pictures",
    )


def check_report(path: str | None) -> None:
    """Refuse a report that could not be written, or would replace something else."""
    if path:
        check_replaceable(path, "a report", _is_report)
        for module in "matplotlib", "jinja2":
            import_optional(module, extra="plot", purpose="A report")


def _is_report(path: Path) -> bool:
    with path.open("rb") as file:
        is_page = file.read(15).lower() == b"<!doctype html>"
        return is_page and _REPORT_MARK in file.read()


def add_defect_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--rpm``, and two ways to give ``arguments.fault_orders``."""
    group = parser.add_argument_group("defect lines")
    group.add_argument(
        "--rpm",
        type=positive_number,
        help="the shaft speed, within 6%% (default: what the file states)",
    )
    orders = group.add_mutually_exclusive_group()
    orders.add_argument(
        "--fault-orders",
        type=_fault_orders,
        metavar="NAME=ORDER,...",
        help="impacts per turn of the shaft, such as inner=5.415,outer=3.585",
    )
    orders.add_argument(
        "--bearing",
        type=_bearing,
        dest="fault_orders",
        metavar="BALLS,BALL,PITCH[,ANGLE]",
        help="number of balls, ball and pitch diameters, contact angle in degrees",
    )


def _split(text: str) -> list[str]:
    return [part.strip() for part in text.split(",")]


def positive_number(text: str) -> float:
    """Parse an option's value."""
    try:
        if 0 < (value := float(text)) < math.inf:
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a positive number, such as 12.5")


def _whole_number(minimum: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if text.isdecimal() and int(text) >= minimum:
            return int(text)
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a whole number of at least {minimum}"
        )

    return parse


def _checked(check: Callable[[], Any]) -> Any:
    """Report the library's refusal of a value as a mistake in the arguments."""
    try:
        return check()
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from error


def _units(text: str) -> list[str]:
    from ..signal._units import check_unit

    return _checked(lambda: [check_unit(part).symbol for part in _split(text)])


def _format(text: str) -> str:
    from ..io._formats import check_format

    return _checked(lambda: check_format(text).name)


def _text_option(name: str) -> Callable[[str], str]:
    def parse(text: str) -> str:
        from ..io._text.options import check_text_options

        return _checked(lambda: getattr(check_text_options(**{name: text}), name))

    return parse


def _html_file(text: str) -> str:
    # A forgotten name would otherwise make the next recording the report.
    if Path(text).suffix.lower() not in (".html", ".htm"):
        raise argparse.ArgumentTypeError(f"{text!r} does not end in .html")
    return text


def _fault_orders(text: str) -> dict[str, float]:
    pairs = [part.partition("=") for part in _split(text)]
    orders = {name.strip(): order for name, _, order in pairs if name and order}
    if len(orders) < len(pairs):
        raise argparse.ArgumentTypeError(
            f"{text!r} is not a list of different NAME=ORDER, such as "
            "inner=5.415,outer=3.585"
        )
    return {name: positive_number(order) for name, order in orders.items()}


def _bearing(text: str) -> dict[str, float]:
    from ..signal import defect_orders

    count, *sizes = _split(text)
    try:
        if len(sizes) not in (2, 3):
            raise ValueError("three or four numbers are needed, such as 9,7.94,39.04")
        return defect_orders(int(count), *map(float, sizes))
    except ValueError as error:
        raise argparse.ArgumentTypeError(f"{text!r}: {error}") from error
