"""Finding each variable's own clock and rate."""

from collections.abc import Callable

import numpy as np

from .._columns.clock import column_timing
from .._columns.pairing import nearest_clocks
from .._contents import Timing
from .._ownership import Owners, names_signal
from .._timebase import combine_timings, rates_agree
from .settings import Settings
from .variable import Variable

_NO_CLOCK = "the rate and times that it states are those of longer variables"


class TimingFinder:
    """Finds a variable's own clock, rate and unit, and never another's."""

    def __init__(
        self,
        variables: list[Variable],
        roles: dict[Variable, str],
        signals: list[Variable],
    ) -> None:
        self.order = list(roles)
        self.clocks = [v for v, role in roles.items() if role == "time"]
        speeds = [v for v, role in roles.items() if role in ("speed", "tacho")]
        self.owners = Owners([variable.location for variable in signals + speeds])
        self.settings = Settings(variables, self.owners)
        self.measured: dict[tuple[Variable, str], Timing] = {}

    def units(self, variable: Variable, n_channels: int) -> list[str]:
        if variable.unit:
            return [variable.unit] * n_channels
        return self.settings.units(variable.location, n_channels)

    def timing(self, variable: Variable) -> Timing:
        own = variable.timing
        if own and own.fs and not self.clocks:
            return own
        if own and own.fs:
            stated = own
        else:
            stated = self.settings.timing(variable.location, variable.length)
        if own and not own.fs:
            stated = stated._replace(start=own.start, date=own.date or stated.date)
        if not self.clocks:
            return stated
        if not (clocks := self._own_clocks(variable)):
            is_doubtful = stated is not own and self._is_far_shorter(variable, stated)
            return (
                stated._replace(fs=None, why_unknown=_NO_CLOCK)
                if is_doubtful
                else stated
            )
        measured = [self._measure(clock, stated) for clock in clocks]
        best = next((timing for timing in measured if timing.fs), measured[0])
        if own and own.fs and not rates_agree(own.fs, best.fs or 0):
            return own
        return combine_timings(stated, best, is_only_clock=len(self.clocks) == 1)

    def _is_far_shorter(self, variable: Variable, stated: Timing) -> bool:
        """Tell whether the stated rate is that of a clock which it cannot share."""
        found = self.owners.find(variable.location, [c.location for c in self.clocks])
        return any(
            clock.length > 1.5 * variable.length
            and rates_agree(self._measure(clock, stated).fs or 0, stated.fs or -1)
            for clock in (self.clocks[i] for i in found)
        )

    def _own_clocks(self, variable: Variable) -> list[Variable]:
        fitting = [clock for clock in self.clocks if clock.length == variable.length]
        found = self.owners.find(variable.location, [c.location for c in fitting])
        clocks = [fitting[i] for i in found]
        name = variable.location[-1]
        if len(clocks) < 2 or names_signal(clocks[0].location[-1], name):
            return clocks
        peers = [v for v in self.order if v.location[:-1] == variable.location[:-1]]
        peers = [v for v in peers if v in clocks or v not in self.clocks]
        nearest = nearest_clocks(peers.index(variable), [v in clocks for v in peers])
        return [peers[i] for i in nearest] or clocks

    def _measure(self, clock: Variable, stated: Timing) -> Timing:
        unit = clock.unit or self.settings.time_unit(clock.location)
        if not unit and stated.fs and len(self.clocks) > 1:
            unit = self._shared_unit(stated.fs)
        if (clock, unit) not in self.measured:
            times = clock.values().ravel()
            self.measured[clock, unit] = column_timing(clock.location[-1], times, unit)
        return self.measured[clock, unit]

    def _shared_unit(self, fs: float) -> str:
        """Tell the unit of a file's clocks from the one that has its stated rate."""
        for clock in self.clocks:
            head: Callable[[], np.ndarray] = clock.head or clock.values
            if clock.dtype.kind in "iuf" and len(times := head().ravel()[:64]) > 1:
                step = (float(times[-1]) - float(times[0])) / (len(times) - 1)
                for unit, per_second in ("s", 1), ("ms", 1e3), ("us", 1e6):
                    if rates_agree(step * fs, per_second):
                        return unit
        return ""
