import time

import pytest


@pytest.fixture
def time_zone(monkeypatch):
    """Leave UTC, where the platform allows it, so that a mix-up of zones shows."""
    set_zone = getattr(time, "tzset", lambda: None)
    monkeypatch.setenv("TZ", "IST-5:30")
    set_zone()
    yield
    monkeypatch.undo()
    set_zone()
