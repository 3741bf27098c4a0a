"""From raw windows to a class that holds in other conditions, or to "unknown"."""

from .augmented import AugmentedClassifier
from .blended import BlendedClassifier
from .diagnoser import Diagnoser
from .members import Member
from .verdict import Verdict

# The named tuples that a model file may hold.
RECORDS = (Member,)

__all__ = ["AugmentedClassifier", "BlendedClassifier", "Diagnoser", "Verdict"]
