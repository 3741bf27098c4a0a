"""``faultdiag diagnose``: a verdict on each file."""

import contextlib
from argparse import ArgumentParser, Namespace
from collections import Counter
from typing import Any

from .. import workflow
from . import _options
from ._terminal import USER_ERRORS, describe_error, json_list, progress, say, show

SUMMARY = "diagnose recordings with a trained model"
_FIELDS = (
    "verdict",
    "reason",
    "nearest",
    "likeliest",
    "agreement",
    "novelty",
    "channels",
    "span",
    "n_windows",
)
_NOT_HEALTHY = 3


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument("model", help="a file written by train")
    parser.add_argument(
        "files", nargs="+", metavar="file", help="recordings, or folders of them"
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="exit with status 3 if any verdict is not the healthy class",
    )
    parser.add_argument("--json", action="store_true", help="print JSON")
    _options.add_report_option(parser)
    _options.add_reading_options(parser)
    _options.add_defect_options(parser)


def run(arguments: Namespace) -> int:
    """Judge every file that can be read; print each verdict as it is reached."""
    from dataclasses import replace

    import numpy as np

    from ..workflow._model import MAX_DRAWN_FILES

    _options.check_report(arguments.report)
    if arguments.rpm and not arguments.fault_orders:
        say("warning: --rpm has no effect without --fault-orders or --bearing.")
    model = workflow.Model.load(arguments.model)
    if arguments.check and not model.healthy_classes:
        raise ValueError(
            f"--check needs a healthy class, and none of {model.classes} is known as "
            "one. Train again, naming it with --healthy."
        )
    files, errors = _options.list_files(arguments.files), {}
    diagnoses: list[Any] = []
    inspections: list[Any] = []
    n_drawn = 0
    with json_list() if arguments.json else contextlib.nullcontext() as append:
        for file in progress(files, "Diagnosing", "file"):
            try:
                diagnosis, inspection = _judge(file, model, arguments)
            except USER_ERRORS as error:
                errors[file] = describe_error(error)
                say(f"error: {errors[file]}")
                if append:
                    append({"file": file, "verdict": None, "error": errors[file]})
                continue
            if append:
                append(_as_json(file, diagnosis, inspection))
            else:
                lines = inspection.describe_lines() if inspection else []
                names = [diagnosis.file, *model.classes]
                show("\n  ".join([str(diagnosis), *lines]), names=names)
            # Samples are kept only for the files that a report will draw.
            needs_attention = diagnosis.verdict not in model.healthy_classes or bool(
                inspection and inspection.defect_lines
            )
            is_drawn = (needs_attention or not diagnoses) and n_drawn < MAX_DRAWN_FILES
            n_drawn += needs_attention
            if not (arguments.report and is_drawn):
                diagnosis = replace(diagnosis, sample=None)
                inspection = inspection and replace(
                    inspection, excerpt=np.empty((0, 0, 0))
                )
            diagnoses.append(diagnosis)
            inspections += [inspection] if inspection else []
    if len(files) > 1 and not arguments.json:
        counts = Counter(diagnosis.verdict for diagnosis in diagnoses)
        counts["not judged"] += len(errors)
        listed = ", ".join(f"{name} ({n:,})" for name, n in counts.most_common() if n)
        say(f"{len(files):,} files: {listed}")
    if arguments.report:
        workflow.write_diagnosis_report(
            arguments.report, model, diagnoses, inspections=inspections, errors=errors
        )
        say(f"wrote the report to {arguments.report}")
    if arguments.check and any(
        d.verdict not in model.healthy_classes for d in diagnoses
    ):
        return _NOT_HEALTHY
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
