import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn import datasets
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sklearn_faultdiag import ELMClassifier, WaveletKELMClassifier

from .naive import make_data

FORMS = [{}, {"multi_class": "ovr"}, {"solver": "active_set"}, {"solver": "nystroem"}]
every_form = pytest.mark.parametrize("form", FORMS, ids=str)


@pytest.mark.parametrize("name", ["iris", "wine", "breast_cancer", "digits"])
def test_within_a_point_of_svc(name):
    X, y = getattr(datasets, f"load_{name}")(return_X_y=True)
    ours, theirs = (
        cross_val_score(make_pipeline(StandardScaler(), model), X, y).mean()
        for model in (WaveletKELMClassifier(), SVC())
    )
    assert ours > theirs - 0.01


def test_widths_follow_the_data_and_each_other():
    X, y = make_data()
    X, curvature = X * np.arange(1, 9) + 100, 1 + 1.75**2
    default = WaveletKELMClassifier().fit(X, y)
    assert default.gamma_ == pytest.approx(1 / X.var(axis=0).sum())
    for model in (
        default,
        WaveletKELMClassifier(a=3).fit(X, y),
        WaveletKELMClassifier(gamma=2).fit(X, y),
    ):
        assert model.a_**2 == pytest.approx(curvature / (2 * model.gamma_))
    assert WaveletKELMClassifier(gamma="auto").fit(X, y).gamma_ == 1 / 8


@pytest.mark.parametrize("name", ["C", "a", "gamma"])
def test_each_knob_takes_effect_with_the_others_set(name):
    X, y = make_data()
    model = WaveletKELMClassifier(C=1, a=3, gamma=0.2)
    before = model.fit(X, y).decision_function(X)
    assert (
        np.abs(
            model.set_params(**{name: 2}).fit(X, y).decision_function(X) - before
        ).max()
        > 0.05
    )


@every_form
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("rare_rows", [1, 2, 20])
def test_label_score_and_probability_agree(form, n_classes, rare_rows):
    X, y = make_data(400, n_classes, class_sep=0.3)
    train = np.append(np.flatnonzero(y[:200]), np.flatnonzero(y == 0)[:rare_rows])
    model = WaveletKELMClassifier(C=10, probability=True, **form).fit(
        X[train], y[train]
    )
    scores, probabilities = model.decision_function(X), model.predict_proba(X)
    assert_array_equal(
        model.predict(X), scores > 0 if n_classes == 2 else scores.argmax(axis=1)
    )
    assert_array_equal(model.predict(X), probabilities.argmax(axis=1))
    assert_allclose(probabilities.sum(axis=1), 1)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_calibrated_on_held_out_rows(n_classes):
    X, y = make_data(2500, n_classes, class_sep=0.7)
    # This model fits its training rows perfectly, so their scores would mislead.
    model = WaveletKELMClassifier(C=100, gamma=1, probability=True).fit(
        X[:500], y[:500]
    )
    probabilities = model.predict_proba(X[500:])
    assert probabilities.max(axis=1).mean() == pytest.approx(
        model.score(X[500:], y[500:]), abs=0.06
    )
    best = min(
        log_loss(y[500:], softmax(factor * np.log(probabilities), axis=1))
        for factor in np.geomspace(0.1, 10, 21)
    )
    assert log_loss(y[500:], probabilities) < best + 0.02


def test_probabilities_are_not_certain_after_a_few_easy_rows():
    X, y = datasets.make_blobs(20, centers=[[-5], [5]], random_state=0)
    probabilities = (
        WaveletKELMClassifier(probability=True).fit(X, y).predict_proba([[5.0]])
    )
    assert 0.9 < probabilities[0, 1] < 0.999


def test_probability_must_be_on_in_fit():
    model = WaveletKELMClassifier().fit(*make_data()).set_params(probability=True)
    with pytest.raises(NotFittedError, match="probability=True"):
        model.predict_proba(np.zeros((1, 8)))


@every_form
@pytest.mark.parametrize("absent", [[0], [2], [1, 3]], ids=str)
def test_zero_weight_on_whole_classes(form, absent):
    X, y = make_data()
    kept, present = ~np.isin(y, absent), np.setdiff1d(range(4), absent)
    weighted = WaveletKELMClassifier(probability=True, **form).fit(
        X, y, sample_weight=kept
    )
    without = WaveletKELMClassifier(probability=True, **form).fit(X[kept], y[kept])
    assert weighted.decision_function(X).shape == (len(y), 4)
    assert_array_equal(weighted.predict(X), without.predict(X))
    assert_allclose(
        weighted.predict_proba(X)[:, present], without.predict_proba(X), atol=1e-5
    )


@every_form
@pytest.mark.parametrize("n_classes", [2, 3])
def test_weight_on_one_class_alone(form, n_classes):
    X, y = make_data(n_classes=n_classes)
    model = WaveletKELMClassifier(fit_intercept=False, probability=True, **form).fit(
        X, y, y == 1
    )
    assert (model.predict(3 * X) == 1).all()
    assert (model.predict_proba(X)[:, 1] == 1).all()


def test_weights_multiply_c():
    X, y = make_data()
    expected = WaveletKELMClassifier(C=6).fit(X, y, 1 + (y == 1)).decision_function(X)
    model = WaveletKELMClassifier(C=2, class_weight={1: 2}).fit(
        X, y, np.full(len(y), 3)
    )
    assert_allclose(model.decision_function(X), expected, atol=1e-10)


@every_form
@pytest.mark.parametrize(
    "options", [{"C": np.inf}, {"kernel": "sigmoid", "C": 100}], ids=str
)
def test_singular_and_indefinite_systems(form, options):
    X, y = make_data(60, 3)
    model = WaveletKELMClassifier(**form, **options).fit(
        np.vstack([X, X]), np.tile(y, 2)
    )
    assert np.isfinite(model.decision_function(X)).all()
    assert model.score(X, y) >= (1 if "kernel" not in options else 0.7)


