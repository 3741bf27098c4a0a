"""Threads, forks, clusters, signals and the compilation cache."""

import os
import signal
import subprocess
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.model_selection import GridSearchCV, GroupKFold

from sklearn_faultdiag import MEEMDTransformer
from sklearn_faultdiag.pipelines import make_meemd_wkelm
from sklearn_faultdiag.signal import emd

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX")
PRINT_A_MODE = """
    import numpy as np
    from sklearn_faultdiag.signal import emd
    print(*emd(np.random.default_rng(0).normal(size=2500), 3).modes[2])
"""


def start(code, **environment):
    return subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(process):
    out, err = process.communicate(timeout=300)
    assert process.returncode == 0, err
    return out


def assert_prints_the_mode(process):
    expected = emd(np.random.default_rng(0).normal(size=2500), 3).modes[2]
    assert_allclose(np.array(finish(process).split(), float), expected, atol=1e-12)


def search(n_jobs):
    X = np.random.default_rng(0).normal(size=(60, 2048))
    y = np.arange(60) % 2
    X[y == 1] += 0.15 * np.sin(np.arange(2048))
    recipe = make_meemd_wkelm(n_jobs=n_jobs)
    recipe.set_params(features__transformer__meemd__n_pairs=1)
    grid = GridSearchCV(
        recipe, {"classifier__C": [1, 10]}, cv=GroupKFold(3), n_jobs=n_jobs
    )
    grid.fit(X, y, groups=np.arange(60) // 10)
    return grid.cv_results_["mean_test_score"], grid.best_estimator_[0].transform(X)


def assert_same_search(found, expected):
    for left, right in zip(found, expected, strict=True):
        assert_array_equal(left, right)


def test_workers_inside_a_parallel_search():
    assert_same_search(search(2), search(1))


# distributed's own warnings and sockets are not under test.
@pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::ResourceWarning")
def test_a_dask_cluster_gives_the_serial_result():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        found = search(-1)
        used = client.run(lambda: "sklearn_faultdiag.signal._emd.sift" in sys.modules)
    assert list(used.values()) == [True, True]
    assert_same_search(found, search(1))


def test_two_threads_share_one_transformer():
    X = np.random.default_rng(0).normal(size=(40, 1024))
    step = MEEMDTransformer(n_pairs=2, n_jobs=2).fit(X)
    with ThreadPoolExecutor(2) as pool:
        forward, backward = pool.map(step.transform, [X, X[::-1]])
    assert_array_equal(forward, backward[::-1])


@posix_only
def test_workers_after_a_fork():
    code = """
        import multiprocessing, joblib, numpy as np
        from sklearn_faultdiag import MEEMDTransformer
        X = np.random.default_rng(0).normal(size=(40, 1024))
        step = MEEMDTransformer(n_pairs=2, n_jobs=2).fit(X)
        expected = step.transform(X)
        with multiprocessing.get_context("fork").Pool(1) as pool:
            print(np.array_equal(pool.apply(step.transform, [X]), expected))
        with joblib.parallel_config(backend="multiprocessing"):
            print(np.array_equal(step.transform(X), expected))
    """
    assert finish(start(code)).split() == ["True", "True"]


@posix_only
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_ctrl_c_stops_a_long_decomposition(n_jobs):
    # Uninterrupted, this would run for about an hour.
    process = start(f"""
        import signal, numpy as np
        from sklearn_faultdiag import EEMDTransformer
        signal.signal(signal.SIGINT, signal.default_int_handler)
        X = np.random.default_rng(0).normal(size=(40, 200_000))
        step = EEMDTransformer(n_sifts=500, n_jobs={n_jobs}, verbose=1)
        EEMDTransformer(n_trials=1).fit_transform(X[:1, :99])
        step.fit_transform(X)
    """)
    try:
        assert "0/40" in process.stderr.read(24)
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(0.5)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]
    finally:
        process.kill()


def test_two_processes_fill_a_cold_cache_and_a_third_reuses_it(tmp_path):
    for process in [start(PRINT_A_MODE, NUMBA_CACHE_DIR=tmp_path) for _ in range(2)]:
        assert_prints_the_mode(process)
    log = finish(start(PRINT_A_MODE, NUMBA_CACHE_DIR=tmp_path, NUMBA_DEBUG_CACHE=1))
    assert "data loaded" in log
    assert "data saved" not in log


def test_freshly_compiled_and_cached_code_give_the_same_bits(tmp_path):
    code = """
        import hashlib, numpy as np, sklearn_faultdiag as fd
        X = np.random.default_rng(0).normal(size=(5, 2047))
        for step in fd.ARSpectrumEnergy(), fd.MultiDomainFeatures():
            print(hashlib.sha256(step.fit_transform(X).tobytes()).hexdigest())
    """
    cold, warm = (finish(start(code, NUMBA_CACHE_DIR=tmp_path)) for _ in range(2))
    assert cold == warm


def test_no_writable_cache_folder():
    refuse_writing = """
    import tempfile
    def refuse(*args, **kwargs):
        raise PermissionError
    # This is how numba probes a folder. Permissions would not stop root.
    tempfile.TemporaryFile = refuse
    """
    uncached = """
    from sklearn_faultdiag.signal._emd.sift import _sift_rows
    assert _sift_rows.stats.cache_path is None
    """
    assert_prints_the_mode(start(refuse_writing + PRINT_A_MODE + uncached))


@pytest.mark.parametrize(
    "setting",
    [{"NUMBA_CPU_NAME": "generic"}, {"NUMBA_BOUNDSCHECK": 1}, {"NUMBA_DISABLE_JIT": 1}],
    ids=str,
)
def test_other_builds_of_the_core_agree(setting, tmp_path):
    assert_prints_the_mode(start(PRINT_A_MODE, NUMBA_CACHE_DIR=tmp_path, **setting))


def test_importing_compiles_nothing_and_loads_no_extra():
    code = """
        import sys
        from sklearn_faultdiag import *
        from sklearn_faultdiag.signal._emd.sift import _sift_rows
        extras = {"matplotlib", "distributed", "skops", "h5py", "jinja2"}
        print(_sift_rows.signatures, extras & set(sys.modules))
    """
    assert finish(start(code)).strip() == "[] set()"
