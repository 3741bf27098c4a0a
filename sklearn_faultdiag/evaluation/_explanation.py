"""What `explain` finds, and its wording."""

from dataclasses import dataclass
from typing import Any, NamedTuple

_N_PRINTED = 5
# Smaller shares are not worth an engineer's attention, however certain they are.
_LEAST_SHARE = 0.02


class Importance(NamedTuple):
    """How much one band, channel, mode or feature counts for a model.

    Attributes
    ----------
    name : str
        What it is, in words. It starts with the channel, if there are several.
    share : float
        How far swapping it between windows of different classes moves the model's
        scores, as a share of the difference between those windows: 0 if the model
        ignores it, and 1 if it decides alone. Shares need not sum to 1.
    error : float
        The standard error of ``share`` over the windows.
    by_class : dict of label to float
        The share for telling each class from the others.
    channel : str or None
        The channel that it comes from, if that is a single one.
    band : tuple of float, or None
        Its lowest and highest frequency, if it has a band. For a feature of the
        envelope, these are rates of modulation.
    columns : tuple of str
        A feature's columns, as ``get_feature_names_out`` names them.
    """

    name: str
    share: float
    error: float
    by_class: dict[Any, float]
    channel: str | None = None
    band: tuple[float, float] | None = None
    columns: tuple[str, ...] = ()

    @property
    def is_clear(self) -> bool:
        """Whether the share is at least 2%, and over three standard errors."""
        return self.share >= _LEAST_SHARE and self.share > 3 * self.error


@dataclass(frozen=True)
class Explanation:
    """What a model's answers rest on, from `explain`. Print it for a summary.

    Each list holds `Importance` tuples, the most important first, and is empty where
    it does not apply. ``pandas.DataFrame(explanation.bands)`` makes a table of one.

    Attributes
    ----------
    bands : list of Importance
        The frequency bands of each channel.
    channels : list of Importance
        The channels, if there are several.
    modes : list of Importance
        The modes, if the model has a decomposer.
    features : list of Importance
        The columns that this library's feature steps give the rest of the model.
    fs : float or None
        The sampling rate. If None, frequencies are in cycles per sample.
    n_windows : int
        The number of windows used.
    accuracy : float or None
        A classifier's balanced accuracy on them. Near chance there is nothing to
        explain.
    is_sensitivity : bool
        True if there was one class, so nothing to swap with. Each share is then the
        rise in novelty, over its limit, when that part's amplitude doubles.
    """

    bands: list[Importance]
    channels: list[Importance]
    modes: list[Importance]
    features: list[Importance]
    fs: float | None
    n_windows: int
    accuracy: float | None
    is_sensitivity: bool

    def __str__(self) -> str:
        measure = (
            "Rise in novelty, over its limit, when the amplitude doubles"
            if self.is_sensitivity
            else "Share of the model's decision"
        )
        right = "" if self.accuracy is None else f", {self.accuracy:.0%} of them right"
        lines = [f"{measure} ({self.n_windows} windows{right}):"]
        for kind in "channels", "bands", "modes", "features":
            if parts := getattr(self, kind):
                clear = [part for part in parts if part.is_clear][:_N_PRINTED]
                lines.append(kind.capitalize() + ("" if clear else ": none stands out"))
                lines += [f"{part.share:6.0%}  {part.name}" for part in clear]
        return "\n".join(lines)


def describe_band(low: float, high: float, fs: float | None) -> str:
    """Word a band whose edges are in hertz, or in cycles per sample without ``fs``."""
    edges = [f"{edge:,.0f}" if edge >= 100 else f"{edge:.3g}" for edge in (low, high)]
    return f"{edges[0]} to {edges[1]} {'Hz' if fs else 'cycles per sample'}"
