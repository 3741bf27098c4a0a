"""How good a diagnosis is on recordings that it has not seen."""

from .._splitting.folds import RecordingSplit
from ._evaluate import evaluate
from ._result import Evaluation

__all__ = ["Evaluation", "RecordingSplit", "evaluate"]
