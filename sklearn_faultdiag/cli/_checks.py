"""Mistakes that are caught before any long work starts."""

from argparse import Namespace
from pathlib import Path

from .._core.files import check_writable
from .._core.imports import import_optional
from ._terminal import say


def check_common_options(arguments: Namespace) -> None:
    """Refuse a report that could not be written, and note an option with no effect."""
    if arguments.report:
        check_writable(arguments.report)
        for module in "matplotlib", "jinja2":
            import_optional(module, extra="plot", purpose="A report")
    if arguments.command == "diagnose" and arguments.rpm and not arguments.fault_orders:
        say("warning: --rpm has no effect without --fault-orders or --bearing.")


def check_model_target(path: str, report: str | None) -> None:
    """Refuse an ``--out`` that cannot be written, or that would destroy a recording."""
    from .._storage.archive import is_model_file
    from ..io._read import READERS

    target = check_writable(path)
    if report and target == Path(report).expanduser().resolve():
        raise ValueError(f"--out and --report are both {path}. Give two names.")
    is_data = (
        target.suffix.lower() in READERS and target.exists() and target.stat().st_size
    )
    if is_data and not is_model_file(target):
        raise ValueError(f"{path} exists and is not a model. Give --out another name.")
