"""The health index of a monitored machine over time."""

import itertools
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._monitoring.alarms import ALERT_INDEX, DANGER_INDEX
from .._monitoring.monitor import Trend
from ._display import Display, add_legend

# A colour, and a hatch by which the state reads without it.
_BACKGROUNDS = {
    "baseline": ("#dbe9fb", ""),
    "normal": ("#dafbe1", ""),
    "alert": ("#fff1c2", "/"),
    "danger": ("#ffd0cc", "xx"),
    "stopped": ("#c8ced5", ""),
    "sensor fault": ("#e6d9f7", ".."),
}


class TrendDisplay(Display):
    """A machine's health index against time, with its limits and states.

    Parameters
    ----------
    index : ndarray of shape (n_snapshots,)
        The health index; NaN where there is none.
    state : ndarray of str, of shape (n_snapshots,)
        As in `~sklearn_faultdiag.Trend`, or "baseline".
    times : array-like of shape (n_snapshots,), optional
        Dates or numbers, in order. By default the snapshots are counted.

    Examples
    --------
    >>> from sklearn_faultdiag import HealthMonitor
    >>> from sklearn_faultdiag.datasets import make_run_to_failure
    >>> life = make_run_to_failure(100)
    >>> trend = HealthMonitor().fit(life.data[:40]).track(life.data[40:])
    >>> TrendDisplay.from_trend(trend).ax_.get_ylabel()
    'Health index'
    """

    def __init__(
        self, *, index: ArrayLike, state: ArrayLike, times: ArrayLike | None = None
    ) -> None:
        self.index = index
        self.state = state
        self.times = times

    @classmethod
    def from_trend(
        cls, trend: Trend, *, times: ArrayLike | None = None, ax: Any = None
    ) -> Self:
        """Draw what `~sklearn_faultdiag.HealthMonitor.track` returned.

        Parameters
        ----------
        trend : Trend
            The index and state of each snapshot.
        times : array-like of shape (n_snapshots,), optional
            Dates or numbers, in order. By default the snapshots are counted.
        ax : matplotlib Axes, optional
            Where to draw. By default in a new figure.

        Returns
        -------
        TrendDisplay
        """
        return cls(index=trend.index, state=trend.state, times=times).plot(ax)

    def _draw(self, ax: Any) -> None:
        state = np.asarray(self.state)
        times = np.arange(len(state)) if self.times is None else np.asarray(self.times)
        if times.shape != state.shape:
            raise ValueError(
                f"times must have shape {state.shape}, one for each snapshot; got "
                f"{times.shape}."
            )
        if times.dtype.kind in "OU":
            times = times.astype("datetime64[ms]")
        index = np.where(state == "stopped", np.nan, np.asarray(self.index, float))
        ax.plot(times, index, "k.-", linewidth=0.9, markersize=1.5)
        # A state lasts until the next snapshot, and the last for one more interval.
        interval = (times[-1] - times[0]) / max(len(times) - 1, 1)
        bounds, spans = np.append(times, times[-1] + interval), {}
        starts = np.flatnonzero(np.append(True, state[1:] != state[:-1]))
        for start, stop in itertools.pairwise([*starts.tolist(), len(state)]):
            if (name := state[start]) in _BACKGROUNDS:
                color, hatch = _BACKGROUNDS[name]
                spans[name] = ax.axvspan(
                    *bounds[[start, stop]], fc=color, ec="w", hatch=hatch, linewidth=0
                )
        if spans:
            add_legend(ax, list(spans.values()), spans)
        draw_limits(ax, ALERT_INDEX, DANGER_INDEX)
        log_axis(ax)
        ax.set_ylim(0.2, 1.3 * np.nanmax([*index, DANGER_INDEX]))
        ax.set_ylabel("Health index")
        ax.margins(x=0)
        if times.dtype.kind == "M":
            date_axis(ax)
        else:
            ax.set_xlabel("Snapshot" if self.times is None else "Time")


def draw_limits(ax: Any, alert: float, danger: float) -> None:
    """Draw and name the two limits."""
    for name, value, color, style in [
        ("alert", alert, "#7d4e00", "--"),
        ("danger", danger, "#b3121f", "-"),
    ]:
        ax.axhline(value, color=color, linestyle=style, linewidth=1)
        where = ax.get_yaxis_transform()
        ax.text(0.005, value, name, color=color, va="bottom", transform=where)


def log_axis(ax: Any) -> None:
    """Make the vertical axis logarithmic, with plain numbers on it."""
    from matplotlib.ticker import LogLocator, NullFormatter

    ax.set_yscale("log")
    ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    ax.yaxis.set_major_formatter("{x:g}")
    ax.yaxis.set_minor_formatter(NullFormatter())


def date_axis(ax: Any) -> None:
    """Label the horizontal axis with short dates."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    locator = AutoDateLocator(minticks=3, maxticks=9)
    ax.xaxis.set_major_locator(locator)
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ax.margins(x=0)
