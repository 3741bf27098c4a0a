"""The recommended recipe."""

from typing import Any

from .._diagnosis import BlendedClassifier, Diagnoser
from .._features.ar_spectrum import ARSpectrumEnergy
from .._features.multi_channel import MultiChannelFeatures
from .._features.per_window import PerWindow
from .._features.profile import SpectralProfile
from .._kernel_models import KPLSReducer, WaveletKELMClassifier
from .._monitoring.novelty import NoveltyDetector


def make_diagnoser(
    healthy: Any = "auto",
    *,
    random_state: Any = 0,
    n_jobs: int | None = None,
    memory: Any = None,
) -> Diagnoser:
    """Build the recommended model, which adapts to the machine that it is trained on.

    It takes raw windows of 128 samples or more, at any one rate. Give `fit` the
    recording of each window as ``groups``. Healthy recordings alone are enough.

    Parameters
    ----------
    healthy : label, "auto" or None, default="auto"
        The healthy class, if it has none of the usual names; see `Diagnoser`.
    random_state : int, RandomState or None, default=0
        Seeds the augmentation.
    n_jobs : int, optional
        Number of workers for the augmentation and the features.
    memory : str, path or joblib.Memory, optional
        A folder in which the features of the augmented windows are kept; see
        `PerWindow`. They are so cheap that this saves little.

    Returns
    -------
    Diagnoser
        Around a `BlendedClassifier`, so a grid may hold ``estimator__classifier__C``,
        ``estimator__classifier__a`` and ``estimator__classifier__gamma``.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_pump
    >>> known, new = make_pump(random_state=0), make_pump(random_state=1)
    >>> model = make_diagnoser().fit(known.data, known.target, known.groups)
    >>> model.diagnose(new.data[new.target == "loose_slipper"][:10])[0].verdict
    'loose_slipper'
    """
    classifier = WaveletKELMClassifier(
        class_weight="balanced", random_state=random_state
    )
    reducer = KPLSReducer(scale=False, random_state=random_state)
    blend = BlendedClassifier(
        PerWindow(SpectralProfile(), memory=memory, n_jobs=n_jobs),
        classifier,
        members=[
            (ARSpectrumEnergy(n_jobs=n_jobs), None),
            (MultiChannelFeatures(n_jobs=n_jobs), reducer),
        ],
        random_state=random_state,
        n_jobs=n_jobs,
    )
    return Diagnoser(blend, NoveltyDetector(n_jobs=n_jobs), healthy)
