"""Checks of a recording for faults of the measurement, not of the machine."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._recording import Finding, Gaps, Recording

# A channel that stays constant for one whole block has dropped out.
_BLOCK = 1024
_CHUNK = 256 * _BLOCK


def check_quality(recording: Recording) -> list[Finding]:
    """Look for clipping, dead channels, gaps and samples that are not finite.

    Parameters
    ----------
    recording : Recording
        As `read_recording` returns it. It is scanned in small pieces, never copied.

    Returns
    -------
    list of Finding
        Of the kinds ``"gap"``, ``"non-finite"``, ``"dead"`` and ``"clipping"``.
        Empty if all is well.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn_faultdiag.io import Recording, check_quality
    >>> tone = np.sin(0.1 * np.arange(4000))
    >>> data = np.array([tone, tone.clip(-0.8, 0.8), 0 * tone])
    >>> findings = check_quality(Recording(data, 1000.0, ["x", "y", "z"]))
    >>> [(finding.kind, finding.channel) for finding in findings]
    [('clipping', 'y'), ('dead', 'z')]
    """
    findings = []
    if len(gaps := recording.gaps):
        message = _describe_gaps(gaps, recording.fs)
        findings.append(Finding("gap", None, message, recording.path))
    for name, samples in zip(recording.channel_names, recording.data, strict=True):
        label = name if name.isdecimal() else repr(name)
        findings += [
            Finding(kind, name, f"Channel {label} {what}.", recording.path)
            for kind, what in _check_channel(samples)
        ]
    return findings


def _describe_gaps(gaps: Gaps, fs: float) -> str:
    count = "a gap" if len(gaps) == 1 else f"{len(gaps):,} gaps, the first"
    text = f"The recording has {count} at sample {gaps[0, 0]:,}."
    if lost := gaps[:, 1].clip(0).sum(dtype=float) / fs:
        text += f" In all, {lost:.3g} s are missing."
    if (gaps[:, 1] < 0).any():
        text += " Time goes backwards, or resumes after a break of unknown length."
    return text


def _check_channel(samples: NDArray[Any]) -> Iterator[tuple[str, str]]:
    lows, highs, n_bad = _block_ranges(samples)
    if n_bad:
        yield (
            "non-finite",
            f"has {n_bad:,} missing or infinite sample{'s' * (n_bad > 1)}",
        )
    if n_bad == len(samples):
        return
    low, high = float(np.fmin.reduce(lows)), float(np.fmax.reduce(highs))
    if low == high:
        yield "dead", f"is dead: every sample is {low:g}"
        return
    n_whole = len(samples) // _BLOCK
    if len(flat := np.flatnonzero(lows[:n_whole] == highs[:n_whole])):
        share = 100 * len(flat) * _BLOCK / len(samples)
        yield (
            "dead",
            (
                f"is constant for {share:.2g}% of the time or more, first near sample "
                f"{flat[0] * _BLOCK:,}"
            ),
        )
    clipped = {
        limit: count
        for limit, sign, peaks in ((low, -1, lows), (high, 1, highs))
        if (count := _count_clipped(samples, sign, sign * peaks, high - low))
    }
    if clipped:
        share = 100 * sum(clipped.values()) / len(samples)
        limits = " or ".join(f"{limit:g}" for limit in clipped)
        yield "clipping", f"is clipped: {share:.2g}% of its samples are at {limits}"


def _block_ranges(samples: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any], int]:
    """Return each block's finite minimum and maximum, and the count not finite."""
    lows, highs, n_bad = [], [], 0
    for start in range(0, len(samples), _CHUNK):
        chunk = np.ascontiguousarray(samples[start : start + _CHUNK])
        edges = np.arange(0, len(chunk), _BLOCK)
        low, high = np.minimum.reduceat(chunk, edges), np.maximum.reduceat(chunk, edges)
        if not (np.isfinite(low).all() and np.isfinite(high).all()):
            is_finite = np.isfinite(chunk)
            n_bad += len(chunk) - int(np.count_nonzero(is_finite))
            chunk = np.where(is_finite, chunk, np.nan)
            low, high = np.fmin.reduceat(chunk, edges), np.fmax.reduceat(chunk, edges)
        lows.append(low)
        highs.append(high)
    return np.concatenate(lows, dtype=float), np.concatenate(highs, dtype=float), n_bad


def _count_clipped(
    samples: NDArray[Any], sign: int, peaks: NDArray[Any], span: float
) -> int:
    """Count the samples at the top of ``sign * samples``, if they pile up there.

    Blocks that reach the top are judged on a sample of at most 256 of them.
    """
    top = np.fmax.reduce(peaks)
    reaching = np.flatnonzero(peaks >= top - 2e-3 * span)
    picked = reaching[:: 1 + len(reaching) // 256]
    x = np.concatenate([samples[i * _BLOCK : (i + 1) * _BLOCK] for i in picked])
    if np.count_nonzero(x == sign * top) < 3:
        return 0
    x = sign * x[np.isfinite(x)].astype(float)
    at_top = x == top
    n_top = int(np.count_nonzero(at_top))
    estimate = n_top * len(reaching) // len(picked)
    below = x[x < top - 1e-6 * span]
    if len(below) == 0:
        return estimate
    # A sine has many samples at its peak too, but about as many just below it.
    drop = top - below.max()
    n_under = np.count_nonzero(below >= top - drop - 1e-3 * span)
    # In a coarsely quantised signal, a few samples share the top value by chance.
    levels = np.unique(x)
    by_chance = 4 if 2 * len(levels) < len(x) - n_top else 0
    if n_top > 4 * n_under + by_chance:
        return estimate
    # A peak flattened by quantisation falls away by one step; a clipped one by more.
    if drop > 1e-3 * span and (at_top[2:] & at_top[1:-1] & at_top[:-2]).any():
        return estimate if drop > 4 * np.diff(levels).min() else 0
    return 0
