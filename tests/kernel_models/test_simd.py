import os
import subprocess
import sys

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_faultdiag._core import simd


def use_every_function(table, out):
    wide = simd.load_wide(table, (1, 3)) * simd.element(table, (0, 2))
    wide = simd.exp_of_negative(100 * wide * wide) / (simd.full_wide(table, 2) - wide)
    simd.store(out, (0, 1), simd.where_greater(wide, 0.01, wide, -1))
    here, there = simd.load(table[0], 0), simd.load(table[1], 0)
    simd.store(out[1], 0, here + there)
    simd.store(out[1], 20, 0.5)
    bits = simd.greater(here, there)
    return bits, simd.equal(here, there), simd.lowest_bit(bits), simd.width(table)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 1e-5), (np.float64, 1e-13)])
def test_compiled_code_does_what_the_python_bodies_say(dtype, rtol):
    table = np.random.default_rng(0).uniform(-1, 1, (2, 40)).astype(dtype)
    table[1, 5] = table[0, 5]
    compiled, plain = np.zeros((2, 2, 40), dtype)
    expected = use_every_function(table, plain)
    assert numba.njit(use_every_function)(table, compiled) == expected
    assert_allclose(compiled, plain, rtol=rtol)


@pytest.mark.parametrize("start", [-1, 3])
def test_bounds_checks_cover_every_element(start):
    def copy(row, start):
        simd.store(row, 0, simd.load(row, start))

    for function in copy, numba.njit(copy, boundscheck=True):
        function(np.zeros(10), 2)
        with pytest.raises(IndexError):
            function(np.zeros(10), start)


def test_the_solvers_give_the_same_scores_uncompiled(capsys):
    script = """
import numpy as np
from sklearn_faultdiag import WaveletKELMClassifier
X = np.random.default_rng(0).normal(size=(33, 3))
for solver in "exact", "active_set":
    model = WaveletKELMClassifier(solver=solver).fit(X, X.argmax(axis=1))
    print(*model.decision_function(X).ravel())
"""
    exec(script)
    plain = subprocess.check_output(
        [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    compiled = capsys.readouterr().out
    assert_allclose(*(np.array(s.split(), float) for s in (plain, compiled)), atol=0.02)
