"""The training report's account of what tells the classes apart."""

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from .._core.recordings import group_parameters
from .._decomposition.base import Decomposer
from .._splitting.folds import plan_folds
from ..evaluation import Explanation, Importance, explain
from ..plot import ExplanationDisplay
from ._model import Model
from ._pictures import Picture, draw_picture

# The windows explained hold about this many samples, which takes some seconds.
_SAMPLES, _DECOMPOSED_SAMPLES = 2**18, 2**16
_FEWEST_WINDOWS, _MOST_WINDOWS = 16, 96
_MAX_CHANNELS, _MAX_BARS, _MAX_NAMED = 3, 8, 3


class ClassEvidence(NamedTuple):
    """The bands and features that most tell one class from the others."""

    label: Any
    bands: list[Importance]
    features: list[Importance]


class TrainingExplanation(NamedTuple):
    """What ``templates/explanation.html`` shows."""

    found: Explanation
    classes: list[ClassEvidence]
    pictures: list[Picture]


def explain_training(model: Model, dataset: Any) -> TrainingExplanation | None:
    """Explain a model's recipe on one fold; None if there is a single class.

    The model has seen every recording, so a copy is trained without that fold.
    """
    if len(model.classes) < 2:
        return None
    X, y = dataset.data, dataset.target
    folds = plan_folds(X, y, dataset.groups)
    train, test = max(folds.splits, key=lambda split: len(set(y[split[1]])))
    if len(set(y[test])) < 2:
        return None
    estimator = clone(model.diagnoser.estimator)
    groups = dict.fromkeys(group_parameters(estimator), folds.groups[train])
    estimator.fit(X[train], y[train], **groups)
    decomposes = any(isinstance(s, Decomposer) for s in estimator.get_params().values())
    n_windows = (_DECOMPOSED_SAMPLES if decomposes else _SAMPLES) // X[0].size
    found = explain(
        estimator,
        X[test],
        y[test],
        fs=model.fs,
        channel_names=model.channel_names,
        max_windows=int(np.clip(n_windows, _FEWEST_WINDOWS, _MOST_WINDOWS)),
        max_channels=_MAX_CHANNELS,
    )
    classes = [
        ClassEvidence(label, _best(found.bands, label), _best(found.features, label))
        for label in found.bands[0].by_class
    ]
    return TrainingExplanation(found, classes, _draw(found))


def _best(parts: list[Importance], label: Any) -> list[Importance]:
    """Give a class's leading parts with its own shares, if they are clear."""
    # A class takes part in about 2 / n_classes of the pairs, which widens its error.
    own = [
        part._replace(
            share=part.by_class[label],
            error=part.error * (len(part.by_class) / 2) ** 0.5,
        )
        for part in parts
    ]
    clear = [part for part in own if part.is_clear]
    return sorted(clear, key=lambda part: -part.share)[:_MAX_NAMED]


def _draw(found: Explanation) -> list[Picture]:
    def draw(ax: Any, kind: str) -> None:
        ExplanationDisplay.from_explanation(found, kind, max_bars=_MAX_BARS, ax=ax)

    captions = {
        "bands": "How much the model relies on each frequency band.",
        "channels": "The channels that the model relies on most.",
        "modes": "The modes that count most.",
        "features": "The features that the model relies on most.",
    }
    pictures = []
    for kind, caption in captions.items():
        parts = getattr(found, kind)
        if kind == "bands" or any(part.is_clear for part in parts):
            height = 3.0 if kind == "bands" else 0.8 + 0.25 * len(parts[:_MAX_BARS])
            caption += " Whiskers show one standard error."
            pictures.append(draw_picture(caption, draw, kind, height=height))
    return pictures
