import numpy as np
import pandas as pd
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from sklearn_faultdiag._splitting.duplicates import merge_duplicates
from sklearn_faultdiag._splitting.folds import plan_folds
from sklearn_faultdiag.datasets import fetch_cwru, make_bearing, make_check_valve
from sklearn_faultdiag.evaluation import RecordingSplit
from sklearn_faultdiag.signal import segment


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@given(
    classes=st.lists(
        st.lists(st.integers(6, 20), min_size=1, max_size=7), min_size=1, max_size=4
    ),
    n_splits=st.integers(2, 8),
    gap=st.integers(0, 2),
)
def test_folds_never_leak_and_test_each_row_once(classes, n_splits, gap):
    sizes = np.concatenate(classes)
    groups = np.repeat(np.arange(len(sizes)), sizes)
    y = np.repeat(np.arange(len(classes)), [sum(lengths) for lengths in classes])
    X = noise(len(y), 3)
    splitter = RecordingSplit(n_splits, gap=gap)
    splits = list(splitter.split(X, y, groups))
    assert 2 <= len(splits) == splitter.get_n_splits(X, y, groups) <= n_splits
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(y)))
    for train, test in splits:
        for label, lengths in enumerate(classes):
            seen, tested = train[y[train] == label], test[y[test] == label]
            if len(lengths) == 1:
                assert np.abs(seen[:, np.newaxis] - tested).min() == gap + 1
            else:
                assert not set(groups[seen]) & set(groups[tested])
                assert abs(len(set(groups[tested])) - len(lengths) / len(splits)) < 1


@given(st.lists(st.sets(st.integers(0, 3), min_size=1), min_size=2, max_size=8))
def test_machines_with_several_states_are_held_out_whole(states):
    cells = [(unit, state) for unit, held in enumerate(states) for state in held]
    groups, y = np.repeat(cells, 5, axis=0).T
    folds = plan_folds(noise(len(y), 2), y, groups)
    for train, test in folds.splits:
        assert len(test)
        assert set(y[train]) == set(y)
        train, test = (rows[~folds.in_time_blocks[rows]] for rows in (train, test))
        assert not set(groups[train]) & set(groups[test])


@pytest.mark.parametrize("step", [1, 16, 50, 64, 90])
@pytest.mark.parametrize("channels", [(), (2,)])
def test_overlapping_windows_share_no_sample_across_a_split(step, channels):
    X, groups, offsets = segment(list(noise(2, *channels, 1500)), 64, step)
    for train, test in RecordingSplit(gap=0).split(X, groups, groups):
        starts = [offsets[rows][groups[rows] == 0] for rows in (train, test)]
        assert 64 <= np.abs(np.subtract.outer(*starts)).min() < 64 + step


COPIES = {
    "exact": lambda x: x,
    "trimmed": lambda x: x[333:-700],
    "rescaled": lambda x: 9.81 * x + 2,
    "rounded": lambda x: x.round(3),
    "16 bits": lambda x: (x[50:] * 5000).astype(np.int16),
}


@pytest.mark.parametrize("copy", COPIES.values(), ids=COPIES)
@pytest.mark.parametrize("label", ["a", "b"])
def test_a_copy_stays_with_its_original(copy, label):
    recordings = list(noise(6, 3000))
    X, groups, _ = segment([*recordings, copy(recordings[1])], 256)
    y = np.array([*"aaabbb", label])[groups]
    folds = plan_folds(X, y, groups)
    assert folds.groups.tolist() == np.where(groups == 6, 1, groups).tolist()
    for _, test in folds.splits:
        assert (1 in groups[test]) == (6 in groups[test])


def test_a_copy_is_found_on_any_channel_and_in_features():
    first, second = noise(2, 2, 2000)
    first[0] = 0  # A dead channel.
    X, groups, _ = segment([first, second, first[:, 77:]], 200)
    assert set(plan_folds(X, None, groups).groups) == {0, 1}
    features = pd.DataFrame(noise(3, 5, 4)[[0, 1, 2, 1]].reshape(20, 4))
    folds = plan_folds(features, None, np.repeat(list("abcd"), 5))
    assert "".join(folds.groups[::5]) == "abcb"


def test_the_copy_of_a_lone_recording_is_left_out():
    first, second = noise(2, 3000)
    X, groups, _ = segment([first[500:], first, second], 100)
    for train, test in RecordingSplit().split(X, groups == 2, groups):
        assert set(groups[train]) == set(groups[test]) == {1, 2}
    with pytest.raises(ValueError, match=r"\[0, 1\] hold the same recording under"):
        plan_folds(X, groups, groups)


