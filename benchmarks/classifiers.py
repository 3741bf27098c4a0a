"""The kernel models beside SVC and their other nearest peers.

    python -m benchmarks.classifiers [table]

Each side runs with its default threads. Real features need the recordings. See also
classifier_speed, classifier_keel and classifier_svc_tests.
"""

import functools
import time

import numpy as np
from sklearn import datasets
from sklearn.decomposition import KernelPCA
from sklearn.kernel_approximation import Nystroem, RBFSampler
from sklearn.linear_model import RidgeClassifier, SGDClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from sklearn_faultdiag import (
    ELMClassifier,
    KPLSReducer,
    MultiDomainFeatures,
    WaveletKELMClassifier,
    WaveletKELMClassifierCV,
    WaveletKELMRegressor,
)
from sklearn_faultdiag.datasets import fetch_cwru
from sklearn_faultdiag.kernels import wavelet_kernel

from . import harness


@functools.cache
def vibration_features():
    """Give 45 features of overlapping windows of nine CWRU faults, shuffled."""
    cwru = fetch_cwru(
        load=[0, 1, 2, 3],
        healthy=False,
        window=1024,
        step=256,
        download_if_missing=False,
    )
    order = np.random.default_rng(0).permutation(len(cwru.target))
    labels = np.unique(cwru.target, return_inverse=True)[1]
    return MultiDomainFeatures().fit_transform(cwru.data)[order], labels[order]


def synthetic(n_rows, n_classes=10, **options):
    options = {"n_informative": 15, "class_sep": 2, "random_state": 0} | options
    return datasets.make_classification(n_rows, 45, n_classes=n_classes, **options)


DATA = {
    "10 classes": synthetic,
    "Vibration": lambda n: [part[:n] for part in vibration_features()],
    "2 classes": lambda n: synthetic(n, 2),
    "2 noisy classes": lambda n: synthetic(n, 2, class_sep=0.8, flip_y=0.1),
    "2 distant blobs": lambda n: datasets.make_blobs(n, 20, centers=2, random_state=0),
    "5 distant blobs": lambda n: datasets.make_blobs(n, 20, centers=5, random_state=0),
    "50 classes": lambda n: synthetic(n, 50),
}


def split(name, n_rows):
    """Give standardised training rows, and as many test rows (5,000 beyond 6,000)."""
    X, y = DATA[name](n_rows + (n_rows if n_rows <= 6000 else 5000))
    X = StandardScaler(copy=False).fit_transform(X.astype(float, copy=len(X) < 10**5))
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


def warm_up():
    for n_rows in 360, 2100:
        X, y, _, _ = split("10 classes", n_rows)
        WaveletKELMClassifier().fit(X, y).predict(X)


def fit_and_predict(model, X, y, X_test, y_test):
    """Give the best time of both steps together, and the predictions."""
    results = []
    seconds = harness.best_time(
        lambda: results.append(model.fit(X, y).predict(X_test)), 0.3
    )
    return seconds, results[0]


def accuracies(y_test, *predictions):
    return "Accuracy " + " against ".join(
        f"{np.mean(p == y_test):.1%}" for p in predictions
    )


def classifier_search():
    """Ten values of C by five of gamma, and then a prediction."""
    warm_up()
    for name, n_rows in ("10 classes", 360), ("10 classes", 2000), ("Vibration", 2000):
        data = split(name, n_rows)
        grid = {"C": np.logspace(-1, 3, 10), "gamma": np.geomspace(1 / 16, 4, 5) / 45}
        theirs, expected = fit_and_predict(GridSearchCV(SVC(), grid), *data)
        for scheme, cv in ("5 folds", 5), ("leave one out", None):
            search = WaveletKELMClassifierCV(grid["C"], grid["gamma"], cv=cv)
            ours, predicted = fit_and_predict(search, *data)
            note = accuracies(data[3], predicted, expected)
            if cv and n_rows < 1000:
                refits = GridSearchCV(WaveletKELMClassifier(), grid).fit(*data[:2])
                gap = (
                    search.cv_results_["mean_test_score"]
                    - refits.cv_results_["mean_test_score"]
                )
                note += f"; scores within {np.abs(gap).max():.0e} of refits"
            yield harness.speed_row(
                f"{name}, {n_rows:,} rows, {scheme}",
                ours,
                "GridSearchCV(SVC()), 5 folds",
                theirs,
                target=10 if (name, n_rows) == ("10 classes", 2000) else None,
                note=note,
            )


def learn_in_batches(model, X, y, size=2000):
    classes = np.unique(y)
    for start in range(0, len(y), size):
        model.partial_fit(
            X[start : start + size], y[start : start + size], classes=classes
        )
    return model


