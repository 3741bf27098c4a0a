import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn import model_selection as selection
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_faultdiag import WaveletKELMClassifierCV

from .naive import make_data

X, y = make_data(72, 3, class_sep=0.8)
GROUPS = np.arange(72) % 8


def mean_margin(estimator, X, y, sample_weight=None):
    """A score that any change to a held-out output would move."""
    scores = estimator.decision_function(X).reshape(len(y), -1)
    return np.average(np.sin(scores).sum(axis=1) * (1 + y), weights=sample_weight)


def assert_equals_grid_search(search, X, y, cv, **metadata):
    search.fit(X, y, **metadata)
    grid = [
        {name: [value] for name, value in p.items()}
        for p in search.cv_results_["params"]
    ]
    brute = selection.GridSearchCV(
        search._classifier(), grid, cv=cv, scoring=search.scoring
    ).fit(X, y, **metadata)
    for name, values in brute.cv_results_.items():
        if name.endswith("_test_score") and not name.startswith("rank"):
            assert_allclose(search.cv_results_[name], values, atol=1e-8, err_msg=name)
    assert search.best_score_ == pytest.approx(brute.best_score_)
    plain = (
        search._classifier()
        .set_params(**search.best_params_)
        .fit(X, y, metadata.get("sample_weight"))
    )
    assert_array_equal(search.decision_function(X), plain.decision_function(X))


@pytest.mark.parametrize("n_folds", [3, 8])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "options",
    [{}, {"multi_class": "ovr"}, {"fit_intercept": False}, {"class_weight": {0: 3}}],
    ids=str,
)
def test_held_out_outputs_equal_refits(n_folds, n_classes, options):
    search = WaveletKELMClassifierCV(
        [0.5, 50], [0.2], [2], n_folds, scoring=mean_margin, **options
    )
    weights = np.random.default_rng(0).integers(0, 4, len(y)) / 2
    assert_equals_grid_search(search, X, y % n_classes, n_folds, sample_weight=weights)


@pytest.mark.parametrize("multi_class", ["ovo", "ovr"])
def test_leave_one_out_is_the_default(multi_class):
    search = WaveletKELMClassifierCV([1, 100], [0.3], multi_class=multi_class)
    assert_equals_grid_search(search, X[:30], y[:30], selection.LeaveOneOut())


@pytest.mark.filterwarnings("ignore:The least populated")
@pytest.mark.parametrize(
    "groups", [GROUPS, y * 3 + GROUPS % 3, np.where(y == 0, -1, GROUPS)]
)
def test_groups_are_left_out_whole(groups):
    search = WaveletKELMClassifierCV([1, 100], 2)
    assert_equals_grid_search(search, X, y, selection.LeaveOneGroupOut(), groups=groups)


@pytest.mark.parametrize(
    "options",
    [
        {"cv": selection.ShuffleSplit(3, random_state=0), "scoring": "f1_macro"},
        {"cv": selection.TimeSeriesSplit(2), "scoring": "balanced_accuracy"},
        {"cv": 7, "gammas": ["scale"], "class_weight": "balanced"},
        {"cv": 2, "scoring": "neg_log_loss", "probability": True},
        {"cv": 2, "solver": "active_set"},
        {"cv": 2, "solver": "nystroem", "n_centers": 200},
        {"cv": 7, "Cs": [np.inf]},
    ],
    ids=str,
)
def test_splitters_scorers_and_solvers(options):
    search = WaveletKELMClassifierCV([1, 30], [0.3], scoring=mean_margin).set_params(
        **options
    )
    assert_equals_grid_search(search, X, np.where(y == 2, 7, y), search.cv)


def test_precomputed_kernel_has_only_c_to_tune():
    search = WaveletKELMClassifierCV(3, kernel="precomputed", cv=7)
    assert_equals_grid_search(search, rbf_kernel(X), y, 7)
    assert len(search.cv_results_["params"]) == 3


def test_other_scores_pool_the_rows_left_out_one_by_one():
    search = WaveletKELMClassifierCV([10], [0.3], scoring="f1_macro").fit(X, y)
    predicted = selection.cross_val_predict(
        search.best_estimator_, X, y, cv=selection.LeaveOneOut()
    )
    assert search.best_score_ == pytest.approx(f1_score(y, predicted, average="macro"))


def test_groups_reach_the_search_through_a_pipeline_and_stop_a_leak():
    rng = np.random.default_rng(0)
    groups = np.repeat(range(40), 5)
    windows, labels = (
        rng.normal(size=(40, 6))[groups] + 0.01 * rng.normal(size=(200, 6)),
        groups % 2,
    )
    pipeline = make_pipeline(StandardScaler(), WaveletKELMClassifierCV(3, 2))
    assert pipeline.fit(windows, labels)[-1].best_score_ > 0.99
    with config_context(enable_metadata_routing=True):
        assert pipeline.fit(windows, labels, groups=groups)[-1].best_score_ < 0.7
    assert (
        pipeline[-1].set_params(cv=4).fit(windows, labels, groups=groups).best_score_
        < 0.7
    )


@pytest.mark.parametrize("groups", [None, np.arange(2100) // 100])
def test_large_data_gets_five_folds(groups):
    search = WaveletKELMClassifierCV([1e-3, 10], 1).fit(
        *make_data(2100, 3), groups=groups
    )
    assert (search.n_splits_, search.C_, search.best_estimator_.solver_) == (
        5,
        10,
        "active_set",
    )


@pytest.mark.parametrize(
    "options",
    [{"Cs": []}, {"Cs": [-1]}, {"gammas": 0}, {"a_values": []}, {"scoring": ["f1"]}],
    ids=str,
)
def test_bad_grids_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        WaveletKELMClassifierCV(**options).fit(X, y)


@pytest.mark.parametrize(
    "options", [{"class_weight": "balanced"}, {"kernel": "sigmoid"}]
)
def test_the_default_splits_equal_refits_where_no_decomposition_does(options):
    search = WaveletKELMClassifierCV([0.1, 100], [0.3], scoring=mean_margin, **options)
    assert_equals_grid_search(search, X, y, selection.LeaveOneGroupOut(), groups=GROUPS)
