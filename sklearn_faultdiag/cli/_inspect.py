"""``faultdiag inspect``: what each file holds."""

import contextlib
from argparse import ArgumentParser, Namespace
from typing import Any

from .. import workflow
from . import _options
from ._terminal import (
    USER_ERRORS,
    describe_error,
    json_list,
    progress,
    say,
    show,
    show_json,
)

SUMMARY = "say what each file holds; --report draws it"
_FIELDS = "file fs n_times channels ignored rpm defect_scores defect_lines"


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "files", nargs="+", metavar="file", help="recordings, or folders of them"
    )
    parser.add_argument(
        "--json",
        action="store_true",
        help="print JSON: a list, unless one file is given",
    )
    _options.add_report_option(parser)
    _options.add_reading_options(parser)
    _options.add_defect_options(parser)


def run(arguments: Namespace) -> int:
    """Print each file's rate, channels, quality and defect lines; draw one if asked."""
    _options.check_report(arguments.report)
    files = _options.list_files(arguments.files)
    if arguments.report and len(files) > 1:
        raise ValueError(f"--report draws one file, and {len(files):,} were given.")
    if len(files) == 1 and files == arguments.files:
        _print_result(files[0], arguments, show_json)
        return 0
    status = 0
    with json_list() if arguments.json else contextlib.nullcontext() as append:
        for file in progress(files, "Inspecting", "file"):
            try:
                _print_result(file, arguments, append)
            except BrokenPipeError:
                raise
            except USER_ERRORS as error:
                status = 1
                say(f"error: {describe_error(error)}")
                if append:
                    append({"file": file, "error": describe_error(error)})
    return status


def _print_result(file: str, arguments: Namespace, print_json: Any) -> None:
    from ..io import read_recording

    recording = read_recording(file, **_options.reading_options(arguments))
    inspection = workflow.inspect_recording(
        recording, rpm=arguments.rpm, fault_orders=arguments.fault_orders
    )
    if arguments.json:
        entry = {name: getattr(inspection, name) for name in _FIELDS.split()}
        print_json(entry | {"findings": [f._asdict() for f in inspection.findings]})
    else:
        show(inspection, names=[recording.path])
    if arguments.report:
        workflow.write_inspection_report(arguments.report, inspection)
        say(f"wrote the report to {arguments.report}")
