"""The two papers' comparisons on the CWRU bearings, beside the published figures.

*paper* tests on the recordings it trains on, where most methods tie, so the tables
also give *load*. Needs the packages mrmr-selection and skfeature-chappers.
"""

import functools
import time
import warnings

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA, KernelPCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.manifold import LocallyLinearEmbedding
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, label_binarize
from sklearn.svm import SVC

import sklearn_faultdiag as faultdiag
from sklearn_faultdiag import (
    ARSpectrumEnergy,
    EEMDTransformer,
    EMDTransformer,
    EntropyFeatures,
    KPLSReducer,
    MEEMDTransformer,
    MultiDomainFeatures,
    VMDTransformer,
    WaveletKELMClassifier,
)

from . import harness, protocols

COMPARED = ("paper", "load")
DIMENSIONS = (2, 4, 8, 16, 24)
DEFAULT_BANDS = ARSpectrumEnergy().n_bands
BANDS = {1: "1 band", DEFAULT_BANDS: f"{DEFAULT_BANDS} bands"}
DECOMPOSERS = {
    "MEEMD": MEEMDTransformer(random_state=0),
    "MEEMD, abnormal modes dropped": MEEMDTransformer(
        keep_abnormal=False, random_state=0
    ),
    "EEMD": EEMDTransformer(n_trials=2 * MEEMDTransformer().n_pairs, random_state=0),
    "EMD": EMDTransformer(),
    "VMD": VMDTransformer(),
}
ENTROPIES = EntropyFeatures().kinds
ENTROPY_STEPS = {
    "MEEMD's 4 modes": [DECOMPOSERS["MEEMD"], EntropyFeatures()],
    "VMD's 4 modes": [DECOMPOSERS["VMD"], EntropyFeatures()],
    "The window, 10 refined scales": [EntropyFeatures(n_scales=10, refined=True)],
}


def percent(make_model, protocol, features):
    return f"{protocols.score(make_model, protocol, features=features).accuracy:.1f}"


def scaled_kelm():
    return make_pipeline(StandardScaler(), WaveletKELMClassifier())


def kpls_kelm():
    return make_pipeline(KPLSReducer(), WaveletKELMClassifier())


@functools.cache
def multi_domain(protocol, domains=("time", "frequency", "wavelet")):
    return MultiDomainFeatures(domains=domains).fit_transform(
        protocols.load(protocol).X
    )


@functools.cache
def mode_energies(protocol, method):
    """Return AR energies by number of bands, and the seconds to decompose a window."""
    X, decomposer = protocols.load(protocol).X, DECOMPOSERS[method]
    decomposer.fit_transform(X[:1])  # Compiles.
    start = time.perf_counter()
    modes = decomposer.transform(X)
    seconds = (time.perf_counter() - start) / len(X)
    energies = {n: ARSpectrumEnergy(n_bands=n).fit_transform(modes) for n in BANDS}
    return energies, seconds


def meemd_bands(protocol):
    return mode_energies(protocol, "MEEMD")[0][DEFAULT_BANDS]


def vmd_bands(protocol):
    return mode_energies(protocol, "VMD")[0][DEFAULT_BANDS]


def vmd_dispersion(protocol):
    steps = make_pipeline(DECOMPOSERS["VMD"], EntropyFeatures("dispersion"))
    return steps.fit_transform(protocols.load(protocol).X)


def refined_dispersion(protocol):
    step = EntropyFeatures("dispersion", 10, refined=True)
    return step.fit_transform(protocols.load(protocol).X)


def papers_pipelines():
    recipes = [
        ((MEEMDTransformer, ARSpectrumEnergy), "100, on a pump", 99),
        ((MultiDomainFeatures, KPLSReducer), "97.33", 97.4),
    ]
    for steps, published, target in recipes:

        def make_model(steps=steps):
            return make_pipeline(*(step() for step in steps), WaveletKELMClassifier())

        data = protocols.load("paper")
        make_model().fit(data.X[::10], data.y[::10]).predict(data.X[:1])  # Compiles.
        result = protocols.score(make_model, "paper")
        yield {
            "Pipeline": ", ".join(type(step).__name__ for step in make_model()),
            "Accuracy (%)": f"{result.accuracy:.2f}",
            "Worst split": f"{result.accuracies.min():.2f}",
            "Published": published,
            "Target": f"{target}, {'met' if result.accuracy >= target else 'missed'}",
            "Fit and predict": harness.format_time(
                result.fit_time + result.predict_time
            ),
        }


def papers_conditions():
    for name, features, make_model in [
        ("MEEMD, AR bands, wavelet KELM", meemd_bands, WaveletKELMClassifier),
        ("45 features, KPLS, wavelet KELM", multi_domain, kpls_kelm),
        ("VMD, AR bands, wavelet KELM", vmd_bands, WaveletKELMClassifier),
        ("VMD, dispersion entropy, wavelet KELM", vmd_dispersion, scaled_kelm),
        (
            "Dispersion entropy, 10 scales, wavelet KELM",
            refined_dispersion,
            scaled_kelm,
        ),
    ]:
        yield {"Pipeline": name} | {
            protocol: percent(make_model, protocol, features(protocol))
            for protocol in protocols.PROTOCOLS[1:]
        }


def papers_domains():
    every = ("time", "frequency", "wavelet")
    for name, domains, make_model, published in [
        ("Time (16)", ("time",), scaled_kelm, "30.00"),
        ("Frequency (13)", ("frequency",), scaled_kelm, "86.67"),
        ("Wavelet packet (16)", ("wavelet",), scaled_kelm, "91.00"),
        ("All 45", every, scaled_kelm, "91.67"),
        ("All 45, through KPLS", every, kpls_kelm, "97.33"),
    ]:
        yield {"Features": name, "Published": published} | {
            protocol: percent(make_model, protocol, multi_domain(protocol, domains))
            for protocol in COMPARED
        }


