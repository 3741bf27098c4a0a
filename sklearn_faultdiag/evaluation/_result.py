"""The result of an evaluation, and its text form."""

import textwrap
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv

from .._core.validation import Indices


@dataclass(frozen=True, eq=False)
class Evaluation:
    """What :func:`evaluate` found. Print it for a summary; shares run from 0 to 1.

    Attributes
    ----------
    accuracy : float
        The share of tested windows that were labelled right.
    interval : tuple of float
        A 95% interval for it, in which a recording counts as one trial.
    baseline_accuracy : float
        The accuracy of RMS and kurtosis alone, on the same folds.
    chance : float
        The accuracy of always naming the commonest class.
    recall : dict
        For each class, the share of its windows that were labelled right.
    classes : ndarray of shape (n_classes,)
        The labels, sorted.
    confusion_matrix : ndarray of shape (n_classes, n_classes)
        Counts of windows, by true class (row) and predicted class (column).
    by_condition : dict
        The accuracy under each condition; empty if none were given.
    evidence : {"held-out recordings", "time blocks", "mixed"}
        How the test windows were kept from training. Time blocks are the weaker.
    time_block_classes : list
        The classes with a single recording, which were split in time.
    duplicates : list of list
        The groups that hold the same recording, and so counted as one.
    n_recordings, n_splits : int
        The numbers of distinct groups and of folds.
    tested : ndarray of shape (n_tested,)
        The rows tested: all but the duplicates of a recording that was split in time.
    predictions : ndarray of shape (n_tested,)
        The label that each of those rows got while held out.
    verdicts : dict
        For a `~sklearn_faultdiag.Diagnoser`, how many held-out recordings or time
        blocks were named "right", called "unknown" or named "wrong"; otherwise empty.
        With one class, the unknown ones are false alarms, and accuracy says nothing.
    misjudged : list
        The groups of those that were not named rightly.
    """

    accuracy: float
    interval: tuple[float, float]
    baseline_accuracy: float
    chance: float
    recall: dict[Any, float]
    classes: NDArray[Any] = field(repr=False)
    confusion_matrix: NDArray[np.intp] = field(repr=False)
    by_condition: dict[Any, float]
    evidence: str
    time_block_classes: list[Any]
    duplicates: list[list[Any]]
    n_recordings: int
    n_splits: int
    tested: NDArray[np.intp] = field(repr=False)
    predictions: NDArray[Any] = field(repr=False)
    verdicts: dict[str, int] = field(default_factory=dict)
    misjudged: list[Any] = field(default_factory=list, repr=False)

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the classes' recalls."""
        return float(np.mean(list(self.recall.values())))

    @property
    def beats_baseline(self) -> bool:
        """Whether the model makes a fifth fewer errors than either baseline."""
        baseline_error = 1 - max(self.baseline_accuracy, self.chance)
        return 1 - self.accuracy < 0.8 * baseline_error

    def summarise(self) -> dict[str, str]:
        """Give the main findings in words, each under its title."""
        summary = {}
        if len(self.classes) == 1:
            summary["Alarms"] = self._describe_false_alarms()
        else:
            low, high = self.interval
            summary["Accuracy"] = (
                f"{self.accuracy:.1%} (95% interval {low:.1%} to {high:.1%}, over "
                f"{self.n_recordings} recordings)"
            )
            summary["Baseline"] = (
                f"{self.baseline_accuracy:.1%} from RMS and kurtosis; "
                f"{self.chance:.1%} from naming the commonest class"
            )
            if self.verdicts:
                counts = (f"{count} {kind}" for kind, count in self.verdicts.items())
                summary["Verdicts"] = ", ".join(counts)
        summary["Evidence"] = self.describe_evidence()
        if self.duplicates:
            same = (" = ".join(map(str, names)) for names in self.duplicates)
            summary["Copies"] = f"counted as one recording: {'; '.join(same)}"
        if len(self.classes) > 1 and not self.beats_baseline:
            advice = (
                "RMS and kurtosis alone tell these classes apart."
                if self.accuracy >= 0.95
                else "Do not rely on the classes that it names: record each state at "
                "more speeds and loads, or move the sensor."
            )
            summary["Caution"] = (
                f"The model is no better than the baseline, or hardly. {advice}"
            )
        elif len(self.classes) > 1 and 2 * self.verdicts.get("right", 0) < sum(
            self.verdicts.values()
        ):
            summary["Caution"] = (
                "Under half of the held-out recordings were named rightly. Record each "
                "state at more speeds and loads."
            )
        return summary

    def _describe_false_alarms(self) -> str:
        n_alarms, n_tested = self.verdicts["unknown"], sum(self.verdicts.values())
        kind = "time blocks" if self.time_block_classes else "recordings"
        text = f"{n_alarms} of {n_tested} held-out {kind} raised a false alarm"
        if not self.time_block_classes:
            low, high = confidence_interval(
                n_alarms / n_tested, np.ones(n_tested, np.intp)
            )
            text += f" (95% interval {low:.0%} to {high:.0%})"
        return f"{text}. With one class, how many faults are missed is not known."

    def __str__(self) -> str:
        lines = [
            textwrap.fill(f"{title:<10}{text}", 80, subsequent_indent=" " * 10)
            for title, text in self.summarise().items()
        ]
        if len(self.classes) == 1:
            return "\n".join(lines)
        rows = [
            [label, f"{recall:.1%}", *counts]
            for (label, recall), counts in zip(
                self.recall.items(), self.confusion_matrix, strict=True
            )
        ]
        lines += ["", *_table([["True \\ predicted", "Recall", *self.classes], *rows])]
        if self.by_condition:
            rows = [[key, f"{share:.1%}"] for key, share in self.by_condition.items()]
            lines += ["", *_table([["Condition", "Accuracy"], *rows])]
        return "\n".join(lines)

    def describe_evidence(self) -> str:
        """Say in words how the test windows were kept from training."""
        if not self.time_block_classes:
            return f"held-out recordings, in {self.n_splits} folds"
        if self.evidence == "mixed":
            names = ", ".join(map(str, self.time_block_classes))
            kind = f"held-out recordings, but time blocks for {names}"
        else:
            kind = "time blocks"
        return (
            f"{kind}, in {self.n_splits} folds. Time blocks are weaker evidence: with "
            "one recording of a class, a model may know the recording and not the "
            "fault. Record each state again."
        )


def confidence_interval(accuracy: float, sizes: Indices) -> tuple[float, float]:
    """Give Clopper and Pearson's 95% interval, with a recording as one trial.

    That is the worst case, in which a recording's windows are all right or all
    wrong. Unlike a bootstrap it does not shrink to a point when all are right.
    """
    n_trials = sizes.sum() ** 2 / np.sum(sizes**2)  # Kish's effective sample size.
    right, wrong = accuracy * n_trials, (1 - accuracy) * n_trials
    return (
        float(betaincinv(right, wrong + 1, 0.025)) if right else 0.0,
        float(betaincinv(right + 1, wrong, 0.975)) if wrong else 1.0,
    )


def _table(rows: Iterable[list[Any]]) -> list[str]:
    """Align cells: the first column to the left, the others to the right."""
    cells = [[str(cell) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return [
        "  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)])
        for row in cells
    ]