@pytest.mark.parametrize("step", [256, 64])
@pytest.mark.parametrize("starts", [(0, 0), (0, 777), (3001, 0), (0, 10, 4000)])
def test_a_copy_inside_a_lone_group_is_left_out(starts, step):
    x = noise(8000)
    X, part, offsets = segment([x[start:] for start in starts], 256, step)
    offsets += np.array(starts)[part]
    splits = list(RecordingSplit().split(X, groups=np.zeros(len(X))))
    for train, test in splits:
        assert np.abs(np.subtract.outer(offsets[train], offsets[test])).min() >= 256
    assert sum(len(test) for _, test in splits) > 0.7 * len(x) / step


def test_a_lone_recording_under_two_labels_in_one_group_is_refused():
    X, part, _ = segment(list(noise(2, 3000)[[0, 0, 1]]), 100)
    with pytest.raises(ValueError, match="under different labels"):
        plan_folds(X, part > 0, part == 2)


@pytest.mark.parametrize("frequency", [50, 120, 437.3, 1000, 3000])
@pytest.mark.parametrize("dtype", [np.int16, np.float64])
def test_a_noiseless_tone_is_no_copy_of_itself(frequency, dtype):
    tone = 9000 * np.sin(2 * np.pi * frequency * np.arange(60_000) / 12_000)
    X, groups, _ = segment(tone.round().astype(dtype), 2048)
    splits = list(RecordingSplit().split(X, groups=groups))
    assert sum(len(test) for _, test in splits) == len(X)
    assert min(len(train) for train, _ in splits) == len(X) - 6 - 2


def test_silence_clipping_and_similar_machines_are_not_copies():
    X = noise(40, 128)
    X[::5] = 0
    X[:10] = 0
    groups = np.arange(40) // 5
    for windows in X, X.clip(-0.2, 0.2), (X > 1).astype(int):
        assert len(set(plan_folds(windows, None, groups).groups)) == 8
    for bunch in make_bearing(noise=0), make_check_valve(noise=0):
        assert len(set(plan_folds(bunch.data, bunch.target, bunch.groups).groups)) == 8


def test_real_recordings_are_not_taken_for_copies(real_data):
    real_data("cwru")
    cwru = fetch_cwru(load=range(4), healthy=False, download_if_missing=False)
    folds = plan_folds(cwru.data, cwru.target, cwru.groups)
    assert (folds.groups == cwru.groups).all()
    assert len(folds.splits) == 4


@pytest.mark.parametrize("routing", [False, True])
def test_serves_as_cv(routing):
    groups = np.arange(60) // 10
    y = groups % 2
    X = noise(60, 3) + 9 * y[:, np.newaxis]
    model, cv = KNeighborsClassifier(), RecordingSplit()
    with sklearn.config_context(enable_metadata_routing=routing):
        search = GridSearchCV(model, {"n_neighbors": [1, 3]}, cv=cv)
        search.fit(X, y, groups=groups)
        metadata = {"params": {"groups": groups}} if routing else {"groups": groups}
        assert (cross_val_predict(model, X, y, cv=cv, **metadata) == y).all()
    assert (search.n_splits_, search.best_score_) == (3, 1)
    assert repr(cv) == "RecordingSplit(gap=1, n_splits=5)"


def test_continuous_targets_and_sparse_rows_are_split_by_group():
    groups = np.arange(30) // 5
    splits = list(RecordingSplit().split(sparse.eye(30).tocsr(), noise(30), groups))
    assert len(splits) == 5
    assert all(not set(groups[train]) & set(groups[test]) for train, test in splits)


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (None, "groups=y"),
        ([0, 1], "inconsistent numbers"),
        ([0, 0, 0, 1, 1, 1], "Class 'a' has one recording, of 3 distinct"),
        ([0, 1, 2, 3, 4, np.nan], "none missing"),
        ([0, 1, 2, 3, "x", None], "none missing"),
    ],
)
def test_refusals(groups, message):
    with pytest.raises(ValueError, match=message):
        next(RecordingSplit().split(noise(6, 4), list("aaabbb"), groups))


@pytest.mark.parametrize(
    ("n_times", "error", "is_duplicate"),
    [(512, 0.015, True), (512, 0.05, False), (100, 0, True), (40, 0, False)],
)
def test_a_duplicate_matches_closely_and_for_long_enough(n_times, error, is_duplicate):
    X = noise(4, n_times)
    rounding = np.random.default_rng(1).uniform(-error, error, X.shape)
    merged = merge_duplicates(np.vstack([X, 2 * (X + rounding)]), np.arange(8) // 4)
    assert (merged[1] == 0) == is_duplicate


def test_one_window_usually_finds_its_rounded_duplicate_among_many():
    X = noise(1500, 128)
    rounding = np.random.default_rng(1).uniform(-0.015, 0.015, (100, 128))
    merged = merge_duplicates(np.vstack([X, 2 * (X[:100] + rounding)]), np.arange(1600))
    assert np.mean(merged[1500:] == np.arange(100)) > 0.6
