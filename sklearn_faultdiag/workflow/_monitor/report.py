"""The trend report of a history. However long that is, it draws about 1,500 points."""

import os
from collections.abc import Iterator
from typing import Any

import numpy as np

from ..._monitoring.rises import LEVEL
from ..._monitoring.snapshots import band_powers, snapshot_layout
from ...plot._display import add_legend, plain
from ...plot._trend import TrendDisplay, date_axis, draw_limits, log_axis
from ...signal._envelope.settings import STRONG_SCORE
from .._pictures import MAX_CHANNELS, Picture, draw_picture
from .._report import write_page
from .baselines import Learnt, learn
from .history import History, Period, Setup, period_at, unpack
from .summary import NEXT_STEPS, Summary, spell_time

_MAX_POINTS, _MAX_SPECTRA, _MAX_LISTED = 1500, 300, 20
_TONES = {"normal": "good", "alert": "doubt", "danger": "bad", "sensor fault": "doubt"}
_TONES |= {"no data": "doubt", "not judged": "doubt"}


def write_trend_report(
    path: str | os.PathLike[str], history: History, summary: Summary, machine: str
) -> None:
    """Write the present state, the changes of state, and the trends behind them."""
    periods, latest = history.periods(), summary.latest
    period = period_at(periods, latest["position"]) if latest else periods[-1]
    learnt = learn(history, period)
    count = history.first("SELECT count(*) AS n FROM snapshots")["n"]
    newest = f"ORDER BY position DESC LIMIT {_MAX_LISTED}"
    events = history.rows(
        f"SELECT time, state, defect FROM snapshots WHERE since = time "
        f"AND state != 'stopped' {newest}"
    )
    rows = list(_thin(history, count))
    write_page(
        path,
        "trend",
        machine=machine,
        summary=summary,
        tones=_TONES,
        next_step=NEXT_STEPS[summary.state],
        spell_time=spell_time,
        count=count,
        rows=rows,
        setup=period.setup,
        baseline=_describe_baseline(period, learnt),
        resets=[period.start for period in periods[1:]],
        events=list(events),
        failures=list(history.rows(f"SELECT file, error FROM failures {newest}")),
        faulty=list(
            history.rows(
                "SELECT time, sensor_faults FROM snapshots "
                f"WHERE sensor_faults NOT NULL {newest}"
            )
        ),
        pictures=list(_pictures(history, rows, period, learnt, latest))
        if latest
        else [],
    )


def _describe_baseline(period: Period, learnt: Learnt) -> str:
    if learnt.monitor is None:
        return "not complete"
    if "folder" in period.baseline:
        source = f"from {period.baseline['folder']}"
    else:
        source = f"up to {spell_time(learnt.last.rstrip('~'))}"
    n_points = len(learnt.monitor.ranges_.medians)
    duties = "one speed and load" if n_points == 1 else f"{n_points} speeds or loads"
    return f"{len(learnt.readings):,} recordings {source}, at {duties}"


