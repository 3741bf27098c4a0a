"""The shaft speed that an inspection settled on."""

from typing import NamedTuple

# A speed that differs from another by more than this share contradicts it.
_CONTRADICTION = 0.01


class Speed(NamedTuple):
    """A speed and where it comes from; all in rpm.

    Attributes
    ----------
    rpm : float or None
        The speed used; the typical one, if it changes.
    source : {"shaft lines", "defect lines", "stated", "not followed", "stands still"}
        What it rests on. "stated" means that no line confirms it, and "not
        followed" that it changes in a way that was not found. None with no speed.
    stated, in_file : float or None
        The hint that the search began from, and what the file says.
    tracking : {"trace", "signal"} or None
        What a changing speed was followed by.
    limits : (float, float) or None
        Its lowest and highest values.
    guess : float or None
        With no speed stated, the one that the lowest series of tones suggests.
    """

    rpm: float | None
    source: str | None
    stated: float | None
    in_file: float | None
    tracking: str | None = None
    limits: tuple[float, float] | None = None
    guess: float | None = None

    @property
    def contradicts_file(self) -> bool:
        """Whether the lines show another speed than the file states."""
        return self._contradicts(self.in_file)

    def _contradicts(self, other: float | None) -> bool:
        is_measured = self.source in ("shaft lines", "defect lines")
        if not (is_measured and self.rpm and other):
            return False
        low, high = (
            self.limits
            if self.limits and self.tracking == "signal"
            else (self.rpm,) * 2
        )
        return not low / (1 + _CONTRADICTION) <= other <= high * (1 + _CONTRADICTION)

    def __str__(self) -> str:
        if self.source == "stands still":
            return "the speed channel shows a shaft at rest."
        if not self.rpm:
            guess = f"; the tones suggest {self.guess:,.0f} rpm" if self.guess else ""
            return f"not stated{guess}."
        text = f"{self.rpm:,.0f} rpm"
        if self.source == "not followed":
            return f"{text} as stated, but it changes and could not be followed."
        if self.limits:
            by = (
                "the speed channel" if self.tracking == "trace" else "the signal itself"
            )
            text += (
                f", changing from {self.limits[0]:,.0f} to {self.limits[1]:,.0f} "
                f"(order-tracked by {by})"
            )
        if self.source != "stated":
            text += f", found from the {self.source}."
        else:
            text += "." if self.limits else " as stated; no line confirms it."
        if (
            self.stated
            and self.stated != self.in_file
            and self._contradicts(self.stated)
        ):
            change = self.rpm / self.stated - 1
            side = "above" if change > 0 else "below"
            text += (
                f" That is {abs(change):.1%} {side} the {self.stated:,.0f} rpm given."
            )
        if self.contradicts_file:
            text += f" This contradicts the file, which states {self.in_file:,.0f} rpm."
        return text
