"""The step that picks and aligns channels, behind a format made for these tests."""

import json
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from sklearn_faultdiag.io import _formats, read_recording
from sklearn_faultdiag.io._contents import Channel, Contents, Format, Timing, rows_of

FS = 100


def read_ticks(source):
    """Make channels whose samples are the clock ticks at which they were taken."""
    channels = []
    for name, ticks in json.load(source.file).items():
        missing = np.diff(ticks) - 1
        gaps = np.column_stack([np.arange(1, len(ticks)), missing])[missing > 0]
        timing = Timing(FS, gaps=gaps, start=ticks[0] / FS)
        channels.append(
            Channel(name, len(ticks), rows_of(np.array([ticks])), 0, timing)
        )
    return Contents(channels)


lost_ticks = st.sets(st.integers(0, 99), max_size=12)


@given(st.lists(lost_ticks, min_size=1, max_size=4))
def test_a_new_format_gets_its_channels_aligned(tmp_path_factory, losses):
    path = tmp_path_factory.mktemp("ticks") / "a.json"
    ticks = {f"c{i}": sorted(set(range(100)) - lost) for i, lost in enumerate(losses)}
    path.write_text(json.dumps(ticks))
    with pytest.MonkeyPatch.context() as patch, warnings.catch_warnings():
        patch.setitem(_formats.FORMATS, "ticks", Format("ticks", (), read_ticks))
        warnings.filterwarnings("ignore", ".*do not cover the same time")
        recording = read_recording(path, format="ticks")
    shared = sorted(set(range(100)).difference(*losses))
    assert_array_equal(recording.data, [shared] * len(losses))
    steps = enumerate(np.diff(shared).tolist(), 1)
    assert recording.gaps.tolist() == [[i, step - 1] for i, step in steps if step > 1]
