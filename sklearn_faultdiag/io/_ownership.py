"""Which clock, rate or speed in a file belongs to which signal."""

import functools
import re

from ._contents import Location

# What remains of "time_acc", "fs2" or "Data1_time_AI_1" without these names its signal.
_GENERIC = re.compile(
    r"t|ts|dt|time|times|timestamp|stamp|zeit|fs|sr|rate|sample|sampling|freq|frequency"
    r"|s|ms|us|ns|sec|hz|khz|units?"
)
_GENERIC_GROUP = re.compile(r"header|info|meta|metadata|config|settings|params|props")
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
    return tuple(
        token
        for token in tokens(name)
        if not generic.fullmatch(token) and not _GENERIC_GROUP.fullmatch(token)
    )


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
        scope = candidate[:-1]
        if not scope and not _subject(candidate[0]):
            return (0, 0, 0)
        shared = 0
        while shared < min(len(scope), len(signal)) and scope[shared] == signal[shared]:
            shared += 1
        if shared < len(scope) and scope[: shared + 1] in self._occupied:
            return None
        # "Channel_2_Header.Unit" is named for its signal by the struct that it is in.
        closeness = 0
        for part in candidate[shared:]:
            if own := _naming(part, signal):
                closeness += own
            elif _subject(part) and any(_naming(part, s) for s in self.signals):
                return None
        return shared, closeness, shared - len(scope)


def _naming(name: str, signal: Location) -> int:
    """Score how exactly a name refers to a signal, or else to its groups; 0 for not."""
    if signal and names_signal(name, signal[-1]):
        return 2 * len(_subject(name))
    return int(len(signal) > 1 and names_signal(name, " ".join(signal)))
