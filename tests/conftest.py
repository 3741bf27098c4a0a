import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

os.environ["MPLBACKEND"] = "Agg"

# Seeded and quick by default; HYPOTHESIS_PROFILE=stress searches longer, at random.
settings.register_profile(
    "quick",
    max_examples=25,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.register_profile(
    "stress", settings.get_profile("quick"), max_examples=500, derandomize=False
)
settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", "quick"))


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    """List the cases that scikit-learn 1.8.0 gives as a generator: pytest warns."""
    marks = metafunc.definition.own_markers
    for index, mark in enumerate(marks):
        if mark.name == "parametrize" and any(
            isinstance(a, Iterator) for a in mark.args
        ):
            names, cases = mark.args
            marks[index] = pytest.mark.parametrize(names, [*cases], **mark.kwargs).mark


@pytest.fixture(scope="session")
def real_data():
    """Give a function that finds a path under $SKLEARN_FAULTDIAG_DATA, or skips."""

    def find(relative):
        home = os.environ.get("SKLEARN_FAULTDIAG_DATA")
        if home and (path := Path(home).expanduser() / relative).exists():
            return path
        stop = pytest.fail if os.environ.get("REQUIRE_REAL_DATA") else pytest.skip
        stop(f"{relative} is not under $SKLEARN_FAULTDIAG_DATA")

    return find


@pytest.fixture
def two_tones():
    """256 samples of two tones in noise."""
    n = np.arange(256)
    noise = np.random.default_rng(0).normal(scale=0.2, size=256)
    return np.sin(0.9 * n) + 0.5 * np.sin(0.13 * n) + noise
