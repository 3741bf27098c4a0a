"""The EMD family and permutation entropy beside their peers, on real windows."""

import functools
import os
import subprocess
import sys
import tempfile
import time
import warnings

os.environ["RAYON_NUM_THREADS"] = "1"  # modewise's thread pool.

import numpy as np
from scipy.io import loadmat
from scipy.signal import hilbert
from sklearn.model_selection import GridSearchCV
from threadpoolctl import threadpool_limits

from sklearn_faultdiag import (
    CEEMDANTransformer,
    EEMDTransformer,
    EMDTransformer,
    MEEMDTransformer,
    signal,
)
from sklearn_faultdiag.datasets._download import resolve_data_home
from sklearn_faultdiag.pipelines import make_meemd_wkelm

from . import protocols
from .harness import (
    best_time,
    compare,
    format_time,
    in_fresh_process,
    peak_megabytes,
    publish,
    speed_row,
)

LENGTHS = 256, 2048, 20_000, 200_000


@functools.cache
def recording():
    x = loadmat(resolve_data_home(None) / "uestc/I/I_1200_1.mat")["Data"].ravel()
    return x / x.std()  # PyEMD's thresholds are absolute.


def windows(n_windows, n_times):
    starts = np.linspace(0, len(recording()) - n_times, n_windows).astype(int)
    return np.array([recording()[start : start + n_times] for start in starts])


def each(function, X):
    return lambda: [function(x) for x in X]


def likeness(ours, theirs):
    return f"first modes correlate {np.corrcoef(ours, theirs)[0, 1]:.3f}"


