"""Telling whether a machine still behaves as it did in its baseline recordings."""

from .baseline import Baseline
from .indicators import Bands

# The named tuples that a model file may hold.
RECORDS = (Bands, Baseline)
