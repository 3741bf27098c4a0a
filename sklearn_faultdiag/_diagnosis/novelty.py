"""How far a window lies from everything trained on, in shape and in level.

Each training recording is kept as a few *references*: the mean spectral profile and
level of consecutive blocks of its windows. A window is compared with them in several
*views*, each a part of the profile with a threshold of its own. All is in decibels.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import euclidean_distances
from sklearn.utils import gen_batches

from .._core.groups import rows_by_group
from .._core.parallel import map_rows
from .._core.validation import FloatArray, Indices
from ..signal._indicators.profile import chunk_signals, profile_widths, spectral_profile
from .ceilings import set_ceilings

# The parts in each view, and a factor on its threshold. The first view serves at any
# speed. The others show a young fault that hardly moves the spectrum, but they are
# less steady: every line of the envelope moves with speed.
_VIEWS = [
    (("spectrum", "coarse", "impulsiveness"), 1.0),
    (("impulsiveness",), 1.3),
    (("envelope",), 1.8),
]
# A new condition lies a little beyond the hardest of those that were held out.
_MARGIN = 1.14
_PARTS = ("spectrum", "coarse", "impulsiveness", "envelope", "symptoms")
_MAX_BLOCKS, _MIN_BLOCK_WINDOWS, _MAX_BLOCK_WINDOWS = 4, 8, 32
_MAX_HELD_OUT = 200
_BLOCK_VALUES = 2**22
# Recordings of one state at other loads and speeds differed by up to about this.
_OTHER_CONDITION_DB = 4.0
_MIN_THRESHOLD_DB = 0.5
# Halfway to tenfold, and about what doubling the speed brings.
_MIN_LEVEL_TOLERANCE_DB = 10.0

Mask = NDArray[np.bool_]
# A view holds its "columns" of the profile and their "weights"; each reference's
# "centres" and "spreads", the squared distance usual for its class, and
# "reaches", the distance beyond that up to which a window is familiar.
View = dict[str, Any]


def summarise(
    windows: NDArray[Any], class_of: Indices, group_of: Indices
) -> dict[str, Any]:
    """Build the references, and set the thresholds on what is held out of them.

    Returns the ``views``; the ``ceilings`` of the classes; and each reference's
    ``level``, the ``tolerance`` within which a change of it is familiar, and the
    numbers of its ``class`` and ``group``.
    """
    # A group may be a machine, with a recording of each of several classes.
    pairs = group_of * (class_of.max() + 1) + class_of
    recordings = rows_by_group(np.unique(pairs, return_inverse=True)[1])
    blocks = [block for rows in recordings for block in _cut_blocks(rows)]
    rows, size = np.concatenate(blocks), _BLOCK_VALUES // windows[0].size + 1
    described = np.concatenate(
        [_describe(windows[rows[some]]) for some in gen_batches(len(rows), size)]
    )
    tables = np.split(described, np.cumsum([len(block) for block in blocks])[:-1])
    first_rows = [block[0] for block in blocks]
    classes, groups = class_of[first_rows], group_of[first_rows]
    # Time blocks are no guide to the finer views: they need recordings.
    recording_classes = class_of[[rows[0] for rows in recordings]]
    repeated = np.bincount(recording_classes) > 1
    by_recording = repeated.mean() >= 0.5

    views = []
    for parts, caution in _VIEWS if by_recording else _VIEWS[:1]:
        columns = _columns(parts, windows.shape[-1])
        shapes_of = [table[..., columns].reshape(len(table), -1) for table in tables]
        view, held_out = _build_view(shapes_of, classes, groups)
        # What was held out may be all of one day and load, and time blocks surely are.
        # Allow for others, but never as much as tells one class from the next.
        allowance = min(_OTHER_CONDITION_DB, 0.9 * _class_separation(view, classes))
        floor = max(
            0.6 * allowance if by_recording else allowance,
            np.sqrt(np.median(view["spreads"]) / 2),  # Chance alone moves a score.
            _MIN_THRESHOLD_DB,
        )
        reaches = caution * np.maximum(_MARGIN * held_out, floor)
        views.append(view | {"columns": columns, "reaches": reaches[classes]})

    levels = np.stack([np.median(table[..., -1], axis=0) for table in tables])
    n_times, starts = windows.shape[-1], np.flatnonzero(np.diff(pairs[rows])) + 1
    symptoms = np.split(described[..., _columns(("symptoms",), n_times)], starts)
    return {
        "views": views,
        "ceilings": set_ceilings(symptoms, recording_classes, n_times),
        "level": levels,
        "tolerance": _level_tolerances(views[0], levels, classes, groups)[classes],
        "class": classes,
        "group": groups,
    }


def examine(
    windows: NDArray[Any], class_of: Indices, references: dict[str, Any]
) -> FloatArray:
    """Compare each window with the references; ``class_of`` is what it was given.

    Returns three columns: the distance in the strangest view, over its threshold; the
    change of level against the nearest reference of its class, over its tolerance;
    that change. The symptoms of each channel follow, for `measure_rise`.
    """
    table, views = _describe(windows), references["views"]
    shapes = [table[..., view["columns"]].reshape(len(table), -1) for view in views]
    ratios = []
    for view, points in zip(views, shapes, strict=True):
        distances, numbers = _find_nearest(points, view)
        ratios.append(distances / view["reaches"][numbers])
    # Another class may have the same shape, and its level excuses nothing.
    nearest = np.empty(len(table), np.intp)
    for rows in rows_by_group(np.unique(class_of, return_inverse=True)[1]):
        own = references["class"] == class_of[rows[0]]
        numbers = _find_nearest(shapes[0][rows], _restrict(views[0], own))[1]
        nearest[rows] = np.flatnonzero(own)[numbers]
    changes = table[..., -1] - references["level"][nearest]
    change = changes[np.arange(len(changes)), np.abs(changes).argmax(axis=1)]
    loudness = np.abs(change) / references["tolerance"][nearest]
    symptoms = table[..., _columns(("symptoms",), windows.shape[-1])]
    return np.column_stack(
        [np.max(ratios, axis=0), loudness, change, symptoms.reshape(len(table), -1)]
    )


def _describe(windows: NDArray[Any]) -> FloatArray:
    """Give (n_windows, n_channels, n_columns): the profile, and last the level."""

    def in_decibels(chunk: FloatArray) -> FloatArray:
        rows = chunk.reshape(-1, chunk.shape[-1])
        table = np.column_stack(spectral_profile(rows, _PARTS))
        return table.reshape(*chunk.shape[:-1], -1) * (10 / np.log(10))

    signals = windows.reshape(len(windows), -1, windows.shape[-1])
    size = max(1, chunk_signals(signals.shape[2]) // signals.shape[1])
    return map_rows(in_decibels, signals, chunk_rows=size)


def _columns(parts: tuple[str, ...], n_times: int) -> Indices:
    widths = profile_widths(n_times)
    part_of = np.repeat(_PARTS, [widths[part] for part in _PARTS])
    return np.flatnonzero(np.isin(part_of, parts))


def _cut_blocks(rows: Indices) -> list[Indices]:
    n_blocks = min(max(len(rows) // _MIN_BLOCK_WINDOWS, 1), _MAX_BLOCKS)
    return [
        block[:: -(-len(block) // _MAX_BLOCK_WINDOWS)]
        for block in np.array_split(rows, n_blocks)
    ]


def _build_view(
    shapes_of: list[FloatArray], classes: Indices, groups: Indices
) -> tuple[View, FloatArray]:
    """Give a view of the blocks, and how far a new recording of each class may lie."""
    centres = np.stack([block.mean(axis=0) for block in shapes_of])
    flicker = np.mean([block.var(axis=0) for block in shapes_of], axis=0)
    weights = _weigh_features(centres, classes, flicker)
    totals = np.bincount(classes, [_spread(block * weights) for block in shapes_of])
    spreads = (totals / np.bincount(classes))[classes]
    view = {"centres": centres, "spreads": spreads, "weights": weights}

    held_out: list[list[float]] = [[] for _ in range(classes.max() + 1)]
    for tested, kept in _hold_out(view, classes, groups):
        rest = _restrict(view, kept)
        rest["weights"] = _weigh_features(centres[kept], classes[kept], flicker)
        shapes = np.vstack([shapes_of[block] for block in tested])
        held_out[classes[tested[0]]].append(np.median(_find_nearest(shapes, rest)[0]))
    # A class's few recordings are a poor guide, so go half way to the worst of all.
    worst = _near_maximum(np.concatenate(held_out))
    own = np.array([_near_maximum(some) if some else worst for some in held_out])
    return view, (own + worst) / 2


def _restrict(view: View, kept: Mask) -> View:
    return view | {name: view[name][kept] for name in ("centres", "spreads")}


def _near_maximum(values: Any) -> float:
    """Give the largest of a few values, or pass over the odd one among many."""
    return np.quantile(values, 0.95, method="higher") if len(values) else 0.0


def _hold_out(
    view: View, classes: Indices, groups: Indices
) -> Iterator[tuple[Indices, Mask]]:
    """Yield the references of a recording, and a mask of those to compare it with."""
    recordings = np.unique(np.column_stack([classes, groups]), axis=0)
    for k, group in recordings[:: -(-len(recordings) // _MAX_HELD_OUT)]:
        own = np.flatnonzero((classes == k) & (groups == group))
        kept = groups != group
        if (kept & (classes == k)).any():
            # A new condition is new to every class. In each of the others, the most
            # similar recording may share this one's, and would hide what it does.
            gaps = _squared_gaps(view, own)
            order = np.lexsort((gaps, classes))
            closest = order[np.unique(classes[order], return_index=True)[1]]
            yield own, kept & ((classes == k) | (groups != groups[closest][classes]))
        elif len(own) > 1:  # The last block of time stands in for a recording.
            yield own[-1:], np.arange(len(groups)) != own[-1]


def _level_tolerances(
    view: View, levels: FloatArray, classes: Indices, groups: Indices
) -> FloatArray:
    """Widen a class's tolerance if the levels of its own recordings are far apart."""
    tolerances = np.full(classes.max() + 1, _MIN_LEVEL_TOLERANCE_DB)
    for tested, kept in _hold_out(view, classes, groups):
        k = classes[tested[0]]
        gaps = np.where(kept & (classes == k), _squared_gaps(view, tested), np.inf)
        drift = np.abs(np.median(levels[tested], axis=0) - levels[gaps.argmin()]).max()
        tolerances[k] = max(tolerances[k], _MARGIN * drift)
    return tolerances