@every_form
@pytest.mark.parametrize("kernel", ["wavelet", "rbf", "linear"])
def test_an_offset_changes_nothing(form, kernel):
    X, y = make_data(n_redundant=0)
    X = np.round(X * 1024) / 1024
    plain, moved = (
        WaveletKELMClassifier(kernel=kernel, **form)
        .fit(X + offset, y)
        .decision_function(X + offset)
        for offset in (0, 1e8)
    )
    assert_allclose(
        moved, plain, atol=0.05 if form.get("solver") == "active_set" else 1e-5
    )


@every_form
@pytest.mark.parametrize("kernel", ["wavelet", "linear"])
def test_two_rows_and_constant_features(form, kernel):
    model = WaveletKELMClassifier(kernel=kernel, **form)
    assert model.fit([[0], [1]], ["a", "b"]).predict([[0], [1]]).tolist() == ["a", "b"]
    assert (
        model.fit(np.full((9, 2), 0.1), [0, 1, 1] * 3).predict([[0.1, 0.1]]) == 1
    ).all()


def test_a_row_is_scored_alike_alone_in_blocks_in_threads_and_after_pickling():
    X, y = make_data(1500)
    model = WaveletKELMClassifier().fit(X, y)
    expected = model.decision_function(X)
    assert_allclose(model.decision_function(X[-1:]), expected[-1:], atol=1e-12)
    with ThreadPoolExecutor(3) as pool:
        for result in pool.map(
            pickle.loads(pickle.dumps(model)).decision_function, [X] * 3
        ):
            assert_allclose(result, expected, atol=1e-12)


@pytest.mark.parametrize(
    "options",
    [
        {"C": 0},
        {"a": -1},
        {"a": "scale"},
        {"gamma": "wide"},
        {"kernel": "morlet"},
        {"degree": 1.5},
        {"solver": "cg"},
        {"solver": "active_set", "multi_class": "ovr"},
        {"n_centers": 0},
        {"class_weight": "even"},
        {"class_weight": {0: -1}},
        {"probability": "yes"},
        {"decision_function_shape": "all"},
    ],
    ids=str,
)
def test_bad_parameters_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        WaveletKELMClassifier(**options).fit(*make_data())


def test_bad_rows_are_refused():
    X, y = make_data()
    with pytest.raises(ValueError, match="not negative"):
        WaveletKELMClassifier().fit(X, y, -np.ones(len(y)))
    with pytest.raises(ValueError, match="overflows"):
        WaveletKELMClassifier(kernel="poly", gamma=1e200).fit(X, y)
    with pytest.raises(ValueError, match="square"):
        WaveletKELMClassifier(kernel="precomputed").fit(X, y)


def test_the_top_probability_follows_scores_that_differ_in_the_last_digits():
    X, y = make_data(60, 3)
    model = WaveletKELMClassifier(C=1e-30, fit_intercept=False, probability=True)
    predicted = model.fit(X, y).predict(X)
    assert len(set(predicted)) == 3
    assert_array_equal(model.predict_proba(X).argmax(axis=1), predicted)
    assert_array_equal(model.predict_log_proba(X).argmax(axis=1), predicted)


@pytest.mark.parametrize(("n_rows", "n_classes"), [(600, 2), (1600, 10)])
def test_the_row_that_changes_the_solver_changes_few_predictions(n_rows, n_classes):
    X, y = make_data(n_rows + 1000, n_classes, class_sep=2)
    below, above = (
        WaveletKELMClassifier().fit(X[:n], y[:n]) for n in (n_rows, n_rows + 1)
    )
    assert (below.solver_, above.solver_) == ("exact", "active_set")
    X, y = X[n_rows + 1 :], y[n_rows + 1 :]
    assert above.score(X, below.predict(X)) > 0.97
    assert above.score(X, y) > below.score(X, y) - 0.01


def test_a_callable_that_swaps_its_arguments_is_refused():
    X, y = make_data(30, 2)
    model = WaveletKELMClassifier(kernel=lambda X, Y: Y @ X.T).fit(X[:10], y[:10])
    with pytest.raises(ValueError, match=r"must return shape \(30, 10\)"):
        model.predict(X)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("C", [1, 1e6])
def test_predict_follows_the_scores_right_at_the_boundary(n_classes, C):
    X, y = make_data(600, n_classes)
    model = WaveletKELMClassifier(C).fit(X[:200], y[:200])

    def winners(X):
        scores = model.decision_function(X)
        return scores > 0 if n_classes == 2 else scores.argmax(axis=1)

    near, far = X, X[::-1]
    for _ in range(30):  # Bisect until float32 cannot tell the two sides apart.
        middle = (near + far) / 2
        is_same = (winners(middle) == winners(near))[:, None]
        near, far = np.where(is_same, middle, near), np.where(is_same, far, middle)
    for rows in X, near, far:
        assert_array_equal(model.predict(rows), winners(rows))


@pytest.mark.parametrize(
    ("activation", "function"),
    [("sigmoid", expit), ("tanh", np.tanh), ("relu", lambda z: z.clip(0))],
)
def test_elm_is_ridge_regression_on_its_hidden_layer(activation, function):
    X, y = make_data(61, 3)
    model = ELMClassifier(13, activation=activation, random_state=0).fit(X, y)
    far = np.vstack([X, 1e4 * X[:2]])
    hidden = function(far @ model.hidden_weights_ + model.hidden_biases_)
    expected = RidgeClassifier().fit(hidden[:61], y).decision_function(hidden)
    assert_allclose(model.decision_function(far), expected, atol=1e-7)
