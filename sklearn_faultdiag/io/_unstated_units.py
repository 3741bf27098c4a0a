"""The unit of times whose header states none."""

import math

from ._words import DAY


def must_be_seconds(start: float, step: float, n_times: int) -> bool:
    """Tell whether times that state no unit can only be in seconds."""
    # Steps of 0.05 are 20 Hz or 20 kHz. Spreadsheets and MATLAB count in days, so their
    # dates and times of day take tiny steps from a start that is far from 0.
    is_date = step < 1.5e-5 and start > 25_000
    is_time_of_day = 10 * step * n_times < start < 1
    # Days that count from 0 show only in that they give a round rate.
    fs_if_days = 1 / (step * DAY)
    is_round = math.isclose(fs_if_days, float(f"{fs_if_days:.3g}"), rel_tol=1e-5)
    may_be_days = is_date or (step < 1.2e-6 and (is_time_of_day or is_round))
    return step <= 0.0101 and not may_be_days


def epoch_unit(time: float, step: float, name: str) -> float | None:
    """Recognise a Unix time between 2001 and 2096 by its size, and give its unit.

    The microseconds or nanoseconds since a device was switched on reach the same sizes.
    Read as Unix times, they would give less than one sample a second.
    """
    is_named = "unix" in name.casefold() or "epoch" in name.casefold()
    for unit in 1.0, 1e-3, 1e-6, 1e-9:
        if 1e9 < time * unit < 4e9 and (is_named or step * unit < 1.1):
            return unit
    return None
