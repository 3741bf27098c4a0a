"""Telling whether a machine still behaves as it did in its baseline recordings."""

from .alarms import Rules
from .baseline import Baseline
from .indicators import Bands
from .rises import Ranges

# The named tuples that a model file may hold.
RECORDS = (Bands, Baseline, Ranges, Rules)
