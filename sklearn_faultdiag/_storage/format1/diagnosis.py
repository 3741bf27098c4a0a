"""Format 1 to format 2: the diagnoser and its parts gain their constants.

The values here are those of format 1, and stay so when the defaults are retuned.
"""

from typing import Any

from ..._diagnosis.class_names import find_healthy
from ...signal._indicators.profile import ProfileSettings
from .transformers import adding

_PROFILE_SETTINGS = ProfileSettings(
    n_bands=128, low_sharpness=20, envelope_sharpness=6, n_octaves=8, summary_weight=12
)


def _diagnoser(parameters: dict[str, Any], state: dict[str, Any]) -> Any:
    healthy = find_healthy(state["classes_"].tolist())
    return parameters, state | {"healthy_classes_": healthy}


# The name of a fitted estimator, and (parameters, state) -> (parameters, state).
MIGRATIONS: dict[str, Any] = {
    "AugmentedClassifier": adding(clean_advantage_=0.1),
    "Diagnoser": _diagnoser,
    "SpectralProfile": adding(settings_=_PROFILE_SETTINGS),
}
