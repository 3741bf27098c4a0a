"""What can be said of a recording without a trained model."""

from .recording import inspect_recording
from .result import Inspection

__all__ = ["Inspection", "inspect_recording"]
