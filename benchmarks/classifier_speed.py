"""Fit plus predict, beside SVC and its replacement in scikit-learn-intelex.

    python -m benchmarks.classifier_speed [table]

Both peers run on one thread; ours on one, and then on two.
"""

import functools
import time

import numpy as np
from scipy import sparse
from sklearn.datasets import make_moons
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from sklearn_faultdiag import WaveletKELMClassifier

from . import classifiers, harness, keel


def intelex(**settings):
    # Imported late: it would load its libraries into the other models' first fits.
    from sklearnex.svm import SVC

    return SVC(**settings, n_jobs=1)


MODELS = {"Ours": WaveletKELMClassifier, "SVC": SVC, "intelex": intelex}


def text(n_rows, n_classes, n_words=30_000, length=100):
    """Give tf-idf of simulated documents, whose words follow Zipf's law."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows)
    rates = rng.lognormal(0, 0.6, (n_classes, n_words)) / np.arange(10, n_words + 10)
    totals = rates.cumsum(axis=1)
    words = [totals[c].searchsorted(totals[c, -1] * rng.random(length)) for c in y]
    entries = np.arange(n_rows).repeat(length), np.concatenate(words)
    counts = sparse.csr_matrix((np.ones(n_rows * length), entries), (n_rows, n_words))
    return TfidfTransformer().fit_transform(counts), y


def split(name, n_rows):
    kind, _, detail = name.partition(", ")
    if kind == "Text":
        X, y = text(2 * n_rows, int(detail.split()[0]))
    elif kind == "Moons":
        X, y = make_moons(2 * n_rows, noise=float(detail.split()[1]), random_state=0)
    elif kind == "KEEL":
        X, y = keel.load(detail, max_rows=2 * n_rows)
        X = scale(X)
    else:
        return classifiers.split(name, n_rows)
    return X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:]


# The data, C, and numbers of rows.
CASES = (
    ("10 classes", 10, (100, 360, 2000, 6000, 15_000)),
    ("Vibration", 10, (100, 360, 1000, 1500, 2000, 6000, 12_000)),
    ("2 classes", 10, (360, 2000, 6000)),
    ("2 noisy classes", 10, (2000, 6000)),
    ("50 classes", 10, (5000,)),
    ("2 distant blobs", 10, (500, 1000, 2000, 6000)),
    ("5 distant blobs", 10, (1400, 3000)),
    ("Text, 2 classes", 1, (2000,)),
    ("Text, 4 classes", 1, (2000,)),
    ("Moons, noise 0.1", 1e5, (2000,)),
    ("Moons, noise 0.12", 1e5, (2000, 6000)),
    ("Moons, noise 0.15", 1e5, (2000,)),
    ("KEEL, letter", 1, (3000,)),
    ("KEEL, penbased", 1, (2000,)),
    ("KEEL, splice", 1, (2000,)),
)


def warm_up():
    for name, n_rows in ("10 classes", 100), ("10 classes", 2100), ("2 classes", 700):
        X, y, X_test, _ = split(name, n_rows)
        for Model in WaveletKELMClassifier, intelex:
            Model().fit(X, y).predict(X_test)
    X, y = text(700, 2)
    WaveletKELMClassifier().fit(X, y).predict(X)


def speed_row(name, C, n_rows):
    data, times, scores = split(name, n_rows), {}, {}
    with threadpool_limits(1):
        for key, Model in MODELS.items():
            times[key], predicted = classifiers.fit_and_predict(Model(C=C), *data)
            scores[key] = np.mean(predicted == data[3])
    with threadpool_limits(2):
        two_threads, _ = classifiers.fit_and_predict(WaveletKELMClassifier(C=C), *data)
    fastest = min(times["SVC"], times["intelex"])
    return {
        "Data": name,
        "Rows": f"{n_rows:,}",
        "C": f"{C:g}",
        **{key: harness.format_time(seconds) for key, seconds in times.items()},
        "Times the faster peer": f"{fastest / times['Ours']:.2f}",
        "Times SVC": f"{times['SVC'] / times['Ours']:.1f}",
        "Times SVC, our two threads": f"{times['SVC'] / two_threads:.1f}",
        "Accuracy (%), ours and SVC": f"{100 * scores['Ours']:.1f}, "
        f"{100 * scores['SVC']:.1f}",
    }


def classifier_speed():
    warm_up()
    for name, C, sizes in CASES:
        for n_rows in sizes:
            yield speed_row(name, C, n_rows)


def classifier_one_row():
    for name in "10 classes", "Vibration":
        for n_rows in 360, 2000:
            X, y, X_test, _ = split(name, n_rows)
            ours, theirs = (
                functools.partial(Model(C=10).fit(X, y).predict, X_test[:1])
                for Model in (WaveletKELMClassifier, SVC)
            )
            work = f"{name}, {n_rows:,} rows"
            yield harness.compare(work, ours, "SVC", theirs, target=1, budget=0.05)


def time_first_fit(key, data):
    """Time one fit and prediction, after the imports."""
    model = MODELS[key]()
    with threadpool_limits(1):
        start = time.perf_counter()
        model.fit(*data[:2]).predict(data[2])
        return time.perf_counter() - start


def classifier_first_fit():
    warm_up()  # Compiling is paid once for an installation; loading, by each process.
    cases = ("KEEL, magic", 15_000), ("10 classes", 6000), ("Vibration", 2000)
    for name, n_rows in cases:
        data = split(name, n_rows)
        times = {k: harness.in_fresh_process(time_first_fit, k, data) for k in MODELS}
        ratio = min(times["SVC"], times["intelex"]) / times["Ours"]
        yield {
            "Data": name,
            "Rows": f"{n_rows:,}",
            **{key: harness.format_time(seconds) for key, seconds in times.items()},
            "Times the faster peer": f"{ratio:.2f}",
        }


if __name__ == "__main__":
    harness.publish(classifier_speed, classifier_one_row, classifier_first_fit)
