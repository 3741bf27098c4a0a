"""The recommended recipe."""

from typing import Any

from .._diagnosis import AugmentedClassifier, Diagnoser
from .._features.per_window import PerWindow
from .._features.profile import SpectralProfile
from .._kernel_models import WaveletKELMClassifier


def make_diagnoser(
    *, random_state: Any = 0, n_jobs: int | None = None, memory: Any = None
) -> Diagnoser:
    """Build the model that holds best at other loads, speeds and noise levels.

    It takes raw windows of 1,024 samples or more, of any machine at any one rate.

    Parameters
    ----------
    random_state : int, RandomState or None, default=0
        Seeds the copies that are made in `fit`.
    n_jobs : int, optional
        Number of workers for the copies and the features.
    memory : str, path or joblib.Memory, optional
        A folder in which the features of each window and copy are kept; see
        `PerWindow`. They are so cheap that this saves little.

    Returns
    -------
    Diagnoser
        Around an `AugmentedClassifier`, so a grid may hold
        ``estimator__classifier__C`` and ``estimator__classifier__gamma``.

    Examples
    --------
    >>> from sklearn_faultdiag.datasets import make_pump
    >>> known, new = make_pump(random_state=0), make_pump(random_state=1)
    >>> model = make_diagnoser().fit(known.data, known.target, known.groups)
    >>> model.diagnose(new.data[new.target == "loose_slipper"][:10])[0].verdict
    'loose_slipper'
    """
    return Diagnoser(
        AugmentedClassifier(
            PerWindow(SpectralProfile(), memory=memory, n_jobs=n_jobs),
            WaveletKELMClassifier(C=0.1, random_state=random_state),
            random_state=random_state,
            n_jobs=n_jobs,
        )
    )
