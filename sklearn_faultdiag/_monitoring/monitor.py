"""An estimator that follows one machine through its life."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from .._core.validation import (
    FloatArray,
    check_equal_lengths,
    check_real,
    check_workers,
)
from .alarms import Change, ChannelMemory, Memory, Rules, Status, judge
from .indicators import Bands
from .novelty import NoveltyDetector, with_baseline
from .rises import (
    MIN_BASELINE,
    fit_ranges,
    measure_rises,
    octave_starts,
    usable_in_baseline,
)
from .snapshots import Readings, rms_of, snapshot_layout, take_readings

_BATCH_SNAPSHOTS = 512


@dataclass(frozen=True, eq=False)
class Trend:
    """What `HealthMonitor.track` found, with one entry for each snapshot.

    Attributes
    ----------
    state : ndarray of str, of shape (n_snapshots,)
        "normal", "alert", "danger" or "stopped". Once a sensor has been faulty for
        three snapshots in a row, "sensor fault" takes the place of "normal".
    index : ndarray of shape (n_snapshots,)
        It rises with severity: about 0.5 as in the baseline, 1 at the limit for an
        alert and 2 at that for danger. It is 0 while the machine is stopped.
    rms : ndarray of shape (n_snapshots, n_channels)
        Of each channel about its mean.
    changes : list of list of Change
        In an alarm, the channels, indicators and bands that moved, worst first.
    sensor_faults : list of dict of int to str
        For each faulty channel: "clipping", "dropout", "missing samples", "no signal",
        or "faint" if it is nearly silent while the machine runs.
    """

    state: NDArray[np.str_]
    index: FloatArray
    rms: FloatArray
    changes: list[list[Change]]
    sensor_faults: list[dict[int, str]]


class HealthMonitor(BaseEstimator):
    """Follow a machine from its healthy baseline, and say when to act.

    Fit it on snapshots of the healthy machine, at all its usual speeds and loads; 40
    or more are best. `track` then raises an "alert" for a lasting change for the
    worse, and "danger" for one large enough to act on. Knocks, stops, sensor faults
    and a machine that grows quieter raise neither. :doc:`/methods/monitoring` gives
    the rules.

    Parameters
    ----------
    fs : float, optional
        The sampling rate, to give the bands that moved in hertz. No state needs it.
    n_jobs : int, default=None
        The number of workers, as in joblib.

    Attributes
    ----------
    detector_ : NoveltyDetector
        The operating points of the baseline, and what resembles them.
    ranges_ : named tuple
        The usual range of each indicator at each operating point.
    rules_ : named tuple
        The limits for an alert and for danger, and how long a rise must last.
    n_baseline_ : int
        The snapshots learnt from: those with the machine running and no dropout.
    window_shape_ : tuple of int
        The shape of one snapshot.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_run_to_failure
    >>> life = make_run_to_failure()
    >>> monitor = HealthMonitor(life.fs).fit(life.data[:50])
    >>> trend = monitor.track(life.data[50:])
    >>> trend.state[[0, -1]].tolist()
    ['normal', 'danger']
    """

    window_shape_: tuple[int, ...]
    _stored = ("detector_", "ranges_", "rules_", "n_baseline_", "window_shape_")

    def __init__(self, fs: float | None = None, *, n_jobs: int | None = None) -> None:
        self.fs = fs
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Learn the baseline.

        Parameters
        ----------
        X : array-like of shape (n_snapshots, n_times) or \
                (n_snapshots, n_channels, n_times)
            Snapshots of the healthy machine, in any order.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        if self.fs is not None:
            check_real("fs", self.fs)
        check_workers(self.n_jobs, 0)
        snapshots = self._validate(X, reset=True)
        by_channel = snapshots.reshape(len(snapshots), -1, snapshots.shape[-1])
        readings = take_readings(by_channel, self.n_jobs)
        return fit_readings(self, readings, snapshots.shape[1:])

    def track(self, X: ArrayLike) -> Trend:
        """Judge each snapshot by itself and those before it.

        Each call starts afresh from the baseline, so give all the snapshots since.

        Parameters
        ----------
        X : array-like of shape (n_snapshots, n_times) or \
                (n_snapshots, n_channels, n_times)
            Snapshots of the shape seen in `fit`, in order of time. A missing sample
            is NaN.

        Returns
        -------
        Trend
        """
        check_is_fitted(self, "ranges_")
        snapshots = self._validate(X, reset=False)
        if snapshots.shape[1:] != self.window_shape_:
            raise ValueError(
                f"X has snapshots of shape {snapshots.shape[1:]}, but HealthMonitor "
                f"was fitted on {self.window_shape_}."
            )
        n_times = snapshots.shape[-1]
        by_channel = snapshots.reshape(len(snapshots), -1, n_times)
        readings = take_readings(by_channel, self.n_jobs)
        statuses = list(track_readings(self, readings, fresh_memory(self)))
        return Trend(
            state=np.array([status.state for status in statuses]),
            index=np.array([status.health_index for status in statuses]),
            rms=rms_of(readings, snapshot_layout(n_times)),
            changes=[status.changes for status in statuses],
            sensor_faults=[status.sensor_faults for status in statuses],
        )

    def _validate(self, X: ArrayLike, *, reset: bool) -> NDArray[Any]:
        check_equal_lengths("X", X)
        snapshots = validate_data(
            self,
            X,
            reset=reset,
            allow_nd=True,
            ensure_all_finite=False,
            ensure_min_features=2,
        )
        if snapshots.ndim > 3 or snapshots.size == 0:
            raise ValueError(
                "X must have shape (n_snapshots, n_times) or (n_snapshots, n_channels, "
                f"n_times) and not be empty; got {snapshots.shape}."
            )
        return snapshots

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        tags.input_tags.allow_nan = True
        return tags


def fit_readings(monitor: Any, readings: Readings, shape: tuple[int, ...]) -> Any:
    """Fit a monitor on the readings of snapshots of some shape."""
    usable = usable_in_baseline(readings)
    if usable.sum() < MIN_BASELINE:
        raise ValueError(
            f"A baseline needs at least {MIN_BASELINE} snapshots in which the machine "
            f"runs and every sensor works; got {usable.sum()} of n_samples="
            f"{len(usable)}. Give more snapshots, or leave out a faulty channel."
        )
    baseline, monitor.ranges_ = fit_ranges(readings[usable], snapshot_layout(shape[-1]))
    monitor.detector_ = with_baseline(NoveltyDetector(), baseline, Bands(), shape)
    monitor.rules_, monitor.n_baseline_ = Rules(), int(usable.sum())
    monitor.window_shape_ = shape
    return monitor


def fresh_memory(monitor: HealthMonitor) -> Memory:
    """Give the memory of a fitted monitor that has tracked nothing yet."""
    channels = [ChannelMemory() for _ in monitor.ranges_.spreads]
    return Memory(channels, n_seen=monitor.n_baseline_)


def track_readings(
    monitor: HealthMonitor, readings: Readings, memory: Memory
) -> Iterator[Status]:
    """Judge the readings that follow those which ``memory`` has seen, and update it."""
    layout = snapshot_layout(monitor.window_shape_[-1])
    bins = layout.line_edges[np.append(octave_starts(layout), -1)]
    edges = bins / (2 * bins[-1]) * (monitor.fs or 1.0)
    edges[0] = 0.0
    baseline = monitor.detector_.baseline_
    for batch in gen_batches(len(readings), _BATCH_SNAPSHOTS):
        rises = measure_rises(readings[batch], baseline, monitor.ranges_, layout)
        yield from judge(rises, memory, monitor.rules_, edges)
