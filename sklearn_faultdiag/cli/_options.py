"""The options that several commands share, and the types of their values."""

import argparse
import math
from pathlib import Path
from typing import Any

from .._core.files import check_writable
from .._core.imports import import_optional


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


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    """Return keywords for `read_recording`, `load_folder` or `Model.read`."""
    return {name: getattr(arguments, name) for name in ("fs", "channels")}


def add_report_option(parser: argparse.ArgumentParser) -> None:
    """Add ``--report``; call `check_report` on its value before any long work."""
    parser.add_argument(
        "--report",
        type=_html_file,
        metavar="FILE.html",
        help="write a self-contained page with pictures",
    )


def check_report(path: str | None) -> None:
    """Refuse a report that could not be written."""
    if path:
        check_writable(path)
        for module in "matplotlib", "jinja2":
            import_optional(module, extra="plot", purpose="A report")


def add_defect_options(parser: argparse.ArgumentParser) -> None:
    """Add ``--rpm``, and two ways to give ``arguments.fault_orders``."""
    group = parser.add_argument_group("defect lines")
    group.add_argument(
        "--rpm",
        type=positive_number,
        help="the shaft speed (default: what the file states)",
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
