"""The verdict on one recording, from its windows' classes and its signatures."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.validation import FloatArray, Indices
from .._monitoring.baseline import Baseline
from .._monitoring.departure import judge_recording, plan_parts, strongest_run
from .._monitoring.indicators import Layout

UNKNOWN = "unknown"
# Fewer windows of another class, in a row, may be the classifier's mistakes.
_SHORTEST_RUN = 3


class Verdict(NamedTuple):
    """What `Diagnoser.diagnose` finds for one recording.

    Attributes
    ----------
    recording : object
        Its name in ``groups``, or None if there were no groups.
    verdict : object
        A trained class, or ``"unknown"``.
    nearest : object
        The class that most windows were given, even if the verdict is unknown.
    agreement : float
        The share of windows that were given that class.
    novelty : float
        The distance from the training recordings of that class, over its limit. Above
        1 the verdict is unknown.
    reason : {"spectrum", "level", "split", "confusable"} or None
        Why the verdict is unknown. "spectrum": the spectrum, of the signal or its
        envelope, is unlike that of the class. "level": it is alike, but far louder or
        quieter. "split": the windows disagree. "confusable": held-out training
        recordings show that the class is not told apart from another.
    level_change : float
        Decibels above what is expected of that class, in the channel that differs most.
    n_windows : int
        The number of windows.
    likeliest : tuple
        ``nearest``, then any other class that the evidence leaves open.
    indicator : str or None
        The condition indicator that deviates most, as in `Departure`.
    channels : tuple of int
        The channels that depart from the healthy class or, if there is none, from
        ``nearest``.
    span : tuple of int or None
        If only a part of the recording departs, its first window and one past its last,
        counted within the recording.
    """

    recording: Any
    verdict: Any
    nearest: Any
    agreement: float
    novelty: float
    reason: str | None
    level_change: float
    n_windows: int
    likeliest: tuple[Any, ...] = ()
    indicator: str | None = None
    channels: tuple[int, ...] = ()
    span: tuple[int, int] | None = None


class Evidence(NamedTuple):
    """What a fitted `Diagnoser` knows of its classes.

    Attributes
    ----------
    classes : list
        The labels.
    healthy : list of int
        The numbers of the healthy classes.
    baselines : list of Baseline
        One for each class.
    layout : Layout
        That of the baselines' signatures.
    confusion : ndarray of shape (n_classes, n_classes) or None
        As `confusion_shares` gives it, for held-out training recordings.
    odds : float
        How many times likelier than any other a class must be, to be the verdict.
    """

    classes: list[Any]
    healthy: list[int]
    baselines: list[Baseline]
    layout: Layout
    confusion: FloatArray | None
    odds: float


def reach_verdict(
    name: Any, class_of: Indices, signatures: NDArray[Any], evidence: Evidence
) -> Verdict:
    """Judge a recording, given the class and the signature of each of its windows."""
    classes, healthy, baselines, layout, _, odds = evidence
    votes = np.bincount(class_of, minlength=len(classes))
    nearest = int(votes.argmax())
    # A fault stays one if some windows look otherwise. Health has to last throughout.
    is_strict = nearest in healthy or not healthy
    judged = signatures if is_strict else signatures[class_of == nearest]
    found = judge_recording(judged, baselines[nearest], layout, in_parts=is_strict)
    located = (
        found
        if is_strict
        else judge_recording(signatures, baselines[healthy[0]], layout)
    )

    contenders = votes * odds > votes[nearest]
    run = _dissenting_run(class_of, nearest, baselines[nearest]) if is_strict else None
    if run is not None:
        dissent = class_of[slice(*run)]
        contenders[np.bincount(dissent[dissent != nearest]).argmax()] = True
    confusable = confusable_with(nearest, evidence.confusion, odds)
    reason = None
    if found.novelty > 1:
        reason = "level" if found.indicator in ("level", "balance") else "spectrum"
    elif contenders.sum() > 1:
        reason = "split"
    elif confusable:
        reason = "confusable"
    by_votes = [k for k in np.argsort(-votes, kind="stable") if contenders[k]]
    return Verdict(
        recording=name,
        verdict=UNKNOWN if reason else classes[nearest],
        nearest=classes[nearest],
        agreement=int(votes[nearest]) / len(class_of),
        novelty=found.novelty,
        reason=reason,
        level_change=found.level_change,
        n_windows=len(class_of),
        likeliest=tuple(classes[k] for k in dict.fromkeys([*by_votes, *confusable])),
        indicator=found.indicator,
        channels=tuple(located.channels),
        span=located.span or run,
    )


def confusable_with(k: int, confusion: FloatArray | None, odds: float) -> list[int]:
    """List the classes that were taken for class k nearly as often as it was."""
    if confusion is None:
        return []
    given = confusion[:, k]
    rivals = (given * odds > given[k]) & (np.arange(len(given)) != k)
    if given[k] == 0 and not rivals.any():  # It was always taken for something else.
        return [int(confusion[k].argmax())]
    return [j for j in np.argsort(-given, kind="stable").tolist() if rivals[j]]


def _dissenting_run(
    class_of: Indices, nearest: int, baseline: Baseline
) -> tuple[int, int] | None:
    """Find a lasting stretch in which most windows were given another class."""
    start, stop = strongest_run(np.where(class_of == nearest, -2.0, 1.0))
    length = max(plan_parts(len(class_of), baseline)[1], _SHORTEST_RUN)
    return (start, stop) if stop - start >= length else None
