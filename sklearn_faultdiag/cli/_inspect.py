"""``faultdiag inspect``: what one file holds."""

from argparse import ArgumentParser, Namespace

from .. import workflow
from . import _options
from ._terminal import say, show, show_json

SUMMARY = "say what a file holds; --report draws it"
_FIELDS = "file fs n_times channels ignored rpm defect_scores defect_lines"


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("file", help="the recording")
    parser.add_argument("--json", action="store_true", help="print JSON")
    _options.add_report_option(parser)
    _options.add_reading_options(parser)
    _options.add_defect_options(parser)


def run(arguments: Namespace) -> int:
    """Print a file's rate, channels, quality and defect lines, and draw it if asked."""
    from ..io import read_recording

    _options.check_report(arguments.report)
    recording = read_recording(arguments.file, **_options.reading_options(arguments))
    inspection = workflow.inspect_recording(
        recording, rpm=arguments.rpm, fault_orders=arguments.fault_orders
    )
    if arguments.json:
        entry = {name: getattr(inspection, name) for name in _FIELDS.split()}
        show_json(entry | {"findings": [f._asdict() for f in inspection.findings]})
    else:
        show(inspection)
    if arguments.report:
        workflow.write_inspection_report(arguments.report, inspection)
        say(f"wrote the report to {arguments.report}")
    return 0
