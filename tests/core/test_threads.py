"""The kernel models' threads under each kind of BLAS, and beside other threads."""

import contextlib
import threading
from concurrent.futures import ThreadPoolExecutor

import joblib
import pytest
import sklearn  # noqa: F401 (It loads BLAS and OpenMP.)
from threadpoolctl import LibController, ThreadpoolController, threadpool_limits

from sklearn_faultdiag._core import threads


class PerThreadBLAS(LibController):
    """As MKL: a limit holds only in the thread that set it."""

    user_api, internal_api, prefix, filepath = "blas", "mkl", "libmkl_rt", "libmkl_rt"

    def __init__(self):
        self.local = threading.local()

    def get_num_threads(self):
        return getattr(self.local, "count", 4)

    def set_num_threads(self, num_threads):
        self.local.count = num_threads

    def get_version(self):
        return None


@pytest.fixture
def use_blas(monkeypatch):
    """Give a function that swaps the BLAS libraries that threadpoolctl finds."""

    def forget():
        for value in vars(threads).values():
            if hasattr(value, "cache_clear"):
                value.cache_clear()

    def use(*libraries):
        found = ThreadpoolController().select(user_api="openmp")
        found.lib_controllers += libraries
        monkeypatch.setattr(threads, "ThreadpoolController", lambda: found)
        forget()

    yield use
    forget()


def blas_counts():
    blas = ThreadpoolController().select(user_api="blas")
    return {library.get_num_threads() for library in blas.lib_controllers}


def allowed():
    with threads.borrow_blas_threads() as count:
        return count


def test_every_worker_holds_a_per_thread_blas_to_one_thread(use_blas):
    use_blas(mkl := PerThreadBLAS())
    seen = threads.thread_map(
        lambda _: (mkl.num_threads, threading.get_ident()), range(8), operations=1e9
    )
    counts, workers = zip(*seen, strict=True)
    assert set(counts) == {1}
    assert threading.get_ident() not in workers
    assert mkl.num_threads == 4


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"])
def test_an_unseen_blas_allows_every_core_unless_limited(
    use_blas, monkeypatch, variable
):
    use_blas()
    monkeypatch.setattr(joblib, "cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.delenv("VECLIB_MAXIMUM_THREADS", raising=False)
    for limit, expected in (16, 8), (3, 3):
        with threadpool_limits(limit, "openmp"):
            assert allowed() == expected
    with threadpool_limits(16, "openmp"):
        for value, expected in ("2", 2), ("", 8), ("0", 8):
            monkeypatch.setenv(variable, value)
            assert allowed() == expected


@pytest.mark.skipif(not blas_counts(), reason="threadpoolctl sees no BLAS")
@pytest.mark.parametrize("limit", [1, 2])
@pytest.mark.parametrize(
    "order",
    [
        "theirs ours theirs ours",
        "ours theirs ours theirs",
        "ours theirs theirs ours",
        "theirs ours ours theirs",
    ],
)
def test_overlap_with_another_threads_limit_leaves_blas_as_it_was(order, limit):
    blocks = {
        "ours": threads.borrow_blas_threads,
        "theirs": lambda: threadpool_limits(limit, "blas"),
    }
    stacks = {who: contextlib.ExitStack() for who in blocks}
    entered = set()

    def enter_or_leave(who):
        if who in entered:
            stacks[who].close()
        else:
            stacks[who].enter_context(blocks[who]())
            entered.add(who)

    def set_count():
        # From a thread that ends, which leaves threadpoolctl 3.8 open to the others.
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(threadpool_limits, 3, "blas").result()

    limiter = set_count()
    try:
        with ThreadPoolExecutor(1) as ours, ThreadPoolExecutor(1) as theirs:
            for who in order.split():
                pool = ours if who == "ours" else theirs
                pool.submit(enter_or_leave, who).result()
            assert ours.submit(blas_counts).result() == blas_counts() == {3}
            with threadpool_limits(2, "blas"):  # Limits still take effect.
                assert blas_counts() == {2}
    finally:
        with limiter:
            pass
