"""A classifier trained with data augmentation, for other speeds and for noise."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import gen_batches
from sklearn.utils.parallel import Parallel, delayed

from .._core.sampling import draw_seed
from .._core.threads import borrow_blas_threads
from .._core.validation import (
    FloatArray,
    Indices,
    check_integer,
    check_option,
    check_real,
)
from .._core.window_transformer import validate_windows
from .augmentations import VARIATIONS, augment
from .base import WindowClassifier, profile_of, window_blocks
from .experts import MIN_ROWS_PER_CLASS, Expert, ask_experts, draw_sources, fit_expert
from .levels import find_confusable, measure_levels, weigh_levels

_CHUNK_SAMPLES = 2**18
# A noisy expert sees fewer copies and smoother spectra, which flatters its density.
# It must beat the clean one by this much for each feature.
_CLEAN_ADVANTAGE = 0.1
# The features of a longer window scatter so little that fewer copies will do.
_LONG_WINDOW, _LEAST_PER_CLASS = 2**15, 8


class Augmented(NamedTuple):
    """The features of augmented windows, and the window that each was made from."""

    features: FloatArray
    sources: Indices


class AugmentedClassifier(WindowClassifier):
    """Classify raw windows at speeds and in noise that the training set lacks.

    `fit` makes copies of the windows at other speeds, through other transfer paths
    and in noise of random colours. For each level of noise it trains an expert: the
    features are whitened by their covariance within classes, so that whatever the
    copies change counts for little, then projected on the span of the class means
    and given to ``classifier``. A window goes to the expert under which it is most
    likely. The copies never leave `fit`, so none can leak into a test fold.

    If the features cannot tell two classes apart but the level of a channel can, or
    its level against the other channels, ``classifier`` is given that too.

    Parameters
    ----------
    features : transformer
        Takes windows to features that share one scale, as
        `~sklearn_faultdiag.SpectralProfile` does. It is fitted on the originals.
    classifier : classifier
        Takes the ``n_classes - 1`` coordinates of each expert, and any levels.
    variations : sequence of str, default=("speed", "path", "interference")
        What may differ between a copy and its original. ``"speed"`` moves spectral
        lines by a factor of up to 1.4 and leaves broad resonances in place;
        ``"path"`` applies a smooth random gain; ``"interference"`` adds a narrow band
        of noise. Leave out ``"speed"`` if speed is what tells the classes apart.
    noise_levels : sequence of float, default=(16, 4, -4)
        The signal-to-noise ratio of each noisy expert's copies, in decibels, give or
        take 4. There is always a clean expert besides.
    n_copies : int, optional
        The number of copies for the clean expert; each noisy one gets a third as many,
        and any gets at least 40 for each class. By default, six for each window
        within 600 to 3,000 (fewer for windows under 1,024 samples), or one for each
        window up to 20,000 if that is more. Beyond 32,768 samples a window, the 600
        and the 40 fall in proportion to its length, the latter to no less than 8.
    random_state : int, RandomState or None, default=None
        Seeds the copies.
    n_jobs : int, default=None
        The number of workers that make copies. The result does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels.
    features_ : transformer
        The fitted copy of ``features``.
    experts_ : list of dict
        The clean expert, then one for each of ``noise_levels``. Its fitted classifier
        is under ``"classifier"``.
    level_weights_ : ndarray of shape (2 * n_channels,)
        The weight of each channel's level in decibels, then of each against the mean
        of the channels. All are zero unless some classes differ in nothing else.
    clean_advantage_ : float
        The log density, for each feature, by which a noisy expert must beat the clean.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> from sklearn_faultdiag import SpectralProfile, WaveletKELMClassifier
    >>> from sklearn_faultdiag.datasets import make_pump
    >>> known, new = make_pump(random_state=0), make_pump(random_state=1)
    >>> model = AugmentedClassifier(
    ...     SpectralProfile(), WaveletKELMClassifier(), random_state=0
    ... )
    >>> model.fit(known.data, known.target).score(new.data, new.target) > 0.9
    True
    """

    _delegate = "classifier"
    _stored: tuple[str, ...] = (
        "classes_",
        "window_shape_",
        "features_",
        "experts_",
        "level_weights_",
        "clean_advantage_",
    )

    def __init__(
        self,
        features: Any,
        classifier: Any,
        *,
        variations: Sequence[str] = tuple(VARIATIONS),
        noise_levels: Sequence[float] = (16, 4, -4),
        n_copies: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.variations = variations
        self.noise_levels = noise_levels
        self.n_copies = n_copies
        self.random_state = random_state
        self.n_jobs = n_jobs

    # NumPy's and SciPy's threads would wait on each other over these small jobs.
    @borrow_blas_threads()
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Make the copies and train the experts. All classes weigh the same.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows.
        y : array-like of shape (n_windows,)
            Their classes.

        Returns
        -------
        self
        """
        self._check_augmentation()
        windows, class_of = self._check_training(X, y)
        rng = np.random.default_rng(draw_seed(self.random_state))
        self._fit_clean_expert(windows, class_of, rng)
        self._fit_noisy_experts(windows, class_of, rng)
        return self

    def _check_augmentation(self) -> None:
        for name in ("variations", "noise_levels"):
            if np.ndim(value := getattr(self, name)) != 1:
                raise ValueError(f"{name} must be a list, maybe empty; got {value!r}.")
        for variation in self.variations:
            check_option("Each of variations", variation, VARIATIONS)
        if self.n_copies is not None:
            check_integer("n_copies", self.n_copies, 1, 10**6)
        for level in self.noise_levels:
            check_real("Each of noise_levels", level, -100, 100, "[]")

    def _fit_clean_expert(
        self, windows: NDArray[Any], class_of: Indices, rng: np.random.Generator
    ) -> Augmented:
        self.features_ = clone(self.features).fit(self._as_given(windows), class_of)
        self.clean_advantage_ = _CLEAN_ADVANTAGE
        clean = self._augment(windows, class_of, None, rng)
        confusable = find_confusable(
            clean.features, class_of[clean.sources], clean.sources, windows.shape[1]
        )
        levels = np.vstack([measure_levels(windows[b]) for b in window_blocks(windows)])
        self.level_weights_ = weigh_levels(levels, class_of, confusable)
        self.experts_ = [self._fit_expert(clean, windows, class_of)]
        return clean

    def _fit_noisy_experts(
        self, windows: NDArray[Any], class_of: Indices, rng: np.random.Generator
    ) -> None:
        for snr_db in self.noise_levels:
            noisy = self._augment(windows, class_of, float(snr_db), rng)
            self.experts_.append(self._fit_expert(noisy, windows, class_of))

    def _augment(
        self,
        windows: NDArray[Any],
        class_of: Indices,
        snr_db: float | None,
        rng: np.random.Generator,
    ) -> Augmented:
        n_windows, _, n_times = windows.shape
        n_rows = self.n_copies or _count_copies(n_windows, n_times)
        least = max(_fewer_if_long(MIN_ROWS_PER_CLASS, n_times), _LEAST_PER_CLASS)
        sources = draw_sources(
            class_of, n_rows if snr_db is None else n_rows // 3, rng, least
        )

        def describe(rows: slice, rng: np.random.Generator) -> FloatArray:
            changed = augment(windows[sources[rows]], self.variations, snr_db, rng)
            return self._describe(changed)

        size = max(1, _CHUNK_SAMPLES // windows[0].size)
        chunks = list(gen_batches(len(sources), size))
        # Threads whatever the backend: sending the windows would outlast the work.
        features = Parallel(self.n_jobs, require="sharedmem")(
            map(delayed(describe), chunks, rng.spawn(len(chunks)))
        )
        return Augmented(np.vstack(features), sources)

    def _fit_expert(
        self, augmented: Augmented, windows: NDArray[Any], class_of: Indices
    ) -> Expert:
        return fit_expert(
            augmented.features,
            class_of[augmented.sources],
            lambda rows: self._trusted_levels(windows, augmented.sources[rows]),
            self.classes_,
            self.classifier,
            windows.shape[1],
        )

    def _describe(self, windows: NDArray[Any]) -> FloatArray:
        features = self.features_.transform(self._as_given(windows))
        return np.asarray(features, dtype=np.float64)

    def _trusted_levels(self, windows: NDArray[Any], rows: Any) -> FloatArray:
        """Give the weighted levels that part classes which nothing else does."""
        if not (trusted := self.level_weights_ > 0).any():
            return np.empty((len(np.arange(len(windows))[rows]), 0))
        return (measure_levels(windows[rows]) * self.level_weights_)[:, trusted]

    def _answer(self, method: str, X: ArrayLike, params: dict[str, Any]) -> Any:
        if params:
            raise TypeError(
                f"{type(self).__name__} takes no metadata; got {[*params]}."
            )
        profile = profile_of(X)
        windows = validate_windows(self, X, reset=False)
        return np.concatenate(
            [
                self._answer_block(
                    method, windows[rows], None if profile is None else profile[rows]
                )
                for rows in window_blocks(windows)
            ]
        )

    def _answer_block(
        self, method: str, windows: NDArray[Any], features: FloatArray | None
    ) -> NDArray[Any]:
        return self._ask_experts(method, windows, features)[0]

    def _ask_experts(
        self, method: str, windows: NDArray[Any], features: FloatArray | None
    ) -> tuple[NDArray[Any], Indices]:
        if features is None:
            features = self._describe(windows)
        levels = self._trusted_levels(windows, slice(None))
        return ask_experts(
            self.experts_, method, features, levels, self.clean_advantage_
        )


def _count_copies(n_windows: int, n_times: int) -> int:
    """Give the default of ``n_copies``."""
    least = _fewer_if_long(600, n_times)
    # A short window is no quicker to describe, and has less to vary.
    usual = min(max(6 * n_windows, least), 3000) * min(n_times, 1024) // 1024
    return max(usual, min(max(n_windows, least // 2), 20_000))


def _fewer_if_long(n_copies: int, n_times: int) -> int:
    """Lower a count of copies of long windows, to keep their samples the same."""
    return n_copies * _LONG_WINDOW // max(n_times, _LONG_WINDOW)
