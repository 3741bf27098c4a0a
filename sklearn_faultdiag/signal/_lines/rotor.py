"""The amplitudes of a shaft's low orders, and the fault that their pattern suggests."""

from collections.abc import Mapping

import numpy as np

from ..._core.validation import FloatArray
from .._spectrum import HANN_BANDWIDTH
from .peaks import WANDER
from .spectra import Spectra

WHOLE_ORDERS = tuple(range(1, 11))
HALF_ORDERS = (0.5, 1.5, 2.5)
# Rules of thumb, as shares of the larger of the 1x and 2x velocities.
_NOTABLE, _MISALIGNED = 0.2, 0.5
_MIN_LOOSE_LINES = 3


def tone_amplitudes(spectra: Spectra, frequencies: FloatArray) -> FloatArray:
    """Give the RMS of what lies at each frequency; 0 beyond the spectrum.

    The bins of a line are summed, so it reads the same wherever it falls among them.
    """
    centres = frequencies / spectra.tones.resolution
    reaches = 2.5 + WANDER * centres
    lows, highs = np.ceil([centres - reaches, centres + reaches]).clip(0).astype(int)
    sums = [
        spectra.power[low:high].sum() for low, high in zip(lows, highs, strict=True)
    ]
    return np.sqrt(np.array(sums) / HANN_BANDWIDTH)


def rotor_pattern(velocities: Mapping[float, float]) -> str | None:
    """Name the usual cause of such velocities, given for the orders that have a line.

    Imbalance gives 1x alone, misalignment a large 2x, and looseness a long series
    that may include half orders.
    """
    first, second = velocities.get(1, 0.0), velocities.get(2, 0.0)
    if not (first or second):
        return None
    notable = [o for o, v in velocities.items() if v > _NOTABLE * max(first, second)]
    if len(set(notable) - {1, 2}) >= _MIN_LOOSE_LINES:
        return "looseness"
    if second > _MISALIGNED * first:
        return "misalignment"
    return "imbalance" if first == max(velocities.values()) else None
