"""The methods of the two papers, as plain pipelines."""

from typing import Any

from sklearn.pipeline import Pipeline

from .._decomposition.emd import MEEMDTransformer
from .._features.ar_spectrum import ARSpectrumEnergy
from .._features.multi_domain import MultiDomainFeatures
from .._features.per_window import PerWindow
from .._kernel_models import KPLSReducer, WaveletKELMClassifier


def make_meemd_wkelm(
    *, random_state: Any = 0, n_jobs: int | None = None, memory: Any = None
) -> Pipeline:
    """Build MEEMD, AR spectrum energies and a wavelet-kernel ELM (Li et al., 2021).

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        Seeds MEEMD's noise, and the classifier's solver on large data.
    n_jobs : int, optional
        Number of workers for the features.
    memory : str, path or joblib.Memory, optional
        A folder in which each window's features are kept; see `PerWindow`.

    Returns
    -------
    Pipeline
        With steps ``features`` and ``classifier``. The first wraps ``meemd`` and
        ``ar``, so a grid may hold ``features__transformer__ar__order``.
    """
    chain = Pipeline(
        [
            ("meemd", MEEMDTransformer(random_state=random_state)),
            ("ar", ARSpectrumEnergy()),
        ]
    )
    return Pipeline(
        [
            ("features", PerWindow(chain, memory=memory, n_jobs=n_jobs)),
            ("classifier", WaveletKELMClassifier(random_state=random_state)),
        ]
    )


def make_kpls_kelm(
    *, random_state: Any = 0, n_jobs: int | None = None, memory: Any = None
) -> Pipeline:
    """Build 45 features, kernel PLS and a Gaussian KELM (Coatings 2022, 12, 1320).

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        Seeds the solvers on large data.
    n_jobs : int, optional
        Number of workers for the features.
    memory : str, path or joblib.Memory, optional
        A folder in which each window's features are kept; see `PerWindow`.

    Returns
    -------
    Pipeline
        With steps ``features``, ``reducer`` and ``classifier``. The classifier has the
        paper's Gaussian kernel; ``a`` takes effect with ``kernel="wavelet"``.
    """
    features = PerWindow(MultiDomainFeatures(), memory=memory, n_jobs=n_jobs)
    classifier = WaveletKELMClassifier(kernel="rbf", random_state=random_state)
    return Pipeline(
        [
            ("features", features),
            ("reducer", KPLSReducer(random_state=random_state)),
            ("classifier", classifier),
        ]
    )
