"""Times that come in bursts, with long pauses between them.

A logger that samples now and then writes such times, and its pauses are gaps. So does
a computer that stamps samples as it fetches them from a sensor's buffer (FIFO). Then
no sample is missing, and the mean rate is the true one.
"""

import math

from ._contents import Bursts, Timing
from ._recording import Gaps, no_gaps

# A sensor's own oscillator may be several percent off its nominal rate.
_NOMINAL_TOLERANCE = 0.1


def find_bursts(fs: float, gaps: Gaps, n_times: int) -> Bursts | None:
    """Give both readings of the times, if repeated pauses fill over a third of them."""
    if len(gaps) <= 3 or gaps[:, 1].sum(dtype=float) <= n_times / 2:
        return None
    n_between = float(gaps[-1, 0] - gaps[0, 0])
    n_missing = float(gaps[1:, 1].clip(0).sum(dtype=float))
    return Bursts(fs, fs * n_between / (n_between + n_missing), gaps)


def settle_bursts(timing: Timing, fs: float | None) -> Timing:
    """Let a rate that is stated, or given by the caller, choose between the two."""
    if not (bursts := timing.bursts) or not fs:
        return timing
    if math.isclose(fs, bursts.fs, rel_tol=_NOMINAL_TOLERANCE):
        return timing._replace(fs=timing.fs or fs, gaps=bursts.gaps, bursts=None)
    if math.isclose(fs, bursts.mean_fs, rel_tol=_NOMINAL_TOLERANCE):
        gaps = no_gaps() if timing.gaps is bursts.gaps else timing.gaps
        return timing._replace(fs=fs, gaps=gaps, bursts=None)
    return timing
