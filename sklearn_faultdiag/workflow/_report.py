"""Self-contained HTML pages: the result first, then quality findings, then evidence."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import sklearn_faultdiag

from .._core.files import write_atomically
from .._core.imports import import_optional
from ..evaluation import Evaluation
from ..io._words import signal_unit
from . import _pictures
from ._diagnosis import describe_missed_faults
from ._explanation import explain_training
from ._inspection import Inspection
from ._inspection.conclusions import CONDITIONS, NEEDS_ATTENTION
from ._inspection.pictures import (
    channel_pictures,
    channels_to_draw,
    envelope_picture,
)
from ._model import MAX_DRAWN_FILES, Diagnosis, Model

_PICTURES_PER_FILE = 2
# How each condition is shown: see page.html.
_TONES = {
    "alarm": "bad",
    "alert": "doubt",
    "not judged": "idle",
    "stopped": "idle",
}
_WORST_FIRST = "bad", "doubt", "idle", "good"


class _Row(NamedTuple):
    """One file of a diagnosis report."""

    diagnosis: Diagnosis
    inspection: Inspection | None
    tone: str


def write_training_report(
    path: str | os.PathLike[str],
    model: Model,
    dataset: Any,
    evaluation: Evaluation | None,
) -> None:
    """Write a model's accuracy, what tells its classes apart, and its data's quality.

    The explanation needs held-out data, so the recipe is trained once more.

    Parameters
    ----------
    path : str or path
        The HTML file to write.
    model : Model
        The trained model.
    dataset : Bunch
        What it was trained on, from `~sklearn_faultdiag.io.load_folder`.
    evaluation : Evaluation or None
        From `~sklearn_faultdiag.evaluation.evaluate`; None if the data were too few.
    """
    pictures = _pictures.class_pictures(model)
    write_page(
        path,
        "training",
        model=model,
        dataset=dataset,
        result=evaluation,
        missed=evaluation and describe_missed_faults(evaluation, model.healthy_classes),
        explanation=explain_training(model, dataset) if evaluation else None,
        pictures=pictures,
    )


def write_diagnosis_report(
    path: str | os.PathLike[str],
    model: Model,
    diagnoses: Iterable[Diagnosis],
    *,
    inspections: Iterable[Inspection] = (),
    errors: Mapping[str, str] | None = None,
) -> None:
    """Write the verdicts, the worst first, and draw up to 50 that are not healthy.

    Parameters
    ----------
    path : str or path
        The HTML file to write.
    model : Model
        The model that gave the verdicts.
    diagnoses : iterable of Diagnosis
        From `Model.diagnose`.
    inspections : iterable of Inspection, optional
        Of the same files, to add their defect lines and envelope spectra.
    errors : dict of str to str, optional
        The files that could not be judged, and why.
    """
    by_file = {inspection.file: inspection for inspection in inspections}
    rows = [
        _Row(
            item,
            by_file.get(item.file),
            _verdict_tone(model, item, by_file.get(item.file)),
        )
        for item in diagnoses
    ]
    rows.sort(
        key=lambda row: (_WORST_FIRST.index(row.tone), -(row.diagnosis.novelty or 0))
    )
    attention = [row for row in rows if row.tone != "good"]
    drawable = [
        r
        for r in (attention if len(rows) > 1 else rows)
        if r.diagnosis.sample is not None
    ]
    evidence = []
    for diagnosis, inspection, tone in drawable[:MAX_DRAWN_FILES]:
        pictures = list(_pictures.verdict_pictures(model, diagnosis))
        if inspection:
            pictures += [
                envelope_picture(inspection, n) for n in channels_to_draw(inspection, 1)
            ]
        evidence.append((diagnosis, tone, pictures))
    write_page(
        path,
        "diagnosis",
        model=model,
        rows=rows,
        attention=attention,
        counts=Counter(row.diagnosis.verdict for row in rows),
        errors=errors or {},
        findings=[finding for row in rows for finding in row.diagnosis.findings],
        evidence=evidence,
    )


def _verdict_tone(
    model: Model, diagnosis: Diagnosis, inspection: Inspection | None
) -> str:
    """Choose how a verdict is shown. It is never green beside the lines of a defect."""
    if diagnosis.reason:
        tone = "doubt"
    elif diagnosis.verdict in model.healthy_classes:
        tone = "good"
    else:
        tone = "bad" if model.healthy_classes else "idle"
    if inspection and inspection.condition in NEEDS_ATTENTION:
        return min(tone, _TONES[inspection.condition], key=_WORST_FIRST.index)
    return tone


def write_inspection_report(
    path: str | os.PathLike[str],
    inspection: Inspection | Iterable[Inspection],
    *,
    errors: Mapping[str, str] | None = None,
) -> None:
    """Write a machine's condition and the next step, with the spectra that show it.

    Parameters
    ----------
    path : str or path
        The HTML file to write.
    inspection : Inspection, or an iterable of them
        From `inspect_recording`. Several give a table, the worst first, and pictures of
        up to 50 that are in alert or alarm.
    errors : dict of str to str, optional
        The files that could not be inspected, and why.
    """
    items = [inspection] if isinstance(inspection, Inspection) else list(inspection)
    if len(items) == 1 and not errors:
        names = channels_to_draw(items[0])
        pictures = [p for name in names for p in channel_pictures(items[0], name)]
        write_page(path, "inspection", inspection=items[0], pictures=pictures)
        return
    items.sort(key=lambda item: item.urgency, reverse=True)
    attention = [item for item in items if item.condition in NEEDS_ATTENTION]
    counts = Counter(item.condition for item in items)
    counts["not judged"] += len(errors or {})
    found = {
        condition: counts[condition] for condition in CONDITIONS if counts[condition]
    }
    evidence = [
        (item, list(islice(channel_pictures(item, name), _PICTURES_PER_FILE)))
        for item in attention[:MAX_DRAWN_FILES]
        for name in channels_to_draw(item, 1)
    ]
    write_page(
        path,
        "inspections",
        inspections=items,
        attention=attention,
        rest=items[len(attention) :],
        errors=errors or {},
        counts=found,
        worst=next(iter(found), "not judged"),
        evidence=evidence,
        n_drawable=len(attention),
    )


def write_page(path: str | os.PathLike[str], template: str, **values: Any) -> None:
    """Fill in a template, and write the page whole or not at all."""
    jinja2 = import_optional("jinja2", extra="plot", purpose="A report")
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["percent"] = "{:.1%}".format
    environment.filters["when"] = _local_time
    environment.filters["unit_in_name"] = lambda name: signal_unit(name, None)
    environment.filters["tone"] = _TONES.get
    page = environment.get_template(f"{template}.html").render(
        version=sklearn_faultdiag.__version__,
        now=datetime.now(),
        max_channels=_pictures.MAX_CHANNELS,
        **values,
    )
    with write_atomically(path) as file:
        file.write(page.encode(errors="backslashreplace"))


def _local_time(time: datetime | str) -> str:
    """Spell out a time; one in ISO 8601 is converted to this computer's zone."""
    if isinstance(time, str):
        time = datetime.fromisoformat(time).astimezone()
    return f"{time:%Y-%m-%d %H:%M:%S}"