def _squared_gaps(view: View, chosen: Indices) -> FloatArray:
    """Measure from the mean of the chosen references to every reference."""
    gaps = (view["centres"] - view["centres"][chosen].mean(axis=0)) * view["weights"]
    return np.vecdot(gaps, gaps)


def _find_nearest(shapes: FloatArray, view: View) -> tuple[FloatArray, Indices]:
    """Give the distance beyond the usual spread to the nearest reference, and which."""
    points, centres = shapes * view["weights"], view["centres"] * view["weights"]
    offsets = np.vecdot(centres, centres) - view["spreads"]
    nearest = np.concatenate(
        [
            (offsets - 2 * points[rows] @ centres.T).argmin(axis=1)
            for rows in gen_batches(len(points), _BLOCK_VALUES // len(centres) + 1)
        ]
    )
    gaps = points - centres[nearest]
    excess = np.vecdot(gaps, gaps) - view["spreads"][nearest]
    return np.sqrt(np.maximum(excess, 0)), nearest


def _weigh_features(
    centres: FloatArray, classes: Indices, flicker: FloatArray
) -> FloatArray:
    """Trust a feature less the more it varies within classes. Squares sum to 1.

    ``flicker`` is the part of that variance that lies within blocks.
    """
    drift = [centres[classes == k].var(axis=0) for k in np.unique(classes)]
    variances = flicker + np.mean(drift, axis=0)
    # A few recordings are a poor guide, so go only half way from equal weights.
    weights = 1 / np.sqrt(variances + variances.mean() + 1e-12)
    return weights / np.linalg.norm(weights)


def _spread(points: FloatArray) -> float:
    """Estimate the squared distance of one more window from the mean of these."""
    gaps, n = points - points.mean(axis=0), len(points)
    return float(np.median(np.vecdot(gaps, gaps))) * (n + 1) / max(n - 1, 1)


def _class_separation(view: View, classes: Indices) -> float:
    """Give the usual distance from a reference to the nearest of another class."""
    points, step = view["centres"] * view["weights"], len(classes) // _MAX_HELD_OUT + 1
    distances = euclidean_distances(points[::step], points)
    distances[classes[::step, None] == classes] = np.inf
    return float(np.median(distances.min(axis=1)))
