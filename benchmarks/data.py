"""Speed and memory of windowing, resampling, loading, splitting and evaluating."""

import hashlib

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.io import loadmat
from scipy.signal import resample_poly
from scipy.stats import kurtosis
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import StratifiedGroupKFold, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from sklearn_faultdiag import ARSpectrumEnergy, WaveletKELMClassifier
from sklearn_faultdiag.datasets import fetch_cwru, make_bearing
from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.evaluation import RecordingSplit, evaluate
from sklearn_faultdiag.signal import resample, segment

from . import harness

WINDOW = 2048


def compare(*args, **options):
    return harness.compare(*args, **options, budget=0.2)


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


def segment_by_hand(recordings):
    views = [sliding_window_view(x, WINDOW)[::WINDOW] for x in recordings]
    groups = np.repeat(np.arange(len(views)), [len(view) for view in views])
    offsets = np.concatenate([np.arange(len(view)) * WINDOW for view in views])
    return np.concatenate(views) if len(views) > 1 else views[0], groups, offsets


def compare_segment(n_recordings, n_times):
    recordings = list(noise(n_recordings, n_times))
    np.testing.assert_equal(segment(recordings, WINDOW), segment_by_hand(recordings))
    return compare(
        f"segment, {n_recordings} x {n_times:,} samples",
        lambda: segment(recordings, WINDOW),
        "sliding_window_view",
        lambda: segment_by_hand(recordings),
        note="equal; " + ("one copy each" if n_recordings > 1 else "both are views"),
    )


def compare_resample(n_times, fs, new_fs):
    def tone(rate, length):
        return np.sin(0.8 * np.pi * min(fs, new_fs) * np.arange(length) / rate)

    x = tone(fs, n_times)
    outputs = resample(x, fs, new_fs), resample_poly(x, new_fs, fs)
    errors = [np.abs(y - tone(new_fs, len(y)))[50:-50].max() for y in outputs]
    return compare(
        f"resample, {n_times:,} samples, {fs:,} to {new_fs:,} Hz",
        lambda: resample(x, fs, new_fs),
        "resample_poly",
        lambda: resample_poly(x, new_fs, fs),
        note="error at 80% of Nyquist: {:.0e} against {:.0e}".format(*errors),
    )


def compare_fetch(loads):
    def ours():
        return fetch_cwru(load=loads, healthy=False, download_if_missing=False)

    numbers = list(dict.fromkeys(ours().groups))

    def read(number, verify):
        path = resolve_data_home(None) / "cwru" / f"{number}.mat"
        if verify:
            hashlib.sha256(path.read_bytes()).digest()
        return loadmat(path)[f"X{number:03d}_DE_time"].ravel()

    def by_hand(verify):
        return segment_by_hand(read(number, verify) for number in numbers)[0]

    np.testing.assert_array_equal(ours().data, by_hand(False))
    work = f"fetch_cwru, {len(numbers)} files on disk"
    yield compare(work, ours, "sha256 and loadmat", lambda: by_hand(True), note="equal")
    yield compare(work, ours, "loadmat alone", lambda: by_hand(False), note="equal")


def make_model():
    return make_pipeline(ARSpectrumEnergy(), WaveletKELMClassifier())


def evaluate_by_hand(X, y, groups):
    moments = np.log([X.std(axis=1), kurtosis(X, axis=1, fisher=False)]).T
    baseline = make_pipeline(StandardScaler(), KNeighborsClassifier())
    folds = list(StratifiedGroupKFold().split(X, y, groups))
    cross_val_predict(baseline, moments, y, cv=folds)
    return confusion_matrix(y, cross_val_predict(make_model(), X, y, cv=folds))


def compare_evaluation(n_units):
    bunch = make_bearing(n_units)
    data = bunch.data, bunch.target, bunch.groups
    size = f"{len(bunch.data):,} windows of {n_units} units"
    yield compare(
        f"RecordingSplit, {size}",
        lambda: list(RecordingSplit().split(*data)),
        "StratifiedGroupKFold",
        lambda: list(StratifiedGroupKFold().split(*data)),
        note="only ours searches the samples for copies",
    )
    ours = evaluate(make_model(), *data).accuracy
    theirs = evaluate_by_hand(*data).trace() / len(bunch.data)
    yield compare(
        f"evaluate, {size}",
        lambda: evaluate(make_model(), *data),
        "cross_val_predict, model and baseline",
        lambda: evaluate_by_hand(*data),
        note=f"the same model: {ours:.1%} and {theirs:.1%}",
    )


def data_speed():
    """Time the handling of data against the same job done with NumPy and SciPy.

    Cutting several long recordings is one copy on both sides, so memory sets the pace.
    Most of `fetch_cwru`'s time goes to checksums.
    """
    for size in (1, 120_000), (4, 10_000), (40, 120_000):
        yield compare_segment(*size)
    for n_times in 4096, 1_000_000:
        for rates in (48_000, 12_000), (51_200, 12_000), (12_000, 20_000):
            yield compare_resample(n_times, *rates)
    yield compare_resample(100_000, 25_601, 12_000)
    for loads in [0], [0, 1, 2, 3]:
        yield from compare_fetch(loads)
    for n_units in 8, 40:
        yield from compare_evaluation(n_units)


def evaluate_rows(X):
    groups = np.arange(len(X)) // 60
    model = make_pipeline(
        FunctionTransformer(np.ptp, kw_args={"axis": 1, "keepdims": True}),
        KNeighborsClassifier(),
    )
    return evaluate(model, X, groups % 4, groups)


# What makes an input of n times the usual 600 windows, and what is run on it.
JOBS = {
    "segment": (
        lambda n: list(noise(10 * n, 60 * WINDOW)),
        lambda x: segment(x, WINDOW),
    ),
    "resample to a quarter": (
        lambda n: noise(600 * n * WINDOW),
        lambda x: resample(x, 4, 1),
    ),
    "make_bearing": (lambda n: 15 * n, make_bearing),
    "evaluate": (lambda n: noise(600 * n, WINDOW), evaluate_rows),
}


def measure_job(name):
    prepare, run = JOBS[name]
    usual = prepare(1)
    run(usual)
    usual_time = harness.best_time(lambda: run(usual), 0.1)
    large = prepare(10)
    before = harness.peak_megabytes()
    large_time = harness.best_time(lambda: run(large), 1)
    return {
        "Work": name,
        "600 windows (10 MB)": harness.format_time(usual_time),
        "6,000 windows (98 MB)": harness.format_time(large_time),
        "Peak memory above the input (MB)": f"{harness.peak_megabytes() - before:.0f}",
    }


def data_memory():
    for name in JOBS:
        yield harness.in_fresh_process(measure_job, name)


if __name__ == "__main__":
    harness.publish(data_speed, data_memory)
