"""``faultdiag train``: from a folder to an evaluated, saved model."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from .. import workflow
from .._core.files import check_replaceable, one_line
from . import _options
from ._terminal import name_some, show, wants_progress

SUMMARY = "evaluate, fit and save a model"
_RECIPES = ("diagnoser", "meemd-wkelm", "kpls-kelm")


def add_arguments(parser: ArgumentParser) -> None:
    """Declare the command's arguments."""
    parser.add_argument(
        "folder",
        help="one subfolder for each class (healthy alone will do), or a manifest",
    )
    parser.add_argument(
        "--out", required=True, metavar="MODEL", help="the file to write"
    )
    parser.add_argument(
        "--recipe", choices=_RECIPES, default=_RECIPES[0], help="default: %(default)s"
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
        help="default: 4096, or less for short recordings",
    )
    _options.add_report_option(parser)
    _options.add_reading_options(parser)


def run(arguments: Namespace) -> int:
    """Report on the data, evaluate a recipe, then fit it to everything and save it."""
    import tempfile

    from .. import pipelines
    from .._diagnosis import Diagnoser
    from .._diagnosis.class_names import HEALTHY_NAMES, check_class_names, find_healthy
    from ..io import load_folder
    from ..io._words import signal_unit

    _options.check_report(arguments.report)
    _check_model_target(arguments.out, arguments.report)
    dataset = load_folder(
        arguments.folder,
        window=arguments.window,
        verbose=wants_progress(),
        **_options.reading_options(arguments),
    )
    channels = [
        name if not unit or unit == signal_unit(name, None) else f"{name} in {unit}"
        for name, unit in zip(dataset.channel_names, dataset.channel_units, strict=True)
    ]
    show(
        f"Read {len(dataset.files)} files as {len(dataset.target):,} windows of "
        f"{dataset.window:,} samples at {dataset.fs:g} Hz, from "
        f"{'channels' if len(channels) > 1 else 'channel'} {', '.join(channels)}."
    )
    for reason, files in _by_message(dataset.skipped):
        show(f"Passed over {files}: {reason}.")
    unused = dict(dataset.skipped)
    notes = [(f.path, f.message) for f in dataset.findings if f.path not in unused]
    for message, files in _by_message(notes):
        show(f"{files}: {message}" if files else message)
    classes = sorted(set(dataset.target.tolist()))
    check_class_names(classes)
    if not find_healthy(classes, arguments.healthy):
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
        show("The files of one unit were held out together, as one recording.")
    return evaluation


def _by_message(notes: Iterable[tuple[str | None, str]]) -> list[tuple[str, str]]:
    """Give each message once, with the files that it concerns."""
    files: dict[str, list[str]] = {}
    for path, message in notes:
        files.setdefault(message, []).extend([path] if path else [])
    return [(one_line(message), name_some(paths)) for message, paths in files.items()]