class Reducer(TransformerMixin, BaseEstimator):
    """Adapt ``learn(X, y, n)``, which returns a function of X, to a pipeline."""

    def __init__(self, learn, n_components):
        self.learn, self.n_components = learn, n_components

    def fit(self, X, y):
        self.transform_ = self.learn(X, y, self.n_components)
        return self

    def transform(self, X):
        return self.transform_(X)


def learn_pls(X, y, n):
    targets = label_binarize(y, classes=np.unique(y))
    return PLSRegression(n, max_iter=5000).fit(X, targets).transform


def learn_mrmr(X, y, n):
    import pandas as pd

    with warnings.catch_warnings():  # Importing it switches every warning off.
        from mrmr import mrmr_classif

    columns = mrmr_classif(
        pd.DataFrame(X), pd.Series(y), n, n_jobs=1, show_progress=False
    )
    return lambda X: X[:, columns]


def learn_laplacian_score(X, y, n):
    from skfeature.function.similarity_based.lap_score import lap_score
    from skfeature.utility.construct_W import construct_W

    graph = construct_W(X.copy())  # It normalises its argument in place.
    columns = lap_score(X, mode="index", W=graph)[:n]
    return lambda X: X[:, columns]


def papers_reducers():
    # The first columns of each are its reduction to fewer dimensions: fit it once.
    most = max(DIMENSIONS)
    reducers = {
        "KPLS": KPLSReducer(most),
        "Linear PLS": Reducer(learn_pls, most),
        "PCA": PCA(most),
        "Kernel PCA": KernelPCA(most, kernel="rbf", eigen_solver="dense"),
        "LLE": LocallyLinearEmbedding(
            n_neighbors=30, n_components=most, eigen_solver="dense"
        ),
        "mRMR": Reducer(learn_mrmr, most),
        "Laplacian score": Reducer(learn_laplacian_score, most),
    }
    for protocol in COMPARED:
        X, y = multi_domain(protocol), protocols.load(protocol).y
        for name, reducer in reducers.items():
            scores = []
            for train, test in protocols.splits(protocol):
                fitted = make_pipeline(StandardScaler(), reducer).fit(
                    X[train], y[train]
                )
                reduced = fitted.transform(X)
                scores.append(
                    [
                        WaveletKELMClassifier()
                        .fit(reduced[train, :n], y[train])
                        .score(reduced[test, :n], y[test])
                        for n in DIMENSIONS
                    ]
                )
            means = zip(DIMENSIONS, 100 * np.mean(scores, axis=0), strict=True)
            yield {"Protocol": protocol, "Reducer": name} | {
                f"{n} dimensions": f"{mean:.1f}" for n, mean in means
            }


def papers_classifiers():
    classifiers = {
        "Wavelet KELM": WaveletKELMClassifier(),
        "Gaussian KELM": WaveletKELMClassifier(kernel="rbf"),
        "ELM": faultdiag.ELMClassifier(random_state=0),
        "SVC": SVC(),
        "Back-propagation network": MLPClassifier(random_state=0),
    }
    feature_sets = {
        "MEEMD and AR": meemd_bands,
        "45 features": multi_domain,
    }
    published = {
        ("MEEMD and AR", "Wavelet KELM"): "100, on a pump",
        ("45 features", "Gaussian KELM"): "91.67; fit in 5.1 ms",
    }
    for feature_name, features in feature_sets.items():
        for name, classifier in classifiers.items():
            make_model = functools.partial(make_pipeline, StandardScaler(), classifier)
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                load, paper = (
                    protocols.score(make_model, protocol, features=features(protocol))
                    for protocol in ("load", "paper")  # The first also warms it up.
                )
            yield {
                "Features": feature_name,
                "Classifier": name,
                "Published": published.get((feature_name, name), ""),
                "paper": f"{paper.accuracy:.1f}",
                "load": f"{load.accuracy:.1f}",
                "Fit": harness.format_time(paper.fit_time),
                "Predict": harness.format_time(paper.predict_time),
            }


def papers_decompositions():
    for method in (*DECOMPOSERS, "None"):
        row = {"Decomposition": method}
        for protocol in COMPARED:
            for n_bands, bands in BANDS.items():
                if method in DECOMPOSERS:
                    features = mode_energies(protocol, method)[0][n_bands]
                else:
                    X = protocols.load(protocol).X
                    features = ARSpectrumEnergy(n_bands=n_bands).fit_transform(X)
                accuracy = percent(WaveletKELMClassifier, protocol, features)
                row[f"{protocol}, {bands}"] = accuracy
        seconds = mode_energies("paper", method)[1] if method in DECOMPOSERS else None
        yield row | {"Time a window": harness.format_time(seconds) if seconds else ""}


def papers_entropies():
    for source, steps in ENTROPY_STEPS.items():
        pipeline = make_pipeline(*steps)
        tables = {p: pipeline.fit_transform(protocols.load(p).X) for p in COMPARED}
        names = pipeline.get_feature_names_out()
        for kind in (*ENTROPIES, "all four"):
            columns = [kind in name or kind == "all four" for name in names]
            yield {"Taken of": source, "Entropy": kind.capitalize()} | {
                protocol: percent(scaled_kelm, protocol, table[:, columns])
                for protocol, table in tables.items()
            }


if __name__ == "__main__":
    harness.publish(
        papers_pipelines,
        papers_conditions,
        papers_domains,
        papers_reducers,
        papers_classifiers,
        papers_decompositions,
        papers_entropies,
    )
