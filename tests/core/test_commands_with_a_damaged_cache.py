"""The commands recompile, and blame no model, when cached code is damaged."""

import os
import subprocess
import sys

import numba
import numpy as np
import pytest

from sklearn_faultdiag.datasets import make_bearing


@pytest.mark.skipif(numba.config.DISABLE_JIT, reason="nothing is compiled")
def test_train_and_diagnose_go_on(tmp_path):
    def faultdiag(*arguments):
        done = subprocess.run(
            [sys.executable, "-m", "sklearn_faultdiag", *map(str, arguments)],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
            capture_output=True,
            text=True,
            timeout=300,
        )
        return done.returncode, done.stdout

    bearings, folder = make_bearing(2, n_windows=8), tmp_path / "recordings"
    for state in "healthy", "outer":
        (folder / state).mkdir(parents=True)
        for unit in np.unique(bearings.groups):
            x = bearings.data[(bearings.target == state) & (bearings.groups == unit)]
            np.savez(folder / state / f"{unit}.npz", x=x.ravel(), fs=bearings.fs)
    train = "train", folder, "--out", tmp_path / "model"
    diagnose = "diagnose", tmp_path / "model", *(folder / "outer").iterdir()

    assert faultdiag(*train)[0] == 0
    expected = faultdiag(*diagnose)
    assert "outer" in expected[1]
    paths = list((tmp_path / "cache").rglob("*.nb[ic]"))
    assert paths
    for path in paths:
        path.write_bytes(path.read_bytes()[:100])
    assert faultdiag(*diagnose) == expected
    assert faultdiag(*train)[0] == 0
