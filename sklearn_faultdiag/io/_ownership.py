"""Which clock, rate or speed in a file belongs to which signal."""

import functools
import re

from ._contents import Location

# What remains of "time_acc", "fs2" or "Data1_time_AI_1" without these names its signal.
_GENERIC = re.compile(
    r"t|ts|dt|time|times|timestamp|stamp|zeit|fs|sr|rate|sample|sampling|freq|frequency"
    r"|s|ms|us|ns|sec|hz|khz|units?"
)
_GENERIC_SPEED = re.compile(r"rpm|speed|tacho?")


@functools.lru_cache(maxsize=4096)
def tokens(name: str) -> tuple[str, ...]:
    """Split a name at punctuation, digits and capitals: ``accX1`` is acc, x, 1."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return tuple(re.findall(r"\d+|[^\W\d_]+", spaced.casefold()))


@functools.lru_cache(maxsize=4096)
def _subject(name: str) -> tuple[str, ...]:
    # "rpm_1" is the speed of signal 1, but "t_rpm" is the clock of the speed.
    generic = _GENERIC if any(map(_GENERIC.fullmatch, tokens(name))) else _GENERIC_SPEED
    return tuple(token for token in tokens(name) if not generic.fullmatch(token))


def names_signal(name: str, signal: str) -> bool:
    """Tell whether a name, such as ``time_acc``, refers to a signal: ``acc_x``."""
    subject, remaining = _subject(name), iter(tokens(signal))
    return bool(subject) and all(token in remaining for token in subject)


class Owners:
    """The signals of a file, among which its clocks and settings are shared out."""

    def __init__(self, signals: list[Location]) -> None:
        self.signals = signals

    @functools.cached_property
    def _occupied(self) -> set[Location]:
        return {signal[:i] for signal in self.signals for i in range(len(signal) + 1)}

    def find(self, signal: Location, candidates: list[Location]) -> list[int]:
        """Return the indices of the candidates that apply best to a signal.

        One that lies in another signal's group, or is named for another signal, never
        applies. Of the rest the nearest win, and then those named for this signal.
        """
        ranks = {}
        for i, candidate in enumerate(candidates):
            if (rank := self._rank(signal, candidate)) is not None:
                ranks[i] = rank
        if len(ranks) < 2:
            return list(ranks)
        best = max(ranks.values())
        return [i for i, rank in ranks.items() if rank == best]

    def _rank(self, signal: Location, candidate: Location) -> tuple[int, ...] | None:
        if not signal or not candidate:
            return (0, 0, 0)
        scope, name = candidate[:-1], candidate[-1]
        shared = 0
        while shared < min(len(scope), len(signal)) and scope[shared] == signal[shared]:
            shared += 1
        if shared < len(scope) and scope[: shared + 1] in self._occupied:
            return None
        if not _subject(name):
            return shared, 0, shared - len(scope)
        if names_signal(name, signal[-1]):
            return shared, len(_subject(name)), shared - len(scope)
        if any(s and names_signal(name, s[-1]) for s in self.signals):
            return None
        return shared, 0, shared - len(scope)
