"""The shaft speed over time, from the vibration or sound itself."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft, ndimage

from ..._core.jit import jit
from ..._core.validation import FloatArray, Indices, check_real, check_signal
from .._envelope.bands import local_median
from .._segment import check_size
from .tracking import order_track, shaft_angles

SHAFT_ORDERS = (1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0)
# Under 4/3, so that no low order can be taken for its neighbour.
HINT_RATIO = 1.3
_MAX_RATIO = 8.0
_FRAME_TURNS, _HOPS_PER_FRAME, _PADDING = 8, 4, 4
_STEP = 0.003  # Between the speeds tried, as a share.
_MAX_CHANGE = 0.025  # Of speed in one turn, as a share.
# What a change of 1% between frames costs, in the evidence of `_add_evidence`.
_CHANGE_COST = 0.2
# A path that falls this far behind the best is dropped. That keeps it from crossing
# to another harmonic, which would repay the cost of crossing in a long signal.
_BEAM = 15.0
_FLOOR_BINS = 32
_LONG_FRAME_SECONDS = 0.5  # Inertia keeps most shafts nearly steady for this long.
_LOW_ORDER_BIAS = 0.25  # Of two speeds that explain the same lines, the higher wins.
_NOISE_CREST = 3.0  # Most peaks of noise stay under this multiple of the median power.
# The frame lengths in turns and the reach of the passes that refine a first estimate.
_REFINEMENTS = (8, 1.06), (16, 1.02)
# The highest order sought lies this far up the band of a signal that is followed.
BAND_SHARE = 0.35


class Source(NamedTuple):
    """A signal, and the shaft orders at which it may have lines."""

    samples: FloatArray
    orders: Sequence[float]


class Path(NamedTuple):
    """The speed at each sample in hertz, and the mean evidence for it.

    ``steady_evidence`` is that for each constant speed.
    """

    speeds: FloatArray
    evidence: float
    steady_evidence: FloatArray


def estimate_speed(
    x: ArrayLike,
    fs: float,
    rpm: float,
    *,
    at: float = 0.0,
    orders: Sequence[float] = SHAFT_ORDERS,
) -> FloatArray:
    """Follow the shaft speed through a signal, without a tachometer.

    The harmonics of the shaft are followed together through a spectrogram, along the
    path on which they stand highest. The signal must hold some of them: in noise the
    result means nothing. See :doc:`/methods/inspection`.

    Parameters
    ----------
    x : array-like of shape (n_times,)
        Vibration or sound, over 16 revolutions or more.
    fs : float
        The sampling rate in hertz.
    rpm : float
        The speed at the start, within about 20%. From there it may rise or fall
        eightfold, by up to 2% in the time of one revolution at that speed.
    at : float, default=0.0
        The time in seconds to which ``rpm`` applies, if not the start.
    orders : sequence of float, default=(1, 2, ..., 8)
        The shaft orders to follow. Name them if the strong ones are others, such as a
        gear's number of teeth.

    Returns
    -------
    ndarray of shape (n_times,)
        The speed in rpm, as `order_track` takes it.

    Examples
    --------
    >>> import numpy as np
    >>> rpm = np.linspace(1200, 2400, 40_000)
    >>> angle = 2 * np.pi * np.cumsum(rpm / 60) / 4000
    >>> noise = np.random.default_rng(0).normal(size=40_000)
    >>> found = estimate_speed(np.sin(angle) + np.sin(2 * angle) + noise, 4000, 1250)
    >>> bool(np.median(abs(found / rpm - 1)) < 0.002)
    True
    """
    signal, fs = check_signal(x), check_real("fs", fs)
    hint = check_real("rpm", rpm) / 60
    at = check_real("at", at, 0, len(signal) / fs, "[]")
    orders = [
        check_real("orders", order) for order in check_signal(orders, name="orders")
    ]
    if (turns := len(signal) / fs * hint) < 2 * _FRAME_TURNS:
        raise ValueError(
            f"x holds {turns:.2g} revolutions at {rpm:g} rpm; following the speed "
            f"needs {2 * _FRAME_TURNS} or more. Give the speed per minute."
        )
    if min(orders) * hint >= fs / 2:
        raise ValueError(
            f"At {rpm:g} rpm, order {min(orders):g} is not below half of fs={fs:g}."
        )
    rate = max(orders) * hint * _MAX_RATIO / BAND_SHARE
    slow = lower_rate(signal, rate / fs)
    rate = fs * len(slow) / len(signal)
    source = Source(slow, orders)
    scales = sorted({1, max(1, round(_LONG_FRAME_SECONDS * hint / _FRAME_TURNS))})
    path = follow_speed(source, rate, hint, _MAX_RATIO, at=at, frame_scales=scales)
    return 60 * stretch(refine_speed(source, rate, path.speeds), len(signal))


def lower_rate(x: FloatArray, share: float) -> FloatArray:
    """Keep about that share of the samples, over exactly the same time."""
    count = fft.next_fast_len(math.ceil(share * len(x)), real=True)
    if count >= len(x):
        return x
    return fft.irfft(fft.rfft(x - x.mean())[: count // 2 + 1], count)


def stretch(values: FloatArray, n_times: int) -> FloatArray:
    """Interpolate values to ``n_times`` samples over the same time."""
    positions = np.arange(n_times) * (len(values) / n_times)
    return np.interp(positions, np.arange(len(values)), values)


def follow_speed(
    source: Source,
    fs: float,
    hint: float,
    ratio: float,
    *,
    at: float = 0.0,
    frame_turns: float = _FRAME_TURNS,
    frame_scales: Sequence[int] = (1,),
) -> Path:
    """Find the speeds within a ratio of a hint along which the orders stand highest.

    At the time ``at``, the speed is within `HINT_RATIO` of the hint.

    Frames of several ``frame_scales`` add their evidence:
    short ones follow a quick change, and long ones find a weak line.
    """
    n_times = len(source.samples)
    length = min(max(round(frame_turns * fs / hint), 8), n_times)
    hop = max(1, length // _HOPS_PER_FRAME)
    starts = np.arange(0, n_times - length + 1, hop)
    step = min(_STEP, math.log(ratio) / 20)
    reach = math.ceil(math.log(ratio) / step)
    offsets = step * np.arange(-reach, reach + 1)
    check_size(16 * len(starts) * len(offsets), "Follow a shorter signal")
    centres = starts + (length - 1) / 2
    evidence = np.zeros((len(starts), len(offsets)))
    # Each octave below the hint has frames twice as long, to resolve its orders.
    octaves = np.maximum(np.rint(-offsets / math.log(2)), 0).astype(int)
    for octave, scale in itertools.product(np.unique(octaves), frame_scales):
        low, high = np.flatnonzero(octaves == octave)[[0, -1]] + [0, 1]
        size = min(scale * length << octave, n_times)
        firsts = (starts - (size - length) // 2).clip(0, n_times - size)
        bins = hint * np.exp(offsets[low:high]) * size / fs
        _add_evidence(source, firsts, size, bins, evidence[:, low:high])

    percent = 100 * step * np.arange(_MAX_CHANGE * hop * hint / fs / step + 1)
    costs = _CHANGE_COST * (percent + percent**2 / 2)
    anchor = np.abs(centres - at * fs).argmin()
    later = evidence[anchor:].copy()
    later[: 2 * _HOPS_PER_FRAME, np.abs(offsets) > math.log(HINT_RATIO)] = -np.inf
    states = _best_path(later, costs)
    earlier = evidence[anchor::-1].copy()
    earlier[: 2 * _HOPS_PER_FRAME, np.abs(offsets) > math.log(HINT_RATIO)] = -np.inf
    earlier[0, np.arange(len(offsets)) != states[0]] = -np.inf
    states = np.concatenate([_best_path(earlier, costs)[:0:-1], states])

    # A short mean takes out the steps of the grid. The ends continue in straight lines.
    padded = np.pad(offsets[states], 3, mode="reflect", reflect_type="odd")
    smooth = np.convolve(padded, [0.25, 0.5, 0.25], mode="valid")
    times = centres[0] + hop * np.arange(-2, len(starts) + 2)
    return Path(
        hint * np.exp(np.interp(np.arange(n_times), times, smooth)),
        float(evidence[np.arange(len(starts)), states].mean()),
        evidence.mean(axis=0),
    )


def refine_speed(source: Source, fs: float, speeds: FloatArray) -> FloatArray:
    """Order-track by a speed, which sharpens the lines, and follow the error left."""
    per_turn = math.ceil(max(source.orders) / BAND_SHARE)
    for frame_turns, ratio in _REFINEMENTS:
        samples = order_track(source.samples, fs, 60 * speeds, per_turn)
        tracked = Source(samples, source.orders)
        error = follow_speed(
            tracked, per_turn, 1, ratio, frame_turns=frame_turns
        ).speeds
        angles = shaft_angles(60 * speeds, fs, len(speeds), per_turn)
        speeds = speeds * np.interp(angles, np.arange(len(error)), error)
    return speeds


def _add_evidence(
    source: Source,
    starts: Indices,
    length: int,
    bins: FloatArray,
    evidence: FloatArray,
) -> None:
    """Add the log heights of the orders over the floor, for each frame and speed.

    ``bins`` is each speed in cycles per frame. Noise gives about 0.
    """
    frames = np.lib.stride_tricks.sliding_window_view(source.samples, length)
    n_fft = fft.next_fast_len(_PADDING * length, real=True)
    window = np.hanning(length + 2)[1:-1]
    step = max(1, 2**18 // n_fft)
    for first in range(0, len(starts), step):
        batch = frames[starts[first : first + step]]
        lines = fft.rfft((batch - batch.mean(axis=1, keepdims=True)) * window, n_fft)
        power = lines.real**2 + lines.imag**2
        least = max(1e-8 * power.max(), 1e-300)
        floor = local_median(power, _FLOOR_BINS * _PADDING, least)
        # A peak counts by the log of its height, so that no one tone decides, but keeps
        # its shape, which says where its middle is.
        crest = ndimage.maximum_filter1d(power, 2 * _PADDING + 1) + least
        heights = np.log(np.maximum(crest / (_NOISE_CREST * floor), 1)) * power / crest
        orders = np.array(source.orders)
        points = np.outer(orders, bins * (n_fft / length))
        weights = (orders.min() / orders) ** _LOW_ORDER_BIAS
        evidence[first : first + step] += _sum_orders(heights, points, weights)


@jit
def _sum_orders(
    heights: FloatArray, points: FloatArray, weights: FloatArray
) -> FloatArray:
    """Interpolate each frame at ``points`` (n_orders, n_speeds), and sum the orders."""
    sums = np.zeros((len(heights), points.shape[1]))
    for frame, row in enumerate(heights):
        for order, weight in enumerate(weights):
            for speed, point in enumerate(points[order]):
                below = int(point)
                if below < len(row) - 1:
                    rise = (row[below + 1] - row[below]) * (point - below)
                    sums[frame, speed] += weight * (row[below] + rise)
    return sums


def _best_path(scores: FloatArray, costs: FloatArray) -> Indices:
    """Viterbi: maximise the sum of a score in each row, less the cost of each jump.

    ``scores`` is overwritten with the best sum that ends at each place.
    """
    _accumulate(scores, costs, np.empty(scores.shape[1]))
    states = np.full(len(scores), scores[-1].argmax())
    _trace_back(scores, costs, states)
    return states


@jit
def _accumulate(scores: FloatArray, costs: FloatArray, best: FloatArray) -> None:
    n_frames, n_states = scores.shape
    for frame in range(1, n_frames):
        before, top = scores[frame - 1], -np.inf
        for i in range(n_states):
            best[i] = before[i]
        for jump in range(1, min(len(costs), n_states)):
            upper, rising = before[jump:], best[jump:]
            for i in range(n_states - jump):
                rising[i] = max(rising[i], before[i] - costs[jump])
            for i in range(n_states - jump):
                best[i] = max(best[i], upper[i] - costs[jump])
        for i in range(n_states):
            best[i] += scores[frame, i]
            top = max(top, best[i])
        for i in range(n_states):
            scores[frame, i] = best[i] if best[i] >= top - _BEAM else -np.inf


@jit
def _trace_back(sums: FloatArray, costs: FloatArray, states: Indices) -> None:
    for frame in range(len(states) - 2, -1, -1):
        after, top, reach = states[frame + 1], -np.inf, len(costs) - 1
        for i in range(max(after - reach, 0), min(after + reach + 1, sums.shape[1])):
            total = sums[frame, i] - costs[abs(i - after)]
            if total > top:
                top, states[frame] = total, i
