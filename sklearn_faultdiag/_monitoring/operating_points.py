"""Operating points: finding them in a recording, and placing a new one among them.

As speed or load changes, a machine's noise floor moves along a curve. A new recording
is compared with the nearest place on a straight line between two known points.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._core.validation import FloatArray, Indices
from .indicators import Expectation

# Two clusters are different operating points if they lie this many times further apart
# than their windows scatter, and at least a decibel.
_CLUSTER_SEPARATION = 1.5
_MAX_SPLITS = 4


class Placement(NamedTuple):
    """Where rows lie among the operating points; each field has shape (n_rows,).

    Attributes
    ----------
    nearest, partner : ndarray of int
        The ends of the line, which are the same if there is only one point.
    fraction : ndarray
        The way from ``nearest`` to ``partner``; negative beyond ``nearest``.
    distance, offset : ndarray
        The distance from ``nearest``, and the part of it that runs along the line, in
        decibels RMS.
    reach : ndarray
        How far the line has to be trusted, in decibels RMS. Between its ends, that is
        the geometric mean of the distances to them; beyond, the overshoot times sqrt 2.
    """

    nearest: Indices
    partner: Indices
    fraction: FloatArray
    distance: FloatArray
    offset: FloatArray
    reach: FloatArray


def place(
    floors: FloatArray,
    points: FloatArray,
    max_overshoot: float,
    allowed: NDArray[np.bool_] | bool = True,
) -> Placement:
    """Find the line through its nearest point that passes closest to each row.

    Parameters
    ----------
    floors : ndarray of shape (n_rows, n_bands)
    points : ndarray of shape (n_points, n_bands)
    max_overshoot : float
        How far a line is followed past its end, in steps to the next point.
    allowed : ndarray of bool, of shape (n_rows, n_points), optional
        The points that each row may use.
    """
    rows = np.arange(len(floors))
    distances = np.where(allowed, _mean_squares(floors, points), np.inf)
    nearest = distances.argmin(axis=1)
    lengths = _mean_squares(points[nearest], points)
    usable = allowed & (lengths > 1e-9)
    step = np.where(usable, lengths, np.inf).min(axis=1, keepdims=True)
    lengths = np.where(usable, lengths, 1)
    # By the law of cosines, from the three sides of each triangle.
    along = np.where(usable, distances[rows, nearest, None] + lengths - distances, 0)
    along /= 2 * lengths
    fractions = np.maximum(along, -max_overshoot * np.sqrt(step / lengths))
    gains = fractions * (2 * along - fractions) * lengths
    partner = np.where(usable.any(axis=1), gains.argmax(axis=1), nearest)
    fraction = fractions[rows, partner]
    shares = np.where(fraction < 0, 2 * fraction**2, fraction * (1 - fraction))
    length = np.sqrt(lengths[rows, partner])
    return Placement(
        nearest=nearest,
        partner=np.where(fraction, partner, nearest),
        fraction=fraction,
        distance=np.sqrt(distances[rows, nearest]),
        offset=np.abs(fraction) * length,
        reach=np.sqrt(np.abs(shares)) * length,
    )


def interpolate(signatures: FloatArray, placement: Placement) -> Expectation:
    """Give what is expected at each place, from the signatures of the points."""
    near, far = signatures[placement.nearest], signatures[placement.partner]
    fraction = placement.fraction[:, None, None]
    expected = near + fraction * (far - near)
    other = np.where(fraction > 0, far, expected)
    return Expectation(expected, np.minimum(near, other), np.maximum(near, other))


def split_steady(
    floors: FloatArray, in_order: bool, depth: int = _MAX_SPLITS
) -> list[Indices]:
    """Part the windows (n_windows, n_bands) of a recording by operating point.

    If they are ``in_order`` of time, an operating point has to last: windows that
    alternate, as those with and without an impact do, belong to the same one.
    """
    rows = np.arange(len(floors))
    if depth == 0 or len(floors) < 8:
        return [rows]
    centred = floors - floors.mean(axis=0)
    # The direction of greatest variance, by power iteration from the farthest window.
    scores = centred @ centred[np.vecdot(centred, centred).argmax()]
    for _ in range(3):
        scores = centred @ (np.sign(scores) @ centred)
    halves = rows[scores > 0], rows[scores <= 0]
    n_switches = int(np.count_nonzero(np.diff(scores > 0)))
    if min(map(len, halves)) < max(4, 4 * n_switches * in_order):
        return [rows]
    gap = np.mean((floors[halves[0]].mean(0) - floors[halves[1]].mean(0)) ** 2)
    scatter = min(floors[half].var(axis=0, ddof=1).mean() for half in halves)
    if gap < max(_CLUSTER_SEPARATION**2 * scatter, 1):
        return [rows]
    return [
        half[part]
        for half in halves
        for part in split_steady(floors[half], in_order, depth - 1)
    ]


def _mean_squares(rows: FloatArray, points: FloatArray) -> FloatArray:
    squares = np.vecdot(rows, rows)[:, None] + np.vecdot(points, points)
    return np.maximum(squares - 2 * rows @ points.T, 0) / points.shape[1]