def emd_speed():
    import emd
    import modewise
    import PyEMD
    import pyemd_rs

    warnings.filterwarnings("ignore", module="emd")
    for n_times in LENGTHS:
        # Many windows, so that the processor cannot learn one's branches by heart.
        X = windows(max(1, 20_000 // n_times), n_times)
        n_imfs = 4 if n_times == 256 else 7
        step = EMDTransformer(n_imfs).fit(X)
        ours, first = functools.partial(step.transform, X), step.transform(X)[0]
        work = f"EMD, {len(X)} x {n_times:,}, {n_imfs} modes, 10 sifts"

        pyemd = functools.partial(PyEMD.EMD(FIXE=10).emd, max_imf=n_imfs)
        gap = np.abs(pyemd(X[0])[0] - first[0]).max()
        note = f"first modes differ by {gap:.0e}"
        yield compare(work, ours, "PyEMD", each(pyemd, X), target=35, note=note)

        def by_modewise(x, n_imfs=n_imfs):
            result = modewise.emd(x[None], 1.0, stop="fixed", max_imfs=n_imfs)
            return result.modes[::-1, 0]  # It puts the slowest first.

        def by_emd(x, n_imfs=n_imfs):
            options = {"stop_method": "fixed", "max_iters": 10}
            return emd.sift.sift(x, max_imfs=n_imfs, imf_opts=options).T

        for name, peer in ("modewise", by_modewise), ("emd", by_emd):
            note = likeness(first[0], peer(X[0])[0])
            yield compare(work, ours, name, each(peer, X), note=note)

        if n_times > 20_000:  # pyemd-rs takes minutes to meet its own stop rule.
            continue
        result = signal.emd(X[0])
        note = (
            f"ours {result.n_sifts.sum():.0f} sifts for {len(result.modes)} modes; "
            f"its own rule {count_pyemd_sifts(X[0])} for {len(pyemd_rs.emd(X[0])[0])}"
        )
        work = f"EMD, {len(X)} x {n_times:,}, all modes"
        peer = each(pyemd_rs.emd, X)
        yield compare(work, each(signal.emd, X), "pyemd-rs", peer, target=4, note=note)


def count_pyemd_sifts(x):
    """Count on PyEMD, whose stop rule pyemd-rs ports but does not report on."""
    import PyEMD
    import pyemd_rs

    class Counting(PyEMD.EMD):
        n_sifts = 0

        def extract_max_min_spline(self, *args):
            self.n_sifts += 1
            return super().extract_max_min_spline(*args)

    counting = Counting()
    same = np.allclose(counting.emd(x)[0], pyemd_rs.emd(x)[0][0], atol=1e-6)
    return f"{'' if same else 'about '}{counting.n_sifts}"


def ensemble_speed():
    import modewise
    import PyEMD

    for n_times, n_trials in zip(LENGTHS, (100, 100, 20, 4), strict=True):
        X = windows(1, n_times)
        n_imfs = 4 if n_times == 256 else 7
        sizes = f"{n_times:,} samples, {n_trials} trials, {n_imfs} modes, 10 sifts"
        for name, transformer, function in [
            ("EEMD", EEMDTransformer, modewise.eemd),
            ("Improved CEEMDAN", CEEMDANTransformer, modewise.ceemdan),
        ]:
            # Fitting is timed too, since the peer draws its noise in the call.
            ours = functools.partial(transformer(n_imfs, n_trials).fit_transform, X)
            peer = functools.partial(
                function, X, 1.0, trials=n_trials, stop="fixed", max_imfs=n_imfs
            )
            start = time.perf_counter()
            theirs = peer().modes[-1, 0]
            once = time.perf_counter() - start
            # A call that takes seconds is timed well enough by that one run.
            peer_time = once if once > 1 else best_time(peer)
            note = likeness(ours()[0, 0], theirs)
            times = best_time(ours), "modewise", peer_time
            yield speed_row(f"{name}, {sizes}", *times, target=14, note=note)
            if name == "EEMD" and n_times == 2048:
                pyemd = PyEMD.EEMD(n_trials, parallel=False, FIXE=10)
                peer = functools.partial(pyemd.eemd, X[0], max_imf=n_imfs)
                yield compare(f"{name}, {sizes}", ours, "PyEMD", peer)


def mode_measures_speed():
    import antropy

    def peer_entropy(x):
        return antropy.perm_entropy(x, 6, normalize=True)

    def peer_hilbert(X):
        analytic = hilbert(X)
        phase = np.unwrap(np.angle(analytic))
        return np.abs(analytic), np.gradient(phase, axis=-1) / (2 * np.pi)

    for n_times in LENGTHS:
        X = windows(max(1, 20_000 // n_times), n_times)
        gap = abs(signal.permutation_entropy(X[0]) - peer_entropy(X[0]))
        yield compare(
            f"Entropy of order 6, {len(X)} calls on {n_times:,}",
            each(signal.permutation_entropy, X),
            "antropy",
            each(peer_entropy, X),
            target=3,
            note=f"differ by {gap:.0e}",
        )
    for n_times in 256, 200_000:
        modes = signal.emd(windows(1, n_times)[0], 4).modes
        ours = functools.partial(signal.instantaneous, modes)
        peer = functools.partial(peer_hilbert, modes)
        note = f"differ by {np.abs(np.subtract(ours(), peer())).max():.0e}"
        work = f"Hilbert amplitude and frequency, 4 x {n_times:,}"
        yield compare(work, ours, "SciPy", peer, note=note)


def memory_above_input(n_windows):
    # Noisy copies are held for one window at a time, so fewer change only the time.
    features = make_meemd_wkelm(n_jobs=2)[0].set_params(transformer__meemd__n_pairs=1)
    features.fit_transform(windows(2, 2048))
    X = np.empty((n_windows, 2048))
    for start in range(0, n_windows, 100):
        X[start : start + 100] = windows(100, 2048)
    before = peak_megabytes()
    features.fit_transform(X)
    return peak_megabytes() - before


def seconds_in_new_process(setup, code, **environment):
    script = f"import time\n{setup}\nt = time.perf_counter()\n{code}\n"
    script += "print(time.perf_counter() - t)"
    command = [sys.executable, "-c", script]
    return float(subprocess.check_output(command, env=os.environ | environment))


def row(measure, value, target=""):
    return {"Measure": measure, "Result": value, "Target": target}


def signal_scaling():
    def seconds(step, n_windows, n_times):
        X = windows(n_windows, n_times)
        step.fit(X).transform(X[:1])
        return best_time(lambda: step.transform(X), 1.5)

    serial, parallel = (seconds(MEEMDTransformer(n_jobs=n), 200, 2048) for n in (1, 2))
    speed_up = f"{serial / parallel:.2f} times as fast"
    yield row("MEEMD of 200 x 2,048, 2 jobs against 1", speed_up, "at least 1.8")

    features = make_meemd_wkelm()[0]
    for small, large in [
        ((20, 2000), (200, 2000)),
        ((20, 2000), (20, 20_000)),
        ((2, 20_000), (2, 200_000)),
    ]:
        ratio = seconds(features, *large) / seconds(features, *small)
        sizes = "{} x {:,} against {} x {:,}".format(*large, *small)
        yield row(f"MEEMD and AR, {sizes}", f"{ratio:.1f} times the time", "at most 12")

    data = protocols.load("paper")
    one_fit = best_time(lambda: make_meemd_wkelm().fit(data.X, data.y), 3)
    grid = {"classifier__C": [0.1, 1, 10, 100, 1000], "classifier__a": [10, 20, 40, 80]}
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        GridSearchCV(make_meemd_wkelm(memory=folder), grid, cv=5).fit(data.X, data.y)
        cost = (time.perf_counter() - start) / one_fit
    measure = "20 candidates x 5 folds on the paper data, from an empty cache"
    yield row(measure, f"{cost:.2f} fits of {format_time(one_fit)}", "at most 3")


def signal_memory():
    megabytes = in_fresh_process(memory_above_input, 20_000)
    measure = "MEEMD (one noise pair) and AR on 20,000 x 2,048: peak above the input"
    yield row(measure, f"{megabytes:.0f} MB", "at most 500")


def start_up():
    first_line = "MEEMDTransformer, ARSpectrumEnergy, WaveletKELMClassifier"
    for code in (
        "import sklearn_faultdiag",
        f"from sklearn_faultdiag import {first_line}",
    ):
        best = min(seconds_in_new_process("import sklearn", code) for _ in range(3))
        yield row(f"``{code}``, after scikit-learn", format_time(best), "under 0.3 s")
    setup = "import numpy as np\nfrom sklearn_faultdiag import pipelines\n"
    setup += "X = np.random.default_rng(0).normal(size=(20, 2048))"
    for recipe in "make_meemd_wkelm", "make_kpls_kelm", "make_diagnoser":
        code = f"pipelines.{recipe}().fit(X, np.arange(20) // 10).predict(X)"
        with tempfile.TemporaryDirectory() as cache:
            cold, warm = (
                format_time(seconds_in_new_process(setup, code, NUMBA_CACHE_DIR=cache))
                for _ in range(2)
            )
        result = f"{cold} compiling; {warm} in later processes"
        yield row(f"First fit and predict of ``{recipe}()``", result, "under 10 s")


if __name__ == "__main__":
    with threadpool_limits(1):
        publish(
            emd_speed,
            ensemble_speed,
            mode_measures_speed,
            signal_scaling,
            signal_memory,
            start_up,
        )
