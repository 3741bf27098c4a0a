"""Write the kept files of the current format: python -m tests.workflow.keep_models.

A file that exists is never written again.
"""

import json
from pathlib import Path

import numpy as np
from sklearn.decomposition import PCA
from sklearn.feature_selection import SelectKBest, VarianceThreshold
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import MinMaxScaler, Normalizer, RobustScaler, StandardScaler
from sklearn.utils import Bunch

import sklearn_faultdiag as fd
from sklearn_faultdiag import pipelines
from sklearn_faultdiag._storage.archive import FORMAT_VERSION
from sklearn_faultdiag.datasets import make_bearing
from sklearn_faultdiag.workflow import Model

KEPT = Path(__file__).with_name("kept_models")


def on_features(*steps):
    return make_pipeline(fd.MultiDomainFeatures(), StandardScaler(), *steps)


def on_modes(decomposer, *steps):
    return make_pipeline(decomposer, fd.ARSpectrumEnergy(8, 4), *steps)


def recipes():
    """Between them, these hold every estimator and solver that a file can."""
    kelm = fd.WaveletKELMClassifier
    envelope = fd.EnvelopeFeatures(12_000, 295, {"inner": 5.4152, "outer": 3.5848})
    return {
        # Fewer experts and less noise keep the files small.
        "diagnoser": pipelines.make_diagnoser().set_params(estimator__noise_levels=()),
        "kpls_kelm": pipelines.make_kpls_kelm(),
        "meemd_wkelm": pipelines.make_meemd_wkelm().set_params(
            features__transformer__meemd__n_pairs=2
        ),
        "probability": on_features(PCA(8), kelm(probability=True, random_state=0)),
        "active_set": on_features(kelm(solver="active_set", class_weight="balanced")),
        "nystroem": on_features(
            fd.KPLSReducer(4), kelm(solver="nystroem", n_centers=12, random_state=0)
        ),
        "one_hot": on_features(Normalizer(), kelm(kernel="linear", multi_class="ovr")),
        "search": on_features(fd.WaveletKELMClassifierCV(3, 2, probability=True)),
        "elm": on_modes(
            fd.EMDTransformer(2), MinMaxScaler(), fd.ELMClassifier(20, random_state=0)
        ),
        "ensembles": make_pipeline(
            make_union(
                on_modes(fd.EEMDTransformer(2, 2, random_state=0)),
                on_modes(fd.CEEMDANTransformer(2, 2, random_state=0)),
            ),
            kelm(kernel="poly"),
        ),
        "envelope": make_pipeline(envelope, RobustScaler(), kelm()),
        "vmd": make_pipeline(
            fd.VMDTransformer(2), fd.EntropyFeatures(), StandardScaler(), kelm()
        ),
        "selectors": on_features(VarianceThreshold(), SelectKBest(k=12), kelm()),
        "healthy_only": pipelines.make_diagnoser(),
        "blend": fd.BlendedClassifier(
            fd.SpectralProfile(["impulsiveness"]),
            kelm(),
            [
                (fd.ARSpectrumEnergy(), None),
                (fd.MultiChannelFeatures(), fd.KPLSReducer(4)),
            ],
            n_copies=160,
            random_state=0,
        ),
        "augmented": fd.AugmentedClassifier(
            fd.SpectralProfile(["summary"]), kelm(), n_copies=160, random_state=0
        ),
    }


def training_set(recipe):
    if recipe == "healthy_only":
        made = make_bearing(6, n_windows=4, window=1024)
        for name in "data", "groups", "target":
            made[name] = made[name][made.target == "healthy"]
    else:
        made = make_bearing(2, n_windows=4, window=1024)
    made.data = made.data[:, None]
    return Bunch(**made, channel_names=["housing"], channels=None, full_scale=None)


def trials(states):
    """Give recordings on both sides of each limit, from one of each trained state."""
    found = {name: x.astype(np.float64) for name, x in states.items()}
    healthy, time = found["healthy"], np.arange(1024)
    for gain in 0.1, 2, 10:
        found[f"healthy times {gain}"] = gain * healthy
    for size in 0.3, 1, 3, 10:
        tone = size * healthy.std() * np.sin(0.7 * time)
        found[f"healthy with a tone of {size}"] = healthy + tone
    for size in 3, 6, 12:
        impacts = size * healthy.std() * (time % 200 == 50)
        found[f"healthy with impacts of {size}"] = healthy + impacts
    found["healthy, differenced"] = np.diff(healthy, prepend=healthy[..., :1])
    return found


def findings(model, recordings):
    """Give the verdict, reason and novelty of each recording."""
    verdicts = {name: model.diagnoser.diagnose(x)[0] for name, x in recordings.items()}
    return {
        name: [found.verdict, found.reason, round(found.novelty, 5)]
        for name, found in verdicts.items()
    }


def keep(prefix):
    if not (path := KEPT / "recordings.npz").exists():
        made = make_bearing(1, n_windows=4, window=1024, random_state=1)
        np.savez(
            path,
            **{
                state: made.data[made.target == state, None].astype(np.float16)
                for state in np.unique(made.target)
            },
        )
    with np.load(path) as states:
        recordings = trials(states)
    for recipe, estimator in recipes().items():
        if not (path := KEPT / f"{prefix}_{recipe}.model").exists():
            Model.train(training_set(recipe), estimator).save(path)
        if (pinned := path.with_suffix(".json")).exists():
            continue
        model, X = Model.load(path), np.vstack(list(recordings.values()))[::8]
        lines = {"verdicts": findings(model, recordings)}
        for method in "decision_function", "predict_proba":
            if hasattr(model.diagnoser, method):
                lines[method] = getattr(model.diagnoser, method)(X).round(6).tolist()
        pinned.write_text(json.dumps(lines) + "\n")


if __name__ == "__main__":
    keep(f"format{FORMAT_VERSION}")
