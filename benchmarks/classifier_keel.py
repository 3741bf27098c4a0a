"""The classifier beside SVC on KEEL's real tables.

    python -m benchmarks.classifier_keel [table]

The rules were designed on the tables named a to l, and confirmed on the rest.
"""

import functools

import numpy as np
from sklearn.metrics import log_loss
from sklearn.svm import SVC

from sklearn_faultdiag import WaveletKELMClassifier

from . import classifiers, harness, keel

MAX_ROWS = 3000
SETTINGS = (
    {},
    {"C": 100, "gamma": 0.001},
    {"C": 100, "gamma": 0.01},
    {"C": 100, "gamma": 0.1},
    {"C": 1000, "gamma": "auto"},
)


def halves(collection):
    names = keel.names(collection)
    yield "a to l", [name for name in names if name < "m"]
    yield "m to z", [name for name in names if name >= "m"]


@functools.cache
def folds(name, collection):
    return list(keel.folds(*keel.load(name, collection, MAX_ROWS)))


def accuracy(Model, name, settings):
    model, splits = Model(**settings), folds(name, "balanced")
    return 100 * np.mean([model.fit(*s[:2]).score(*s[2:]) for s in splits])


def loss(Model, name, collection, class_weight):
    model = Model(probability=True, class_weight=class_weight, random_state=0)
    return np.mean(
        [
            log_loss(y_new, model.fit(X, y).predict_proba(X_new), labels=model.classes_)
            for X, y, X_new, y_new in folds(name, collection)
        ]
    )


def classifier_keel_accuracy():
    for half, names in halves("balanced"):
        for settings in SETTINGS:
            ours, theirs = (
                np.array([accuracy(Model, name, settings) for name in names])
                for Model in (WaveletKELMClassifier, SVC)
            )
            gaps = ours - theirs
            yield {
                "Tables": f"{len(names)}, {half}",
                "Settings": ", ".join(f"{k}={v}" for k, v in settings.items())
                or "Defaults",
                "Ours (%)": f"{ours.mean():.2f}",
                "SVC (%)": f"{theirs.mean():.2f}",
                "Over a point ahead": np.count_nonzero(gaps > 1),
                "Over a point behind": np.count_nonzero(gaps < -1),
            }


def classifier_keel_log_loss():
    for collection in "balanced", "imbalanced":
        for half, names in halves(collection):
            for weight in None, "balanced":
                ours, theirs = (
                    np.array([loss(Model, name, collection, weight) for name in names])
                    for Model in (WaveletKELMClassifier, SVC)
                )
                yield {
                    "Tables": f"{len(names)} {collection}, {half}",
                    "class_weight": str(weight),
                    "Ours": f"{ours.mean():.3f}",
                    "SVC": f"{theirs.mean():.3f}",
                    "Ratio of means": f"{ours.mean() / theirs.mean():.2f}",
                    "Mean of ratios": f"{np.mean(ours / theirs):.2f}",
                }


def stream_row(name, X, y, X_test, y_test):
    row = {"KEEL table": name, "Rows": f"{len(y):,}"}
    for column, order in (
        ("fit (%)", None),
        ("Shuffled stream (%)", np.arange(len(y))),
        ("Sorted by class (%)", np.argsort(y, kind="stable")),
    ):
        model = WaveletKELMClassifier(C=10)
        if order is None:
            model.fit(X, y)
        else:
            classifiers.learn_in_batches(model, X[order], y[order], 1000)
        row[column] = f"{100 * model.score(X_test, y_test):.1f}"
    return row


def classifier_streams():
    for name in "letter", "magic", "penbased", "phoneme", "satimage":
        yield stream_row(name, *next(keel.folds(*keel.load(name))))


if __name__ == "__main__":
    harness.publish(
        classifier_keel_accuracy, classifier_keel_log_loss, classifier_streams
    )