def _thin(history: History, count: int) -> Iterator[dict[str, Any]]:
    """Yield the worst snapshot of each stretch of the history, and the last."""
    size, chosen = -(-count // _MAX_POINTS), []
    cursor = history.execute(
        "SELECT ifnull(health_index, 0), position FROM snapshots ORDER BY position"
    )
    while stretch := cursor.fetchmany(max(size, 1)):
        chosen.append(max(stretch)[1])
        last = stretch[-1][1]
    for position in dict.fromkeys(chosen and [*chosen, last]):
        yield history.first("SELECT * FROM snapshots WHERE position = ?", position)


def _times(rows: list[dict[str, Any]]) -> Any:
    return np.array([row["time"] for row in rows], "datetime64[ms]")


def _pictures(
    history: History,
    rows: list[dict[str, Any]],
    period: Period,
    learnt: Learnt,
    latest: dict[str, Any],
) -> Iterator[Picture]:
    display = TrendDisplay(
        times=_times(rows),
        index=np.array([row["health_index"] for row in rows], float),
        state=np.array([row["state"] for row in rows]),
    )
    yield draw_picture(
        "The health index, which is 0.5 at the top of the baseline's range. The "
        "background shows the state.",
        display.plot,
        height=3.2,
    )
    setup, since = period.setup, " since the baseline was reset" if period.start else ""
    own = [row for row in rows if period.start <= row["position"] < period.stop]
    if not (running := [row for row in own if row["state"] != "stopped"]):
        return
    moved = [change["channel"] for change in latest["changes"] or ()]
    ranked = list(dict.fromkeys([*moved, *setup.channels]))[:MAX_CHANNELS]
    channels = [setup.channels.index(name) for name in ranked]
    worst = channels[0]
    yield draw_picture(
        f"RMS while running{since}. The limits are for channel {ranked[0]}, at its "
        "loudest operating point; other indicators can raise an alarm below them.",
        _draw_rms,
        *(running, setup, channels, learnt),
        height=3,
    )
    if any(any(row["velocity"]) for row in running):
        yield draw_picture(
            "RMS velocity in the band of ISO 20816. It follows unbalance and "
            "looseness, and responds late to a bearing defect.",
            _draw_channels,
            *(running, "velocity", setup, channels, "Velocity (mm/s)"),
            height=2.6,
        )
    query = "FROM snapshots WHERE defect_scores NOT NULL AND position BETWEEN ? AND ?"
    span = period.start, period.stop
    if n_inspected := history.first(f"SELECT count(*) AS n {query}", *span)["n"]:
        found = history.execute(f"SELECT position {query} ORDER BY position", span)
        step = -(-n_inspected // _MAX_SPECTRA)
        inspected = [
            history.first("SELECT * FROM snapshots WHERE position = ?", some[-1][0])
            for some in iter(lambda: found.fetchmany(step), [])
        ]
        yield draw_picture(
            "Height of each defect's lines in the envelope spectrum of the channel "
            "with the highest index. A ring marks those named as a defect.",
            _draw_defects,
            inspected,
            height=2.8,
        )
    if learnt.monitor is None:
        return
    drawn = [*own[: -1 : -(-len(own) // _MAX_SPECTRA)], own[-1]]
    usual = _densities(learnt.readings[:, worst], setup)
    spectra = _densities(_readings(history, [*drawn, latest], setup)[:, worst], setup)
    if len(drawn) > 1:
        yield draw_picture(
            f"Waterfall of channel {ranked[0]}: each recording's spectrum, as its rise "
            "over the baseline's.",
            _draw_waterfall,
            *(_times(drawn), spectra[:-1] - np.median(usual, axis=0), setup),
        )
    yield draw_picture(
        f"Spectrum of channel {ranked[0]} at {spell_time(latest['time'])}, against the "
        "baseline's. The band holds 80% of the baseline's recordings.",
        _draw_comparison,
        *(usual, spectra[-1], setup, setup.units[worst]),
        height=3,
    )


def _readings(history: History, rows: list[dict[str, Any]], setup: Setup) -> Any:
    query = "SELECT data FROM readings WHERE position = ?"
    return unpack([history.first(query, r["position"])["data"] for r in rows], setup)


def _band_edges(setup: Setup) -> Any:
    bins = snapshot_layout(setup.n_times).line_edges
    return (bins - 0.5) * setup.fs / (2 * bins[-1])


def _densities(readings: Any, setup: Setup) -> Any:
    """Give the power spectral density of each band, in decibels."""
    powers = band_powers(readings, snapshot_layout(setup.n_times))
    return 10 * np.log10(powers / np.diff(_band_edges(setup)))


def _draw_channels(
    ax: Any, rows: list[Any], column: str, setup: Setup, channels: list[int], label: str
) -> None:
    times, values = _times(rows), np.array([row[column] for row in rows], float)
    lines = [
        ax.plot(times, values[:, k], color=f"C{k % 10}", linewidth=0.9, zorder=9 - n)[0]
        for n, k in enumerate(channels)
    ]
    add_legend(ax, lines, [f"channel {setup.channels[k]}" for k in channels])
    ax.set_ylabel(plain(label))
    date_axis(ax)


def _draw_rms(
    ax: Any, rows: list[Any], setup: Setup, channels: list[int], learnt: Learnt
) -> None:
    unit = setup.units[channels[0]]
    alike = [k for k in channels if setup.units[k] == unit]
    _draw_channels(ax, rows, "rms", setup, alike, f"RMS ({unit or 'unit not stated'})")
    if monitor := learnt.monitor:
        ranges = monitor.ranges_
        top = (ranges.medians.max(axis=0) + ranges.spreads)[channels[0], LEVEL]
        draw_limits(ax, *10 ** ((top + np.array(monitor.rules_.level)) / 20))
        log_axis(ax)


def _draw_defects(ax: Any, rows: list[Any]) -> None:
    found, times = [row["defect_scores"] for row in rows], _times(rows)
    defects, handles = list(found[-1]["sought"][2]), []
    for defect in defects:
        scores = np.array([one["scores"].get(defect) for one in found], float)
        handles += ax.plot(times, scores, ".-", linewidth=0.9, markersize=3)
        named = np.array([one["defect"] == defect for one in found])
        ax.plot(times[named], scores[named], "ko", markersize=6, fillstyle="none")
    handles.append(
        ax.axhline(STRONG_SCORE, color="#b3121f", linestyle="--", linewidth=1)
    )
    add_legend(ax, handles, [*defects, "strong"])
    ax.set_ylabel("Defect lines (dB)")
    date_axis(ax)


def _draw_waterfall(ax: Any, times: Any, rises: Any, setup: Setup) -> None:
    bounds = np.append(times, times[-1] + np.median(np.diff(times)))
    mesh = ax.pcolormesh(
        bounds, _band_edges(setup), rises.T, cmap="RdBu_r", vmin=-20, vmax=20
    )
    mesh.set_rasterized(True)
    ax.figure.colorbar(mesh, label="Rise (dB)", extend="both", pad=0.02)
    ax.set_ylabel("Frequency (Hz)")
    date_axis(ax)


def _draw_comparison(
    ax: Any, usual: Any, latest: Any, setup: Setup, unit: str | None
) -> None:
    edges = _band_edges(setup)
    # Below the tenth bin a band is one bin, whose level is mostly chance.
    edges, usual, latest = edges[9:], usual[:, 9:], latest[9:]
    low, median, high = np.quantile(usual, [0.1, 0.5, 0.9], axis=0)
    ax.stairs(median, edges, baseline=None, color="#116329", linewidth=0.8, zorder=2)
    handles = [
        ax.stairs(high, edges, baseline=low, fill=True, color="#8fcf9f"),
        ax.stairs(latest, edges, baseline=None, color="k", linewidth=1.2),
    ]
    add_legend(ax, handles, ["baseline", "latest"])
    squared = plain(f"({unit})²" if "/" in (unit or "") else f"{unit or 'unit'}²")
    ax.set(xlabel="Frequency (Hz)", ylabel=f"Density (dB re 1 {squared}/Hz)")
    ax.set(xscale="log", xlim=edges[[0, -1]], ylim=(min(*low, *latest) - 3, None))
    ax.xaxis.set_major_formatter("{x:g}")
