"""Fit plus predict, beside SVC and its replacement in scikit-learn-intelex.

    python -m benchmarks.classifier_speed [table]

Both peers run on one thread; ours on one, and then on two. On one thread the target is
twice the speed of the faster peer from 2,000 rows, and the same speed below that.

As many rows are predicted as were fitted, or 5,000 beyond 6,000; splice has 1,190 left.
"Vibration" is the 45 features of overlapping CWRU windows, split at random, so it
measures time and not diagnosis. "Text" is tf-idf of simulated documents of 100 words.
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


# The data, the classifiers' parameters, and numbers of rows.
MAIN_CASES = (
    ("10 classes", {"C": 10}, (360, 2000, 15_000)),
    ("Vibration", {"C": 10}, (360, 1500, 6000)),
    ("2 noisy classes", {"C": 10}, (6000,)),
    ("5 distant blobs", {"C": 10}, (1400,)),
    ("Text, 2 classes", {}, (2000,)),
    ("KEEL, splice", {}, (2000,)),
)
FURTHER_CASES = (
    ("10 classes", {"C": 10}, (100,)),
    ("10 classes", {"kernel": "linear"}, (360,)),
    ("Vibration", {"C": 10}, (2000, 12_000)),
    ("2 classes", {"C": 10}, (360, 2000)),
    ("50 classes", {"C": 10}, (5000,)),
    ("2 distant blobs", {"C": 10}, (500, 2000)),
    ("Moons, noise 0.1", {"C": 1e5}, (2000,)),
    ("Moons, noise 0.15", {"C": 1e5}, (2000,)),
    ("KEEL, letter", {}, (3000,)),
)


def warm_up():
    for name, n_rows in ("10 classes", 360), ("10 classes", 2100), ("2 classes", 700):
        X, y, X_test, _ = split(name, n_rows)
        for Model in WaveletKELMClassifier, intelex:
            Model().fit(X, y).predict(X_test)
    WaveletKELMClassifier(kernel="linear").fit(X[:99], y[:99])
    X, y = text(700, 2)
    WaveletKELMClassifier().fit(X, y).predict(X)


def time_call(key, settings, data, n_threads):
    """Give the best time of repeated calls, and the accuracy."""
    with threadpool_limits(n_threads):
        seconds, predicted = classifiers.fit_and_predict(MODELS[key](**settings), *data)
    return seconds, np.mean(predicted == data[3])


def time_first_call(key, settings, data, n_threads):
    """Give the time of one call after the imports, and the accuracy."""
    model = MODELS[key](**settings)
    with threadpool_limits(n_threads):
        start = time.perf_counter()
        predicted = model.fit(*data[:2]).predict(data[2])
        return time.perf_counter() - start, np.mean(predicted == data[3])


def speed_row(name, settings, n_rows, measure=time_call, remark=""):
    data = split(name, n_rows)
    (ours, our_score), (two_threads, _), (svc, svc_score), (other, _) = (
        measure(key, settings, data, n_threads)
        for key, n_threads in (("Ours", 1), ("Ours", 2), ("SVC", 1), ("intelex", 1))
    )
    parameters = "".join(f", {key}={value}" for key, value in settings.items())
    return {
        "Data": name + parameters + remark,
        "Rows": f"{n_rows:,}",
        "SVC's time": harness.format_time(svc),
        "Times as fast as SVC, one thread": f"{svc / ours:.2f}",
        "With our two threads": f"{svc / two_threads:.2f}",
        "Times as fast as intelex, one thread": f"{other / ours:.2f}",
        "Accuracy (%), ours and SVC": f"{100 * our_score:.1f}, {100 * svc_score:.1f}",
    }


def speed_rows(cases):
    warm_up()
    for name, settings, sizes in cases:
        for n_rows in sizes:
            yield speed_row(name, settings, n_rows)


def classifier_speed():
    """The cases that show where the classifier wins and where it loses.

    The last two rows are the first call of a process, which loads the compiled code.
    Compiling it is paid once for an installation, and is not counted.
    """
    yield from speed_rows(MAIN_CASES)
    measure = functools.partial(harness.in_fresh_process, time_first_call)
    for name, n_rows in ("Vibration", 2000), ("KEEL, magic", 15_000):
        yield speed_row(name, {}, n_rows, measure, ", first fit of a process")


def classifier_speed_further():
    """Further cases, each of which takes its own route through the solvers."""
    yield from speed_rows(FURTHER_CASES)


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


if __name__ == "__main__":
    harness.publish(classifier_speed, classifier_speed_further, classifier_one_row)
