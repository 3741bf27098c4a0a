"""How far a whole recording rises above the class that it was given.

A young fault adds impacts, lines or modulation, and hardly moves the spectrum as a
whole. So the profile's *symptoms*, which do not move with speed, are judged one by
one, upwards only, and after the windows have been averaged. All is in decibels.
"""

from typing import SupportsIndex

import numpy as np

from .._core.groups import rows_by_group
from .._core.validation import FloatArray, Indices
from ..signal._indicators.profile import symptom_ranks

# The rise that other conditions may bring to a class that never varied. The highest
# peak swings most, as its line crosses a resonance; a mean of many bands least.
_HIGHEST_PEAK_DB, _LOWER_PEAK_DB, _IMPULSIVENESS_DB = 8.0, 3.0, 0.35
_STANDARD_ERRORS = 3


def set_ceilings(
    recordings: list[FloatArray], classes: Indices, n_times: int
) -> dict[str, FloatArray]:
    """Learn the limits from each recording's (n_windows, n_channels, n_symptoms).

    Returns, for each class, the ``highest`` mean of its recordings, the ``headroom``
    above that, and the ``flicker``, the deviation of one window from such a mean.
    """
    means = np.stack([symptoms.mean(axis=0) for symptoms in recordings])
    variances = np.stack([symptoms.var(axis=0) for symptoms in recordings])
    members = rows_by_group(classes)
    highest, lowest, usual = (
        np.stack([reduce(means[rows], axis=0) for rows in members])
        for reduce in (np.max, np.min, np.mean)
    )
    peaks = np.maximum(_HIGHEST_PEAK_DB / symptom_ranks(n_times) ** 0.5, _LOWER_PEAK_DB)
    # What a fault has raised also swings with load and speed. So the calmest class,
    # as a rule the healthy one, is held to the tightest limits.
    swing = 1.5 * (usual - usual.min(axis=0)) + 0.5 * (highest - lowest)
    return {
        "highest": highest,
        "headroom": np.append(_IMPULSIVENESS_DB, peaks) + swing,
        "flicker": np.sqrt([variances[rows].mean(axis=0) for rows in members]),
    }


def measure_rise(
    symptoms: FloatArray, k: SupportsIndex, ceilings: dict[str, FloatArray]
) -> float:
    """Give a recording's greatest rise above class ``k``, over what is allowed."""
    chance = _STANDARD_ERRORS * ceilings["flicker"][k] / np.sqrt(len(symptoms))
    rise = symptoms.mean(axis=0).reshape(chance.shape) - ceilings["highest"][k]
    return float(np.max(rise / (ceilings["headroom"][k] + chance)))