LARGE_FITS = {
    "WaveletKELMClassifier(C=10)": lambda X, y: WaveletKELMClassifier(C=10).fit(X, y),
    "By partial_fit, with n_centers=2000": lambda X, y: learn_in_batches(
        WaveletKELMClassifier(C=10, n_centers=2000), X, y, 10_000
    ),
    "WaveletKELMRegressor()": lambda X, y: WaveletKELMRegressor().fit(X, y),
    "KPLSReducer()": lambda X, y: KPLSReducer().fit(X, y),
    "ELMClassifier()": lambda X, y: ELMClassifier().fit(X, y),
}


def measure_large_fit(name, n_rows):
    warm_up()
    X, y, X_test, y_test = split("10 classes", n_rows)
    start = time.perf_counter()
    model = LARGE_FITS[name](X, y)
    seconds = time.perf_counter() - start
    return {
        "Model": name,
        "Rows": f"{n_rows:,}",
        "Fit": harness.format_time(seconds),
        "Per row": harness.format_time(seconds / n_rows),
        "Peak memory of the process (MB)": round(harness.peak_megabytes()),
        "Accuracy (%)": f"{100 * model.score(X_test, y_test):.1f}"
        if hasattr(model, "classes_")
        else "",
    }


def classifier_scale():
    """Time and memory on ten classes and 45 features, each in a process of its own."""
    for index, name in enumerate(LARGE_FITS):
        for n_rows in (100_000, 300_000) if index == 0 else (100_000,):
            yield harness.in_fresh_process(measure_large_fit, name, n_rows)


def loop_over_features(X, a):
    gram = np.ones((len(X), len(X)))
    for column in X.T:
        d = column[:, None] - column
        gram *= np.cos(1.75 * d / a) * np.exp(-(d**2) / (2 * a**2))
    return gram


def kernel_model_speed():
    warm_up()
    X = split("10 classes", 2000)[0]
    results = []
    row = harness.compare(
        "wavelet_kernel, 2,000 x 45",
        lambda: wavelet_kernel(X, a=9.0),
        "NumPy loop over features",
        lambda: results.append(loop_over_features(X, 9.0)),
        target=50,
    )
    gap = np.abs(wavelet_kernel(X, a=9.0) - results[0]).max()
    yield row | {"Note": f"Equal within {gap:.0e}"}

    for n_rows in 360, 4000, 15_000:
        data = X, y, X_test, y_test = split("10 classes", n_rows)
        size = f"{n_rows:,} rows"
        if n_rows <= 4000:
            reducers = KPLSReducer(32), KernelPCA(32, kernel="rbf")
            times = [
                harness.best_time(
                    lambda r=r, d=data: r.fit(*d[:2]).transform(d[2]), 0.2
                )
                for r in reducers
            ]
            predictions = (
                WaveletKELMClassifier()
                .fit(r.transform(X), y)
                .predict(r.transform(X_test))
                for r in reducers
            )
            yield harness.speed_row(
                f"KPLSReducer, {size}",
                times[0],
                "KernelPCA",
                times[1],
                note=accuracies(y_test, *predictions),
            )

        severity, truth = (
            np.sin(rows[:, 0]) + rows[:, 1] * rows[:, 2] for rows in (X, X_test)
        )
        runs = [
            fit_and_predict(m, X, severity, X_test, truth)
            for m in (WaveletKELMRegressor(), SVR())
        ]
        errors = " against ".join(
            f"{np.sqrt(np.mean((run[1] - truth) ** 2)):.2f}" for run in runs
        )
        yield harness.speed_row(
            f"WaveletKELMRegressor, {size}",
            runs[0][0],
            "SVR",
            runs[1][0],
            note=f"RMS error {errors}",
        )

        peer = make_pipeline(
            RBFSampler(gamma="scale", n_components=500, random_state=0),
            RidgeClassifier(),
        )
        (ours, predicted), (theirs, expected) = (
            fit_and_predict(m, *data) for m in (ELMClassifier(), peer)
        )
        yield harness.speed_row(
            f"ELMClassifier, {size}",
            ours,
            "RBFSampler, RidgeClassifier",
            theirs,
            note=accuracies(y_test, predicted, expected),
        )

    yield stream_row(*data)


def stream_row(X, y, X_test, y_test):
    start = time.perf_counter()
    predicted = learn_in_batches(WaveletKELMClassifier(C=10), X, y).predict(X_test)
    middle = time.perf_counter()
    features = Nystroem(n_components=2000, random_state=0).fit(X[:2000])
    online = learn_in_batches(
        SGDClassifier(alpha=1e-5, random_state=0), features.transform(X), y
    )
    expected = online.predict(features.transform(X_test))
    return harness.speed_row(
        f"partial_fit, {len(y):,} rows in batches of 2,000",
        middle - start,
        "Nystroem, SGDClassifier",
        time.perf_counter() - middle,
        note=accuracies(y_test, predicted, expected),
    )


if __name__ == "__main__":
    harness.publish(
        classifier_search,
        classifier_scale,
        kernel_model_speed,
    )
