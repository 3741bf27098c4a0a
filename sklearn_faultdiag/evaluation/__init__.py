"""How good a diagnosis is on recordings that it has not seen, and what it rests on."""

from .._splitting.folds import RecordingSplit
from ._evaluate import evaluate
from ._explain import explain
from ._explanation import Explanation, Importance
from ._result import Evaluation

__all__ = [
    "Evaluation",
    "Explanation",
    "Importance",
    "RecordingSplit",
    "evaluate",
    "explain",
]
