"""The peers of make_diagnoser on the accuracy protocols."""

import functools

import numpy as np
from scipy.signal import welch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from sklearn_faultdiag import MultiDomainFeatures
from sklearn_faultdiag.pipelines import make_kpls_kelm, make_meemd_wkelm

N_MEL_BANDS = 40


def standardise(X):
    return (X - X.mean(axis=-1, keepdims=True)) / X.std(axis=-1, keepdims=True)


def make_minirocket(standardised=True):
    from aeon.classification.convolution_based import MiniRocketClassifier

    scaler = FunctionTransformer(standardise if standardised else None)
    return make_pipeline(scaler, MiniRocketClassifier(random_state=0))


def log_mel(X, fs):
    """Give the log power in triangular mel bands, of each channel."""
    frequencies, power = welch(X, fs, nperseg=min(X.shape[-1], 1024))
    mels = np.log1p(frequencies / 700)
    centres, step = np.linspace(0, mels[-1], N_MEL_BANDS + 2, retstep=True)
    filters = np.maximum(1 - np.abs(mels[:, None] - centres[1:-1]) / step, 0)
    return np.log(power @ filters + 1e-30).reshape(len(X), -1)


def mean_accuracy(make_estimator, X, y, splits, scoring="accuracy"):
    scores = cross_val_score(
        make_estimator(), X, y, cv=splits, scoring=scoring, error_score="raise"
    )
    return 100 * scores.mean()


def _paper(make_recipe, X, fs):
    # The first step learns nothing, so it is computed once.
    return [(make_recipe()[0].fit_transform(X), lambda: make_recipe()[1:])]


def _minirocket(X, fs):
    # Standardised windows suit it best on the bearing rigs. Elsewhere both are tried.
    options = [True] if X.ndim == 2 else [True, False]
    return [(X, functools.partial(make_minirocket, option)) for option in options]


def _forest(X, fs):
    forest = functools.partial(RandomForestClassifier, random_state=0)
    return [(MultiDomainFeatures().fit_transform(X), forest)]


def _mel(X, fs):
    lda = functools.partial(LinearDiscriminantAnalysis, "lsqr", "auto")
    return [(log_mel(X, fs), lda)]


# Each gives its candidates, as (inputs, a function that makes the classifier).
PEERS = {
    "Paper 1": functools.partial(_paper, make_meemd_wkelm),
    "Paper 2": functools.partial(_paper, make_kpls_kelm),
    "MiniRocket": _minirocket,
    "45 features, forest": _forest,
    "Log-mel, LDA": _mel,
}


def peer_accuracy(peer, data, splits, scoring="accuracy"):
    """Return a peer's mean score over the splits, in percent."""
    return max(
        mean_accuracy(make, rows, data.y, splits, scoring)
        for rows, make in PEERS[peer](data.X, data.fs)
    )
