"""Setting a baseline's limits from held-out recordings and a false-alarm rate.

Each recording is held out in turn and compared with the others. The logarithms of
those deviations are taken as normal, so a limit is a typical deviation times the
*margin* ``exp(z * sigma)``, where z follows from the rate.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from .._core.groups import rows_by_group
from .._core.sampling import spread
from .._core.validation import FloatArray, Indices
from .baseline import Baseline, floors_of
from .departure import measure_parts
from .indicators import Expectation, Indicators, Layout, compare_signatures
from .operating_points import interpolate, place, split_steady

# No smaller change raises an alarm, however alike the recordings are. 6 dB is the usual
# margin of a spectral mask, and 8 dB the width of a severity class in ISO 2372.
SMALLEST_LIMITS = Indicators(
    shape=0.8,
    lines=6.0,
    new_power=1.2,
    modulation=4.0,
    impacts=0.5,
    peaks=3.0,
    level=8.0,
    balance=5.0,
)
# A few recordings say little of sigma, so it starts from these values, which count as
# this many recordings. A line swings most, as it crosses a resonance.
_PRIOR_SIGMA = np.array(Indicators(0.2, 0.4, 0.4, 0.3, 0.3, 0.3, 0.3, 0.3))
_PRIOR_WEIGHT = 6
# The error of a straight line as a share of its reach, beyond what was tested.
_CURVATURE = 0.4
# Two recordings cannot show how the spectrum curves with speed. A new one must then
# keep closer to the line between them, or a fault would pass for a change of speed.
_UNTESTED_SLOPE = 1.4
# With one recording nothing can be held out. The limit on the shape then stops just
# short of the nearest other state, within this range.
_UNTESTED_LIMITS = 1.5, 5.0
# A wide margin on a wide deviation would let in another machine's spectrum. The limit
# on the shape passes this only as far as held-out recordings did, and a fifth more.
_WIDEST_LIMIT, _WIDEST_MARGIN = 4.0, 1.2
# A healthy recording this many times as far from the others as is usual is left out.
_STRAY_FACTOR = 4
# What chance leaves in a band of a recording's noise floor, in decibels squared.
_CHANCE_VARIANCE = 0.05
_MAX_RECORDINGS, _MAX_PART_RECORDINGS, _MAX_SCATTER_WINDOWS = 1000, 32, 512


class _Points(NamedTuple):
    """The operating points of one class."""

    signatures: FloatArray
    groups: Indices
    members: list[Indices]  # The rows of each point.
    window_scatter: FloatArray


def fit_baselines(
    signatures: NDArray[Any],
    class_of: Indices,
    group_of: Indices | None,
    layout: Layout,
    false_alarm_rate: float,
    healthy: int | None = None,
) -> list[Baseline]:
    """Learn the baseline of each class.

    Parameters
    ----------
    signatures : ndarray of shape (n_windows, n_channels, n_columns)
    class_of, group_of : ndarray of shape (n_windows,)
        The class and the recording of each window, numbered from 0. Without
        recordings, each class is one, and its windows may be in any order.
    layout : Layout
    false_alarm_rate : float
    healthy : int, optional
        The healthy class, which is held to the tightest limits.
    """
    states = [
        _find_points(signatures, rows, group_of, layout)
        for rows in rows_by_group(class_of)
    ]
    if len(states) == 1:
        healthy = 0
    if healthy is not None:
        states[healthy] = _without_strays(states[healthy], layout)
    # Each indicator of each channel is a chance of a false alarm (Bonferroni). Half of
    # the rate goes to the channels together.
    n_channels = signatures.shape[1]
    n_tests = np.append(np.full(n_channels, n_channels), 1) * min(n_channels, 2)
    z = -ndtri(false_alarm_rate / (len(SMALLEST_LIMITS) * n_tests))[:, None]
    means = np.stack([points.signatures.mean(axis=0) for points in states])
    roughness = (
        means[..., layout.peaks].mean(-1) + means[..., layout.impulsiveness][..., 0]
    )
    smoothest = means[roughness.mean(axis=1).argmin() if healthy is None else healthy]
    baselines = []
    for k, points in enumerate(states):
        smallest = np.add(SMALLEST_LIMITS, _raised_by_fault(points, smoothest, layout))
        if len(set(points.groups)) > 1:
            baseline = _from_held_out(points, smallest, z, layout, k == healthy)
        else:
            others = [other.signatures for other in states if other is not points]
            limits = smallest * _untested_factors(_separation(points, others, layout))
            baseline = _uniform(points, limits, z)
            point_limits = smallest * _untested_factors(0)
            point_limits[:, 0] = limits[:, 0]
            baseline = baseline._replace(point_limits=point_limits)
        if healthy in (k, None):
            baseline = _allow_for_parts(baseline, signatures, points.members, layout)
        if healthy != k:  # A fault varies more from run to run.
            baseline = baseline._replace(point_limits=None)
        baselines.append(baseline)
    return baselines


def _find_points(
    signatures: NDArray[Any], rows: Indices, group_of: Indices | None, layout: Layout
) -> _Points:
    in_order = group_of is not None
    groups = np.zeros_like(rows) if group_of is None else group_of[rows]
    recordings = rows_by_group(np.unique(groups, return_inverse=True)[1])
    members = [
        own[part]
        for own in (recordings[k] for k in spread(len(recordings), _MAX_RECORDINGS))
        for part in split_steady(floors_of(signatures[rows[own]], layout), in_order)
    ]
    members = [members[k] for k in spread(len(members), _MAX_RECORDINGS)]
    means = np.stack([signatures[rows[own]].mean(0, np.float64) for own in members])
    point_of = np.repeat(np.arange(len(members)), [len(own) for own in members])
    chosen = spread(len(point_of), _MAX_SCATTER_WINDOWS)
    windows = signatures[rows[np.concatenate(members)[chosen]]]
    centres = means[point_of[chosen]]
    found = compare_signatures(windows, Expectation(centres, centres, centres), layout)
    first_rows = [own[0] for own in members]
    return _Points(
        means,
        groups[first_rows],
        [rows[own] for own in members],
        np.quantile(found, 0.9, axis=0),
    )


def _without_strays(points: _Points, layout: Layout) -> _Points:
    """Leave out a recording that is far from all the others, as of a machine at rest.

    It would widen every limit, and vouch for whatever resembles it.
    """
    if len(set(points.groups)) < 4:
        return points
    floors = floors_of(points.signatures, layout)
    gaps = place(floors, floors, 1, points.groups[:, None] != points.groups).distance
    kept = np.flatnonzero(gaps <= max(_STRAY_FACTOR * np.median(gaps), _WIDEST_LIMIT))
    return points._replace(
        signatures=points.signatures[kept],
        groups=points.groups[kept],
        members=[points.members[k] for k in kept],
    )


def _uniform(points: _Points, limits: FloatArray, z: FloatArray) -> Baseline:
    """Give a baseline with the same limits at every point."""
    n_points, margin = len(points.signatures), np.exp(z * _PRIOR_SIGMA)
    return Baseline(
        signatures=points.signatures,
        weights=np.ones(1),
        limits=np.repeat(limits[None], n_points, axis=0),
        interior_limits=None,
        point_limits=None,
        is_interior=np.zeros(n_points, bool),
        tested_reach=0.0,
        growth=_CURVATURE * float(margin[-1, 0]),
        window_scatter=points.window_scatter * margin,
    )


def _from_held_out(
    points: _Points,
    smallest: FloatArray,
    z: FloatArray,
    layout: Layout,
    is_healthy: bool,
) -> Baseline:
    baseline = _uniform(points, smallest, z)
    floors, groups = floors_of(points.signatures, layout), points.groups
    others = groups[:, None] != groups
    placement = place(floors, floors, baseline.max_overshoot, others)
    expectation = interpolate(points.signatures, placement)._replace(
        weights=_weigh_bands(points.signatures[..., layout.floor], others)
    )
    found = compare_signatures(points.signatures, expectation, layout)
    margin = np.exp(z * _PRIOR_SIGMA)
    # Differences too small to matter would only inflate sigma.
    logs = np.log(np.maximum(found, smallest / margin))
    usual = np.maximum(_upper_limit(logs, z), smallest)
    # Some operating points vary more than others, and the ends of a range most.
    limits = np.maximum(found * margin, usual)
    widest = np.maximum(_WIDEST_MARGIN * found[..., 0].max(axis=0), _WIDEST_LIMIT)
    for some in limits, usual:
        np.minimum(some[..., 0], widest, out=some[..., 0])

    interior_limits, reach = None, placement.reach
    # A point lies between two others if it sees them at an obtuse angle. Repeats of one
    # condition, which differ only by noise, see each other at about 60 degrees.
    between = (placement.fraction > 0) & (found[:, -1, 0] < placement.reach)
    n_recordings = len(set(groups))
    # Where health is at stake, a recording counts if any of its points lies between.
    share = len(set(groups[between])) / n_recordings if is_healthy else between.mean()
    if share >= 1 / 3:
        # The ends of the range were extrapolated, and say nothing of its inside.
        interior_limits, reach = np.stack([usual, usual]), placement.reach[between]
        shape = np.minimum(_upper_limit(logs[between], z)[:, 0], widest)
        interior_limits[..., 0] = np.maximum([shape / 3, shape], smallest[:, 0])
    point_limits = smallest * _untested_factors(0)
    if n_recordings > 3:  # With fewer, even the median recording is at an end.
        point_limits = np.maximum(point_limits, np.median(found, axis=0) * margin)
    return baseline._replace(
        weights=_weigh_bands(
            points.signatures[..., layout.floor], np.ones((1, len(groups)))
        )[0],
        limits=limits,
        interior_limits=interior_limits,
        point_limits=point_limits,
        is_interior=between,
        max_slope=baseline.max_slope if n_recordings > 2 else _UNTESTED_SLOPE,
        tested_reach=float(np.median(reach)),
    )


def _weigh_bands(floors: FloatArray, used: NDArray[Any]) -> FloatArray:
    """Weigh each band by its variance over the points that a row of ``used`` marks."""
    shares = used / used.sum(axis=1, keepdims=True)
    means, squares = (np.tensordot(shares, floors**power, 1) for power in (1, 2))
    variances = squares - means**2 + _CHANCE_VARIANCE
    # A few points are a poor guide, so each variance is shrunk towards their mean.
    weights = 1 / (3 * variances + variances.mean(axis=-1, keepdims=True))
    return weights / weights.mean(axis=-1, keepdims=True)


def _upper_limit(logs: FloatArray, z: FloatArray) -> FloatArray:
    """Give the median deviation times its margin, from (n_held_out, ...) logarithms."""
    squares = _PRIOR_WEIGHT * _PRIOR_SIGMA**2 + len(logs) * logs.var(axis=0)
    sigma = np.sqrt(squares / (_PRIOR_WEIGHT + len(logs) - 1))
    return np.exp(np.median(logs, axis=0) + z * sigma)


def _raised_by_fault(
    points: _Points, healthy: FloatArray, layout: Layout
) -> FloatArray:
    """Allow more for what a fault has raised, since that swings with load and speed."""
    mean = points.signatures.mean(axis=0, keepdims=True)
    raised = compare_signatures(
        mean, Expectation(healthy[None], mean, healthy[None]), layout
    )
    return raised[0] * np.isin(
        Indicators._fields, ["new_power", "modulation", "impacts", "peaks"]
    )


def _separation(points: _Points, others: list[FloatArray], layout: Layout) -> float:
    """Give the distance to the nearest other state, or 0 if there is none."""
    if not others:
        return 0.0
    gaps = floors_of(points.signatures, layout)[:, None] - floors_of(
        np.vstack(others), layout
    )
    return float(np.sqrt(np.mean(gaps**2, axis=-1).min()))


def _untested_factors(separation: float) -> FloatArray:
    """Give factors for the limits, largest for the indicators that move with speed."""
    factor = np.clip(0.9 * separation, *_UNTESTED_LIMITS) / SMALLEST_LIMITS.shape
    moving = ["shape", "lines", "new_power", "modulation"]
    return np.where(np.isin(Indicators._fields, moving), factor, 1.25)


def _allow_for_parts(
    baseline: Baseline, signatures: NDArray[Any], members: list[Indices], layout: Layout
) -> Baseline:
    """Widen the margin for parts of a recording, if the training ones need it."""
    # A recording of a few windows has no parts to speak of.
    long = [rows for rows in members if len(rows) >= baseline.n_parts]
    margins = np.full(len(SMALLEST_LIMITS), baseline.part_margin)
    for k in spread(len(long), _MAX_PART_RECORDINGS):
        ratios = measure_parts(signatures[long[k]], baseline, layout)
        margins = np.maximum(margins, _WIDEST_MARGIN * ratios.max(axis=(0, 1)))
    return baseline._replace(part_margin=np.minimum(margins, 2 * baseline.part_margin))
