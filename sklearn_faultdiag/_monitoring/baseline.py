"""The baseline of one state of a machine, and how far a signature departs from it."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._core.validation import FloatArray
from .indicators import Layout, compare_signatures
from .operating_points import Placement, interpolate, place


class Baseline(NamedTuple):
    """The operating points of one state, with the limits around them.

    A *limit* is the deviation that a long recording is allowed, in decibels. Limits
    have shape (n_channels + 1, n_indicators), as `compare_signatures` gives.

    Attributes
    ----------
    signatures : ndarray of shape (n_points, n_channels, n_columns)
        The mean signature at each operating point.
    weights : ndarray of shape (n_channels, n_floor_bands)
        Low for the bands that vary most between the points.
    limits : ndarray of shape (n_points, n_channels + 1, n_indicators)
        The limits near each point.
    interior_limits : ndarray of shape (2, n_channels + 1, n_indicators) or None
        If the points span a range of speeds or loads, the tighter limits within it: at
        a point, and at ``tested_reach`` from the points.
    point_limits : ndarray of shape (n_channels + 1, n_indicators) or None
        If the state must be earned, the widest limits right at a point. Recordings at
        other speeds say nothing of how much a repeat may differ, so they cannot widen
        these. They grow only as a recording moves away from the point.
    is_interior : ndarray of bool, of shape (n_points,)
        The points that lie within that range.
    tested_reach : float
        The typical `Placement.reach` of the recordings that were held out.
    growth : float
        The limit on the shape that each decibel of reach beyond that adds.
    window_scatter : ndarray of shape (n_channels + 1, n_indicators)
        The limit that chance alone calls for in a single window.
    max_overshoot : float
        As for `place`.
    repeat_distance : float
        The distance from a point beyond which ``point_limits`` grow in proportion.
    max_slope : float
        How far the shape may leave a line for each decibel that it moves along it.
    near_distance : float
        The RMS difference of the noise floor within which that placement is trusted.
    part_margin : float or ndarray of shape (n_indicators,)
        The factor on the limits for a part of a recording: with some twenty parts,
        there are that many more chances for one to stray.
    n_parts, max_part_windows : int
        A part is this fraction of a recording, and at most this long.
    """

    signatures: FloatArray
    weights: FloatArray
    limits: FloatArray
    interior_limits: FloatArray | None
    point_limits: FloatArray | None
    is_interior: NDArray[np.bool_]
    tested_reach: float
    growth: float
    window_scatter: FloatArray
    max_overshoot: float = 1.5
    repeat_distance: float = 1.5
    max_slope: float = 2.0
    near_distance: float = 4.0
    part_margin: Any = 1.5
    n_parts: int = 10
    max_part_windows: int = 32


def measure_departure(
    signatures: NDArray[Any], n_windows: ArrayLike, baseline: Baseline, layout: Layout
) -> tuple[FloatArray, FloatArray]:
    """Compare signatures, each the mean of ``n_windows`` windows, with a baseline.

    Returns
    -------
    ratios : ndarray of shape (n_rows, n_channels + 1, n_indicators)
        Each deviation over its limit.
    level_changes : ndarray of shape (n_rows, n_channels)
        Decibels above the level expected.
    """
    points = floors_of(baseline.signatures, layout)
    placement = place(floors_of(signatures, layout), points, baseline.max_overshoot)
    expectation = interpolate(baseline.signatures, placement)
    # Far from every point the speed is unknown: a line may be wherever one has been.
    gaps = (signatures - expectation.signature)[..., layout.floor]
    is_far = np.mean(gaps**2, axis=(1, 2)) > baseline.near_distance**2
    expectation.highest[is_far] = baseline.signatures.max(axis=0)
    expectation = expectation._replace(weights=baseline.weights)
    deviations = compare_signatures(signatures, expectation, layout)
    chance = baseline.window_scatter**2 / np.reshape(n_windows, (-1, 1, 1))
    limits = np.sqrt(_squared_limits(placement, baseline) + chance)
    level_changes = (signatures - expectation.signature)[..., layout.level][..., 0]
    return deviations / limits, level_changes


def floors_of(signatures: NDArray[Any], layout: Layout) -> FloatArray:
    """Give the noise floors of all channels side by side, one row a signature."""
    floors = signatures[..., layout.floor].astype(np.float64)
    return floors.reshape(len(signatures), -1)


def _squared_limits(placement: Placement, baseline: Baseline) -> FloatArray:
    squares = baseline.limits[placement.nearest] ** 2
    if baseline.interior_limits is not None:
        inside = baseline.is_interior[placement.nearest] | (placement.fraction > 0.1)
        # The error of a straight line grows as the square of its reach.
        reach = placement.reach[inside, None, None]
        share = np.minimum(reach / max(baseline.tested_reach, 1e-9), 1) ** 2
        at_point, at_tested = baseline.interior_limits**2
        squares[inside] = at_point + (at_tested - at_point) * share**2
    untested = np.maximum(placement.reach**2 - baseline.tested_reach**2, 0)
    squares[..., 0] += baseline.growth**2 * untested[:, None]
    if baseline.point_limits is None:
        return squares
    factors = np.maximum(placement.distance / baseline.repeat_distance, 1)
    widest = (baseline.point_limits * factors[:, None, None]) ** 2
    along = baseline.max_slope * placement.offset[:, None]
    widest[..., 0] = baseline.point_limits[:, 0] ** 2 + along**2
    return np.minimum(squares, widest)
