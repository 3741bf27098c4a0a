"""Pictures of what a model's answers rest on."""

from collections.abc import Sequence
from typing import Any, Self

from .._core.validation import check_integer, check_option
from ._display import Display, add_legend, plain

_KINDS = "bands", "channels", "modes", "features"


class ExplanationDisplay(Display):
    """The importance of bands over frequency, or of other parts as ranked bars.

    Make one with `from_explanation`. Whiskers show one standard error.

    Parameters
    ----------
    parts : list of Importance
        What to draw, the most important first.
    measure : str
        What the shares mean.
    frequency_unit : str, optional
        If given, the parts are bands, and are drawn over frequency in this unit.
    """

    def __init__(
        self, *, parts: Sequence[Any], measure: str, frequency_unit: str | None = None
    ) -> None:
        self.parts = parts
        self.measure = measure
        self.frequency_unit = frequency_unit

    @classmethod
    def from_explanation(
        cls,
        explanation: Any,
        kind: str = "bands",
        *,
        label: Any = None,
        max_bars: int = 10,
        ax: Any = None,
    ) -> Self:
        """Draw one list of an explanation.

        Parameters
        ----------
        explanation : Explanation
            From `~sklearn_faultdiag.evaluation.explain`.
        kind : {"bands", "channels", "modes", "features"}, default="bands"
            The list.
        label : class, optional
            Show what tells this class from the others, without whiskers. By default,
            what tells all apart.
        max_bars : int, default=10
            The most channels, modes or features to show. Every band is shown.
        ax : matplotlib Axes, optional
            Where to draw.

        Returns
        -------
        ExplanationDisplay
        """
        parts = getattr(explanation, check_option("kind", kind, _KINDS))
        if not parts:
            present = [name for name in _KINDS if getattr(explanation, name)]
            raise ValueError(f"The explanation has no {kind}; choose from {present}.")
        measure = "Share of the decision"
        if explanation.is_sensitivity:
            measure = "Rise in novelty if doubled"
        if label is not None:
            if label not in (known := list(parts[0].by_class)):
                raise ValueError(f"label must be one of {known}; got {label!r}.")
            parts = [p._replace(share=p.by_class[label], error=0.0) for p in parts]
            parts.sort(key=lambda part: -part.share)
        if kind == "bands":
            unit = "Hz" if explanation.fs else "cycles per sample"
            return cls(parts=parts, measure=measure, frequency_unit=unit).plot(ax)
        shown = parts[: check_integer("max_bars", max_bars, 1)]
        return cls(parts=shown, measure=measure).plot(ax)

    def _draw(self, ax: Any) -> None:
        if self.frequency_unit:
            self._draw_bands(ax)
        else:
            self._draw_bars(ax)

    def _draw_bands(self, ax: Any) -> None:
        channels = list(dict.fromkeys(part.channel for part in self.parts))
        handles = []
        for k, channel in enumerate(channels):
            parts = [part for part in self.parts if part.channel == channel]
            # The channels stand side by side within each band.
            widths = [(p.band[1] - p.band[0]) / (len(channels) + 0.2) for p in parts]
            starts = [
                part.band[0] + (k + 0.1) * width
                for part, width in zip(parts, widths, strict=True)
            ]
            shares, whiskers = _percentages(parts, "yerr")
            handles.append(ax.bar(starts, shares, widths, align="edge", **whiskers))
        if len(channels) > 1:
            add_legend(ax, handles, channels)
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set_xlabel(f"Frequency ({self.frequency_unit})")
        ax.set_ylabel(f"{self.measure} (%)")
        ax.set_xlim(
            min(part.band[0] for part in self.parts),
            max(part.band[1] for part in self.parts),
        )

    def _draw_bars(self, ax: Any) -> None:
        places = range(len(self.parts))
        shares, whiskers = _percentages(self.parts, "xerr")
        ax.barh(places, shares, **whiskers)
        ax.set_yticks(places, [plain(part.name) for part in self.parts])
        ax.yaxis.set_inverted(True)
        ax.axvline(0, color="black", linewidth=0.8)
        ax.set_xlabel(f"{self.measure} (%)")


def _percentages(parts: Sequence[Any], key: str) -> tuple[list[float], dict[str, Any]]:
    """Give the lengths of the bars, and the options that draw their whiskers."""
    errors = [100 * part.error for part in parts]
    whiskers = {key: errors, "error_kw": {"linewidth": 0.8}} if any(errors) else {}
    return [100 * part.share for part in parts], whiskers
