"""The shaft speed at each sample, from a channel in rpm or from tacho pulses."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..signal._tacho import tacho_speed
from ._assembly import Run, start_offsets
from ._contents import Channel, Contents, Timing
from ._errors import ReadError, check_size
from ._ownership import Owners
from ._recording import typical_speed
from ._words import rpm_per_unit, split_unit


def find_speed(
    runs: list[Run],
    fs: float,
    contents: Contents,
    tacho: Channel | None,
    pulses_per_revolution: int | None,
) -> tuple[NDArray[Any] | None, float | None]:
    """Return the speed at each sample of the runs, or else one typical speed."""
    channels = contents.channels
    sources = [c for c in channels if c.role in ("speed", "tacho")]
    if not sources:
        return None, None
    if tacho:
        sources = [c for c in sources if c.name == tacho.name]
    owners = Owners([c.location for c in channels if c.role == "signal"])
    # The only speed among related groups is that of them all, wherever it is stored.
    is_shared = len(sources) == 1 and (bool(tacho) or not contents.unrelated_groups)
    traces, speed = [], None
    for run in runs:
        for source in _candidates(run, sources, owners, is_shared=is_shared):
            check_size(source.unpacked_bytes, "unpacked")
            try:
                rpm = _rpm(source, fs, pulses_per_revolution)
            except ValueError as error:
                if tacho or pulses_per_revolution:
                    raise ReadError(
                        f"{source.name!r} gives no speed. {error}"
                    ) from None
                continue
            if (trace := _at_samples(rpm, source, run, fs)) is not None:
                traces.append(trace)
                break
            speed = speed or typical_speed(rpm)
    if len(traces) < len(runs):
        return None, speed or (typical_speed(traces[0]) if traces else None)
    return traces[0] if len(traces) == 1 else np.concatenate(traces), None


def _candidates(
    run: Run, sources: list[Channel], owners: Owners, *, is_shared: bool
) -> list[Channel]:
    """List the speeds that may be a run's own, the most telling first."""
    signal = run.channels[0]
    own = set()
    for kind in {(c.role, c.length == 1) for c in sources}:
        alike = [c for c in sources if (c.role, c.length == 1) == kind]
        found = owners.find(signal.location, [c.location for c in alike])
        own |= {alike[i] for i in found}
    ranked = sorted(
        (c for c in sources if c in own), key=lambda c: (c.length == 1, c.role)
    )
    # A dated speed in another group is placed by its times.
    return ranked + [
        c
        for c in sources
        if c not in own and (is_shared or (run.timing.date and c.own_timing().date))
    ]


def _rpm(source: Channel, fs: float, per_revolution: int | None) -> NDArray[Any]:
    samples = source.samples()
    if source.role == "speed":
        factor = rpm_per_unit(source.unit or split_unit(source.name)[1])
        is_float = samples.dtype.kind == "f"
        return samples if factor == 1 and is_float else samples * factor
    if stated := re.search(r"(?i)(\d+)[ _]?ppr", source.name):
        per_revolution = per_revolution or int(stated[1])
    timing = source.own_timing()
    # A gap would pass for a sudden change of speed.
    pieces = np.split(samples, timing.gaps[np.abs(timing.gaps[:, 1]) > 2, 0])
    return np.concatenate(
        [tacho_speed(x, timing.fs or fs, per_revolution or 1) for x in pieces]
    )


def _at_samples(
    rpm: NDArray[Any], source: Channel, run: Run, fs: float
) -> NDArray[Any] | None:
    """Interpolate speeds to the times of a run, if they cover it."""
    n_times, own = run.data.shape[1], source.own_timing()
    if len(rpm) == 1 or not (is_known := np.isfinite(rpm)).any():
        return None
    delay, run_delay = start_offsets([own, run.timing]) or (0.0, 0.0)
    same_rate = own.fs in (None, run.timing.fs) and delay == run_delay
    if len(rpm) == n_times and same_rate:
        if is_known.all():
            return rpm
        return np.interp(np.arange(n_times), np.flatnonzero(is_known), rpm[is_known])
    if not own.fs or (own.gaps[:, 1] < 0).any() or own.refusal:
        return None
    known = delay + _periods(len(rpm), own)[is_known] / own.fs
    wanted = run_delay + _periods(n_times, run.timing) / fs
    margin = 2 / own.fs + 0.05 * (wanted[-1] - wanted[0])
    if known[0] > wanted[0] + margin or known[-1] < wanted[-1] - margin:
        return None
    return np.interp(wanted, known, rpm[is_known])


def _periods(length: int, timing: Timing) -> NDArray[np.float64]:
    """Count the sampling periods from the first sample to each."""
    steps = np.ones(length)
    steps[0] = 0
    steps[timing.gaps[:, 0]] += timing.gaps[:, 1]
    return steps.cumsum(out=steps)
