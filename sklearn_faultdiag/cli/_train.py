"""``faultdiag train``: from a folder to an evaluated, saved model."""

from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import workflow
from .._core.files import check_replaceable, one_line
from . import _options
from ._terminal import name_some, show, wants_progress

SUMMARY = "train a model on labelled recordings, test it and save it"
_RECIPES = ("diagnoser", "meemd-wkelm", "kpls-kelm")
_MAX_FINDINGS = 5  # Printed of each kind.


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "folder",
        help="a folder with a subfolder of recordings for each class, a folder named "
        "healthy, or a manifest",
    )
    parser.add_argument(
        "--out", required=True, metavar="MODEL", help="the model file to write"
    )
    parser.add_argument(
        "--recipe",
        choices=_RECIPES,
        default=_RECIPES[0],
        help="the pipeline to train (default: %(default)s)",
    )
    parser.add_argument(
        "--healthy",
        default="auto",
        metavar="CLASS",
        help="the healthy class, unless it is named healthy, normal, N, ok, good or "
        "baseline",
    )
    parser.add_argument(
        "--window",
        type=int,
        metavar="SAMPLES",
        help="the length of the pieces that recordings are cut into (default: 4096, or "
        "less for short recordings)",
    )
    _options.add_report_option(parser)
    _options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    """Report on the data, evaluate a recipe, then fit it to everything and save it."""
    _options.check_report(arguments.report)
    _check_model_target(arguments.out, arguments.report)

    import tempfile

    from .. import pipelines
    from .._diagnosis import Diagnoser
    from .._diagnosis.class_names import HEALTHY_NAMES, check_class_names, find_healthy
    from ..io import load_folder
    from ..workflow._diagnosis import describe_missed_faults

    # Only its name can say that a folder without subfolders holds no faults.
    name = Path(arguments.folder).expanduser().resolve().name
    is_healthy = name == arguments.healthy or find_healthy([name])
    dataset = load_folder(
        arguments.folder,
        window=arguments.window,
        label=name if is_healthy else None,
        verbose=wants_progress(),
        **_options.reading_options(arguments),
    )
    _describe_data(dataset)
    classes = sorted(set(dataset.target.tolist()))
    check_class_names(classes)
    if not (healthy := find_healthy(classes, arguments.healthy)):
        show(
            "No class is known to be the healthy one. Name it with --healthy, or call "
            f"it one of: {', '.join(HEALTHY_NAMES)}."
        )

    make = getattr(pipelines, f"make_{arguments.recipe.replace('-', '_')}")
    with tempfile.TemporaryDirectory() as cache:
        # Only decomposing costs more than reading its result back, fold after fold.
        memory = cache if arguments.recipe == "meemd-wkelm" else None
        recipe = make(n_jobs=-1, memory=memory)
        if not isinstance(recipe, Diagnoser):
            recipe = Diagnoser(recipe)
        recipe.set_params(healthy=arguments.healthy)
        evaluation = _evaluate(recipe, dataset)
        if evaluation and (missed := describe_missed_faults(evaluation, healthy)):
            show(missed)
        model = workflow.Model.train(dataset, recipe)
        model.save(arguments.out)
        show(f"Saved the model to {one_line(arguments.out)}.")
        if arguments.report:  # It trains once more, so the cache must still be there.
            workflow.write_training_report(arguments.report, model, dataset, evaluation)
            show(f"Wrote the report to {one_line(arguments.report)}.")
    return 0


def _check_model_target(path: str, report: str | None) -> None:
    """Refuse an ``--out`` that cannot be written, or that holds something else."""
    from .._storage.archive import is_model_file

    target = check_replaceable(path, "a model", is_model_file)
    if report and target == Path(report).expanduser().resolve():
        raise ValueError(f"--out and --report are both {path}. Give two names.")


def _evaluate(recipe: Any, dataset: Any) -> Any:
    import numpy as np

    from .._splitting.folds import TooFewWindowsError
    from ..evaluation import evaluate

    try:
        evaluation = evaluate(
            recipe,
            dataset.data,
            dataset.target,
            dataset.groups,
            conditions=dataset.conditions,
            verbose=wants_progress(),
        )
    except TooFewWindowsError as error:
        show(f"\nNot evaluated, so the model's accuracy is not known. {error}\n")
        return None
    show(f"\n{evaluation}\n")
    if len(evaluation.classes) == 1 and evaluation.misjudged:
        rows = np.isin(dataset.groups, evaluation.misjudged)
        files = [dataset.files[k] for k in np.unique(dataset.recording[rows])]
        show(f"False alarms: {name_some(files)}.")
    if any(dataset.units) and evaluation.n_recordings < len(dataset.files):
        show("Each machine's files were held out together, and count as one recording.")
    return evaluation


def _describe_data(dataset: Any) -> None:
    """Print what was read, what was passed over, and the faults of the measurement."""
    from ..io._words import signal_unit

    n_files, recordings = len(dataset.files), dataset.recording.tolist()
    labels = dict(zip(recordings, dataset.target.tolist(), strict=True))
    counts = sorted(Counter(labels.values()).items())
    channels = [
        name if not unit or unit == signal_unit(name, None) else f"{name} in {unit}"
        for name, unit in zip(dataset.channel_names, dataset.channel_units, strict=True)
    ]
    show(
        f"Read {n_files:,} file{'s' * (n_files > 1)}: "
        f"{', '.join(f'{label} ({count:,})' for label, count in counts)}.\n"
        f"Cut {'channels' if len(channels) > 1 else 'channel'} {name_some(channels)} "
        f"into {len(dataset.target):,} windows of {dataset.window:,} samples at "
        f"{dataset.fs:,g} Hz."
    )
    for reason, files in _by_message(dataset.skipped):
        show(f"Passed over {files}: {reason}.")
    unused = dict(dataset.skipped)
    findings = [finding for finding in dataset.findings if finding.path not in unused]
    for kind in dict.fromkeys(finding.kind for finding in findings):
        notes = _by_message((f.path, f.message) for f in findings if f.kind == kind)
        for message, files in notes[:_MAX_FINDINGS]:
            show(f"{files}: {message}" if files else message)
        if rest := notes[_MAX_FINDINGS:]:
            show(f"... and {len(rest):,} more of this kind, which --report lists.")


def _by_message(notes: Iterable[tuple[str | None, str]]) -> list[tuple[str, str]]:
    """Give each message once, with the files that it concerns."""
    files: dict[str, list[str]] = {}
    for path, message in notes:
        files.setdefault(message, []).extend([path] if path else [])
    return [(one_line(message), name_some(paths)) for message, paths in files.items()]
