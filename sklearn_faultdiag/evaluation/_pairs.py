"""Windows with donors of another class, and how far a swap moves their scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_regressor

from .._core.groups import encode, rows_by_group
from .._core.sampling import spread
from .._core.validation import FloatArray, Indices
from ._explanation import Importance


class Pairs:
    """A sample of windows, each with a donor that can lend it a part.

    Attributes
    ----------
    X : ndarray of shape (n_windows, ...)
        The sample, with equally many windows of each class where there are enough.
    donors : ndarray of shape (n_windows,) or None
        The row of each one's donor. None if there is a single class.
    accuracy : float or None
        A classifier's balanced accuracy on the sample.
    """

    def __init__(
        self,
        model: Any,
        X: NDArray[Any],
        y: NDArray[Any],
        params: Mapping[str, NDArray[Any]],
        *,
        like: Any,
        max_windows: int,
        rng: np.random.Generator,
    ) -> None:
        self._model, self._like = model, like
        self._method = _scoring_method(model)
        if is_regressor(model):
            self._labels, class_of = [], np.zeros(len(X), np.intp)
        else:
            labels, class_of = encode("y", y)
            self._labels = labels.tolist()
        members = rows_by_group(class_of)
        n_each = max(2, max_windows // len(members))
        rows = np.concatenate([some[spread(len(some), n_each)] for some in members])
        self.X, self._members = (
            X[rows].astype(np.float64),
            rows_by_group(class_of[rows]),
        )
        self._params = {name: values[rows] for name, values in params.items()}
        self._scores = self._score(self.X)
        self.accuracy: float | None = None
        self.donors: Indices | None = None

        if is_regressor(model):
            self.donors = rng.permutation(len(rows))
            targets = y[rows].reshape(len(rows), -1).astype(np.float64)
            self._weights = np.sign(targets - targets[self.donors])
        elif self._method in ("novelty_score", "score_samples"):
            self._weights = np.full((len(rows), 1), -1.0)  # A rise counts as positive.
            if len(members) > 1:
                self.donors = _draw_donors(self._members, rng)
                means = np.array([self._scores[some].mean(0) for some in self._members])
                own = means[class_of[rows]]
                self._weights = np.sign(own - own[self.donors])
        else:
            is_true = _one_hot(y[rows], model.classes_, self._labels)
            self.donors = _draw_donors(self._members, rng)
            self._weights = is_true - is_true[self.donors]
            right = is_true[np.arange(len(rows)), self._scores.argmax(axis=1)]
            self.accuracy = float(np.mean([right[s].mean() for s in self._members]))

        # A donor's scores are those of a window in which everything was swapped.
        self._gaps = np.ones(len(rows))
        if self.donors is not None:
            self._gaps = np.abs(self._movement(self._scores[self.donors]))

    def importance(self, changed: FloatArray, name: str, **facts: Any) -> Importance:
        """Score the sample with one part changed, and say how much that part counts."""
        moved = self._movement(self._score(changed))

        def share(rows: Any) -> float:
            return float(moved[rows].mean() / (self._gaps[rows].mean() or np.inf))

        overall = share(slice(None))
        # The standard error of a ratio of means.
        scatter = (moved - overall * self._gaps).std() / (self._gaps.mean() or np.inf)
        by_class = {}
        for label, own in zip(self._labels, self._members, strict=False):
            borrowers = np.isin([] if self.donors is None else self.donors, own)
            by_class[label] = share(np.append(own, np.flatnonzero(borrowers)))
        error = float(scatter / np.sqrt(max(1, len(moved) - 1)))
        return Importance(name, overall, error, by_class, **facts)

    def run(self) -> None:
        """Pass the unchanged sample through the model."""
        self._score(self.X)

    def _movement(self, scores: FloatArray) -> FloatArray:
        """Measure how far each window's scores have moved towards its donor's class."""
        return np.sum((self._scores - scores) * self._weights, axis=1)

    def _score(self, X: FloatArray) -> FloatArray:
        """Give a column for each class or target, or the novelty over its limit."""
        model, given = self._model, _as_frame(X, self._like)
        answers = np.asarray(getattr(model, self._method)(given, **self._params))
        if self._method == "novelty_score":
            return answers[:, None] / model.novelty_threshold_
        if self._method == "score_samples":
            return -answers[:, None]
        if is_regressor(model):
            return answers.reshape(len(X), -1)
        if self._method == "predict":
            return (answers[:, None] == model.classes_).astype(np.float64)
        return np.column_stack([-answers, answers]) if answers.ndim == 1 else answers


def _scoring_method(model: Any) -> str:
    """Name the most finely graded answer: labels move only when they flip."""
    if not hasattr(model, "predict"):
        raise TypeError(
            "estimator must be a classifier, a regressor or a novelty detector; "
            f"{type(model).__name__} has no predict. Add a classifier to the pipeline."
        )
    if is_regressor(model):
        return "predict"
    if hasattr(model, "novelty_score") and len(model.classes_) == 1:
        return "novelty_score"
    if hasattr(model, "score_samples") and not hasattr(model, "classes_"):
        return "score_samples"
    by_pair = any(
        name.endswith("decision_function_shape") and value == "ovo"
        for name, value in model.get_params().items()
    )
    methods = ["predict_proba", "predict"]
    if not by_pair:
        methods.insert(0, "decision_function")
    return next(name for name in methods if hasattr(model, name))


def _one_hot(y: NDArray[Any], classes: NDArray[Any], labels: list[Any]) -> FloatArray:
    known = classes.tolist()
    if len(labels) < 2 or not set(labels) <= set(known):
        raise ValueError(
            f"y must hold two or more of the model's classes, {known}, and no other; "
            f"got {labels}. To explain one verdict, add windows of the class to "
            "compare it with, such as healthy ones."
        )
    return np.eye(len(known))[[known.index(label) for label in y.tolist()]]


def _draw_donors(members: list[Indices], rng: np.random.Generator) -> Indices:
    """Give each window a random donor, taking the other classes in turn."""
    donors = np.empty(sum(map(len, members)), np.intp)
    for own, rows in enumerate(members):
        others = [k for k in rng.permutation(len(members)) if k != own]
        for turn, row in enumerate(rng.permutation(rows)):
            donors[row] = rng.choice(members[others[turn % len(others)]])
    return donors


def _as_frame(X: FloatArray, like: Any) -> Any:
    """Give the model a pandas or polars frame, if the user did."""
    if not hasattr(like, "columns"):
        return X
    if hasattr(like, "iloc"):
        return type(like)(X, columns=like.columns)
    return type(like)(X, schema=like.columns, orient="row")
