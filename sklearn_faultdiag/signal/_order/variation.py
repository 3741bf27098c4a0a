"""Whether the speed changes within a signal, and how, when no tachometer says."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from ..._core.validation import FloatArray
from .._envelope.bands import whiten
from .._envelope.hilbert import band_envelopes
from .._envelope.settings import DEFAULT_SETTINGS
from .speed import (
    BAND_SHARE,
    HINT_RATIO,
    SHAFT_ORDERS,
    Path,
    Source,
    follow_speed,
    lower_rate,
    refine_speed,
    stretch,
)

# The speed is followed within this ratio of the hint.
_RATIO = 1.6
# A path through noise gathers up to half this much evidence in a frame.
_MIN_EVIDENCE = 1.5
# A path must gather this many times the evidence of the best constant speed,
_MIN_GAIN = 1.3
# and vary by more than this share, which following a steady speed does not.
_MIN_SPREAD = 0.015
# Impacts of an unknown bearing are sought near this order.
_USUAL_ORDER = 4.5
_SAMPLE_TURNS = 24


def speed_spread(traces: Sequence[FloatArray]) -> float:
    """Return the range of some speeds, less its extremes, as a share of their mean."""
    speeds = np.concatenate([trace[:: 1 + len(trace) // 1000] for trace in traces])
    low, high = np.percentile(speeds, [2, 98])
    return float((high - low) / speeds.mean()) if speeds.any() else 0.0


def changing_speeds(
    signals: Sequence[FloatArray],
    fs: float,
    hint: float,
    defects: Sequence[float],
    is_suspected: bool,
) -> Iterator[list[FloatArray]]:
    """Yield each reading of how the speed, in hertz, changes through some signals.

    Two things are followed: the rate of any repeated impacts, and the shaft's tones.
    Impacts show only how the speed changes, so the hint is taken for its mean. Unless
    a change ``is_suspected``, a quick look may rule it out.
    """
    orders = np.log([order for order in defects if order > 1] or [_USUAL_ORDER])
    impacts = tuple(np.exp((orders.min() + orders.max()) / 2) * np.arange(1, 4))
    pieces = _samples(signals, fs, hint)
    if not (
        is_suspected
        or any(
            _follow(pieces, fs, hint, o, HINT_RATIO) for o in (SHAFT_ORDERS, impacts)
        )
    ):
        return
    for followed in impacts, SHAFT_ORDERS:
        if found := _follow(signals, fs, hint, followed, _RATIO):
            speeds = [
                stretch(refine_speed(source, rate, path.speeds), len(x))
                for (source, rate, path), x in zip(found, signals, strict=True)
            ]
            mean = np.concatenate(speeds).mean()
            yield [s * (hint / mean) for s in speeds] if followed is impacts else speeds


def _samples(signals: Sequence[FloatArray], fs: float, hint: float) -> list[FloatArray]:
    """Take short pieces of the start, middle and end, for a quick first look."""
    shortest = min(len(x) for x in signals)
    length = fft.prev_fast_len(min(int(_SAMPLE_TURNS * fs / hint), shortest), real=True)
    middle = signals[len(signals) // 2]
    centre = (len(middle) - length) // 2
    return [
        signals[0][:length],
        middle[centre : centre + length],
        signals[-1][-length:],
    ]


def _follow(
    signals: Sequence[FloatArray],
    fs: float,
    hint: float,
    orders: Sequence[float],
    ratio: float,
) -> list[tuple[Source, float, Path]]:
    """Follow the shaft's orders in the signals, or others in their envelopes.

    Returns what was followed, its rate and the path; nothing if no change shows.
    """
    share = min(max(orders) * hint * HINT_RATIO / BAND_SHARE / fs, 1)
    prepare = lower_rate if orders is SHAFT_ORDERS else _envelope
    sources = [Source(prepare(x.astype(np.float64), share), orders) for x in signals]
    rates = [
        fs * len(s.samples) / len(x) for s, x in zip(sources, signals, strict=True)
    ]
    paths = [
        follow_speed(source, rate, hint, ratio)
        for source, rate in zip(sources, rates, strict=True)
    ]
    return list(zip(sources, rates, paths, strict=True)) if _changes(paths) else []


def _changes(paths: Sequence[Path]) -> bool:
    """Say whether paths explain clearly more than one constant speed does."""
    evidence = float(np.mean([path.evidence for path in paths]))
    steady = float(np.mean([path.steady_evidence for path in paths], axis=0).max())
    changes = speed_spread([path.speeds for path in paths]) > _MIN_SPREAD
    is_clear = evidence > max(_MIN_EVIDENCE, _MIN_GAIN * steady)
    return changes and is_clear


def _envelope(x: FloatArray, share: float) -> FloatArray:
    """Demodulate the whitened signal, and keep about that share of the samples."""
    n_fft = fft.next_fast_len(len(x), real=True)
    whitened = whiten(fft.rfft(x - x.mean(), n_fft), DEFAULT_SETTINGS)
    n_points = fft.next_fast_len(len(whitened) + int(share * n_fft))
    envelope = band_envelopes(whitened, [0], len(whitened), n_points)[0]
    envelope = envelope[: round(n_points * len(x) / n_fft)]
    return lower_rate(envelope, share * len(x) / len(envelope))
