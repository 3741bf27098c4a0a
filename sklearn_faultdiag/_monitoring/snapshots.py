"""What is measured on each snapshot of a monitored machine.

A *reading* is a channel's signature, followed by three more columns. History files
hold readings, so a change to them needs a new format.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._core.parallel import map_rows
from .._core.validation import MAX_MAGNITUDE, FloatArray
from ..io import Recording, check_quality
from ..signal._indicators.spectra import Spectra, signals_per_chunk
from ..signal._sums import NEGLIGIBLE_POWER
from .indicators import DECIBELS, Bands, Layout, measure_signatures, plan_layout

Readings = NDArray[np.float32]

# The median level of the snapshot's frames, which a knock leaves alone; the loudest
# frame over the quietest; and an index into FAULTS.
STEADY_LEVEL, UNEVENNESS, FAULT = -3, -2, -1
FAULTS = ("", "clipping", "dropout", "missing samples", "no signal")
SOUND, CLIPPING, DROPOUT, MISSING_SAMPLES, NO_SIGNAL = range(len(FAULTS))
_FAULT_OF_FINDING = {
    "clipping": CLIPPING,
    "dead": DROPOUT,
    "non-finite": MISSING_SAMPLES,
}
_N_FRAMES = 16


def snapshot_layout(n_times: int) -> Layout:
    """Give the columns of the signature in a reading."""
    return plan_layout(n_times, Bands())


def count_columns(n_times: int) -> int:
    """Give the length of one channel's reading."""
    return snapshot_layout(n_times).level.stop - STEADY_LEVEL


def take_readings(snapshots: NDArray[Any], n_jobs: int | None = None) -> Readings:
    """Measure snapshots (n_snapshots, n_channels, n_times), whose samples may be NaN.

    Returns shape (n_snapshots, n_channels, n_columns).
    """
    _, n_channels, n_times = snapshots.shape

    def measure(chunk: FloatArray) -> FloatArray:
        table = _measure_signals(chunk.reshape(-1, n_times))
        return table.reshape(len(chunk), n_channels, -1)

    size = max(1, signals_per_chunk(n_times) // n_channels)
    table = map_rows(measure, snapshots, chunk_rows=size, n_jobs=n_jobs)
    return table.astype(np.float32)


def rms_of(readings: Readings, layout: Layout) -> FloatArray:
    """Give the RMS about the mean, of shape (..., n_channels)."""
    return 10 ** (readings[..., layout.level.start].astype(np.float64) / 20)


def band_powers(readings: NDArray[Any], layout: Layout) -> FloatArray:
    """Give the mean square in each band between ``layout.line_edges``."""
    powers = np.exp(readings[..., layout.lines].astype(np.float64) / DECIBELS)
    powers *= np.diff(layout.line_edges)
    total = rms_of(readings, layout)[..., None] ** 2
    return powers * total / powers.sum(axis=-1, keepdims=True)


def _measure_signals(signals: FloatArray) -> FloatArray:
    n_signals, n_times = signals.shape
    # Loggers write a huge number, as well as NaN, for a sample that they lost.
    if not -MAX_MAGNITUDE < signals.min() <= signals.max() < MAX_MAGNITUDE:
        signals = np.where(np.abs(signals) < MAX_MAGNITUDE, signals, np.nan)
    faults = np.zeros(n_signals)
    names = list(map(str, range(n_signals)))
    for finding in check_quality(Recording(signals, 1.0, names)):
        row = int(finding.channel or 0)
        faults[row] = max(faults[row], _FAULT_OF_FINDING[finding.kind])
    if (faults == MISSING_SAMPLES).any():
        signals = np.nan_to_num(signals)
    faults[signals.min(axis=1) == signals.max(axis=1)] = NO_SIGNAL

    n_frames = min(_N_FRAMES, n_times)
    length = n_times // n_frames
    centred = signals - signals.mean(axis=1, keepdims=True)
    frames = centred[:, : n_frames * length].reshape(n_signals, n_frames, length)
    powers = np.einsum("sft,sft->sf", frames, frames) / length
    levels = np.sort(DECIBELS * np.log(powers + NEGLIGIBLE_POWER))
    return np.column_stack(
        [
            measure_signatures(Spectra(signals), snapshot_layout(n_times)),
            levels[:, n_frames // 2],
            levels[:, -1] - levels[:, 0],
            faults,
        ]
    )
