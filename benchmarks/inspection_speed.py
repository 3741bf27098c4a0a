"""How fast order tracking and `inspect_recording` are, on one thread.

An inspection also measures the signal quality, searches for the speed and sorts the
harmonic families. Its peer here, `EnvelopeFeatures`, does none of that.
"""

import numpy as np
from scipy.interpolate import CubicSpline

from benchmarks import harness
from benchmarks.inspection import DE, IMS_ORDERS, cwru_signal, data, recording
from sklearn_faultdiag import EnvelopeFeatures
from sklearn_faultdiag.signal import order_track
from sklearn_faultdiag.workflow import inspect_recording


def inspection_speed():
    fs, t = 25_600, np.arange(2**20) / 25_600
    rpm = 1800 * (1 + 0.2 * np.sin(t))
    x = np.random.default_rng(0).normal(size=len(t))
    for per_turn in 64, 256, 1024, 2048:

        def cubic(per_turn=per_turn):
            angles = np.cumsum(rpm) / (60 * fs)
            times = np.interp(np.arange(0, angles[-1], 1 / per_turn), angles, t)
            return CubicSpline(t, x)(times)

        yield harness.compare(
            f"order_track, 1M samples, about 850 a turn to {per_turn:,}",
            lambda per_turn=per_turn: order_track(x, fs, rpm, per_turn),
            "SciPy's CubicSpline, which aliases",
            cubic,
            target=2,
        )
    with np.load(data("ims.npz")) as archive:
        snapshot = archive["x"][900, 0]
    for name, signal, speed, orders in [
        ("CWRU inner race, 10 s", recording(cwru_signal(105, "DE"), 12_000), 1797, DE),
        ("CWRU healthy, 5 s", recording(cwru_signal(97, "DE"), 48_000), 1797, DE),
        ("IMS outer race, 1 s", recording(snapshot, 20_000), 2000, IMS_ORDERS),
    ]:
        extractor = EnvelopeFeatures(signal.fs, speed / 60, orders).fit(signal.data)
        yield harness.compare(
            f"inspect_recording, {name}",
            lambda s=signal, r=speed, o=orders: inspect_recording(
                s, rpm=r, fault_orders=o
            ),
            "EnvelopeFeatures alone, with no search",
            lambda s=signal, e=extractor: e.transform(s.data),
        )


if __name__ == "__main__":
    harness.publish(inspection_speed)
