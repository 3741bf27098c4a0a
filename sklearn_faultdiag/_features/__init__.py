"""Transformers that turn each window, or its modes, into features."""

from ..signal._entropy.scales import Entropy
from ..signal._envelope.settings import EnvelopeSettings
from ..signal._indicators.profile import ProfileSettings

# The named tuples that a model file may hold of these transformers.
RECORDS = (Entropy, EnvelopeSettings, ProfileSettings)
