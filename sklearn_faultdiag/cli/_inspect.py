"""``faultdiag inspect``: a machine's condition from one recording, with no training."""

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

SUMMARY = "look for faults in each file, with no training"
_FIELDS = "file fs n_times ignored condition rpm defect_scores defect_lines families"
_CHANNEL_FIELDS = (
    "unit velocity_rms zone shaft_amplitudes shaft_velocities rotor_pattern"
)
_MACHINE_CLASSES = "medium-rigid", "medium-flexible", "large-rigid", "large-flexible"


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
    _options.add_defect_options(parser)
    group = parser.add_argument_group("severity and gears")
    group.add_argument(
        "--machine-class",
        choices=_MACHINE_CLASSES,
        help="for the ISO 20816-3 zone: medium is 15 to 300 kW, and large is more; "
        "rigid or flexible is its support",
    )
    group.add_argument(
        "--teeth", type=int, metavar="N", help="number of teeth of a gear on the shaft"
    )
    _options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    """Print each file's condition, signal quality and figures; draw them if asked."""
    _options.check_report(arguments.report)
    files = _options.list_files(arguments.files)
    inspections: list[Any] = []
    errors = {}
    if len(files) == 1 and files == arguments.files:
        inspections.append(_inspect(files[0], arguments, show_json))
    else:
        with json_list() if arguments.json else contextlib.nullcontext() as append:
            for file in progress(files, "Inspecting", "file"):
                try:
                    inspection = _inspect(file, arguments, append)
                except BrokenPipeError:
                    raise
                except USER_ERRORS as error:
                    errors[file] = describe_error(error)
                    say(f"error: {errors[file]}")
                    if append:
                        append({"file": file, "error": errors[file]})
                    continue
                if arguments.report:
                    _keep(inspections, inspection, is_alone=len(files) == 1)
    if arguments.report:
        workflow.write_inspection_report(arguments.report, inspections, errors=errors)
        say(f"wrote the report to {arguments.report}")
    return 1 if errors else 0


def _inspect(file: str, arguments: Namespace, print_json: Any) -> Any:
    from ..io import read_recording

    recording = read_recording(file, **_options.reading_options(arguments))
    inspection = workflow.inspect_recording(
        recording,
        rpm=arguments.rpm,
        fault_orders=arguments.fault_orders,
        machine_class=arguments.machine_class,
        teeth=arguments.teeth,
    )
    if arguments.json:
        print_json(_as_json(inspection))
    else:
        show(inspection, names=[recording.path])
    return inspection


def _keep(inspections: list[Any], inspection: Any, is_alone: bool) -> None:
    """Add an inspection, worst first. Only those to be drawn keep their samples."""
    import bisect
    from dataclasses import replace

    import numpy as np

    from ..workflow._inspection.conclusions import NEEDS_ATTENTION
    from ..workflow._model import MAX_DRAWN_FILES

    no_samples = np.empty((0, 0, 0))
    if not (is_alone or inspection.condition in NEEDS_ATTENTION):
        inspection = replace(inspection, excerpt=no_samples)
    bisect.insort(inspections, inspection, key=lambda item: [-x for x in item.urgency])
    if len(inspections) > MAX_DRAWN_FILES:
        inspections[MAX_DRAWN_FILES] = replace(
            inspections[MAX_DRAWN_FILES], excerpt=no_samples
        )


def _as_json(inspection: Any) -> dict[str, Any]:
    speed, time = inspection.speed, inspection.start_time
    channels = {
        name: inspection.channels[name]
        | {field: getattr(reading, field) for field in _CHANNEL_FIELDS.split()}
        | {"gear": reading.gear and reading.gear._asdict()}
        for name, reading in inspection.readings.items()
    }
    return {name: getattr(inspection, name) for name in _FIELDS.split()} | {
        "start_time": time and time.isoformat(),
        "conclusions": [conclusion._asdict() for conclusion in inspection.conclusions],
        "checked": inspection.coverage.checked,
        "not_checked": inspection.coverage.not_checked,
        "speed": speed._asdict() | {"contradicts_file": speed.contradicts_file},
        "channels": channels,
        "findings": [finding._asdict() for finding in inspection.findings],
    }
