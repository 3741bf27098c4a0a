"""``faultdiag diagnose``: a verdict on each file."""

from argparse import ArgumentParser, Namespace
from dataclasses import replace
from typing import Any

from .. import workflow
from . import _options
from ._terminal import USER_ERRORS, describe_error, progress, say, show, show_json

SUMMARY = 'give a verdict on each file, or "unknown"'
_FIELDS = "verdict", "reason", "nearest", "agreement", "novelty", "n_windows"


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", help="a file written by train")
    parser.add_argument("files", nargs="+", metavar="file", help="the recordings")
    parser.add_argument("--json", action="store_true", help="print JSON")
    _options.add_report_option(parser)
    _options.add_reading_options(parser)
    _options.add_defect_options(parser)


def run(arguments: Namespace) -> int:
    """Judge every file that can be read; the status says whether all could."""
    import numpy as np

    from ..workflow._model import MAX_DRAWN_FILES

    _options.check_report(arguments.report)
    if arguments.rpm and not arguments.fault_orders:
        say("warning: --rpm has no effect without --fault-orders or --bearing.")
    model = workflow.Model.load(arguments.model)
    entries, texts, errors = [], [], {}
    diagnoses: list[Any] = []
    inspections: list[Any] = []
    try:
        for file in progress(arguments.files, "Diagnosing", "file"):
            try:
                diagnosis, inspection = _judge(file, model, arguments)
            except USER_ERRORS as error:
                errors[file] = describe_error(error)
                entries.append({"file": file, "verdict": None, "error": errors[file]})
                continue
            entries.append(_as_json(file, diagnosis, inspection))
            lines = inspection.describe_lines() if inspection else []
            texts.append("\n  ".join([str(diagnosis), *lines]))
            # Samples are kept only for the files that a report will draw.
            if not (arguments.report and len(diagnoses) < MAX_DRAWN_FILES):
                diagnosis = replace(diagnosis, sample=None)
                inspection = inspection and replace(
                    inspection, excerpt=np.empty((0, 0, 0))
                )
            diagnoses.append(diagnosis)
            inspections += [inspection] if inspection else []
    finally:  # Ctrl-C loses no verdict that was already reached.
        if arguments.json:
            show_json(entries)
        elif texts:
            show("\n".join(texts))
        for message in errors.values():
            say(f"error: {message}")
    if arguments.report:
        workflow.write_diagnosis_report(
            arguments.report, model, diagnoses, inspections=inspections, errors=errors
        )
        say(f"wrote the report to {arguments.report}")
    return 1 if errors else 0


def _judge(file: str, model: Any, arguments: Namespace) -> tuple[Any, Any]:
    recording = model.read(file, **_options.reading_options(arguments))
    diagnosis, inspection = model.diagnose(recording), None
    if arguments.fault_orders:
        try:
            inspection = workflow.inspect_recording(
                recording, rpm=arguments.rpm, fault_orders=arguments.fault_orders
            )
        except ValueError as error:  # The verdict stands without them.
            say(f"warning: no defect lines were sought. {error}")
    return diagnosis, inspection


def _as_json(file: str, diagnosis: Any, inspection: Any) -> dict[str, Any]:
    entry = {"file": file} | {name: getattr(diagnosis, name) for name in _FIELDS}
    entry["findings"] = [finding._asdict() for finding in diagnosis.findings]
    if inspection:
        entry["defect_lines"] = inspection.defect_lines
    return entry
