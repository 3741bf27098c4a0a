"""Pictures, as scikit-learn Display classes. Drawing needs the ``plot`` extra."""

from ._explanation import ExplanationDisplay
from ._models import KPLSScoresDisplay, TuningDisplay
from ._modes import HilbertSpectrumDisplay, ModesDisplay
from ._spectra import ARSpectrumDisplay, EnvelopeSpectrumDisplay
from ._trend import TrendDisplay

__all__ = [
    "ARSpectrumDisplay",
    "EnvelopeSpectrumDisplay",
    "ExplanationDisplay",
    "HilbertSpectrumDisplay",
    "KPLSScoresDisplay",
    "ModesDisplay",
    "TrendDisplay",
    "TuningDisplay",
]
