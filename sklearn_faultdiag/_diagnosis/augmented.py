"""A classifier that learns from copies of its windows what to overlook."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.utils import gen_batches
from sklearn.utils.parallel import Parallel, delayed

from .._core.groups import rows_by_group
from .._core.sampling import draw_seed
from .._core.threads import borrow_blas_threads
from .._core.validation import (
    FloatArray,
    Indices,
    check_integer,
    check_option,
    check_real,
)
from .augmentations import VARIATIONS, make_copies
from .base import WindowClassifier
from .levels import find_confusable, measure_levels, weigh_levels
from .whitening import best_log_density, fit_whitening, whiten

_CHUNK_SAMPLES = 2**18
# A noisy expert sees fewer copies and smoother spectra, which flatters its density.
# It must beat the clean one by this much for each feature.
_CLEAN_ADVANTAGE = 0.1
_MIN_ROWS_PER_CLASS = 40
_CLASSIFIER_ROWS = 400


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
        within 600 to 3,000, or one for each window up to 20,000 if that is more.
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
    _stored = ("classes_", "window_shape_", "features_", "experts_", "level_weights_")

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
        noise_levels = self._check_copy_parameters()
        windows, class_of = self._check_training(X, y)
        n_copies = self.n_copies or max(
            min(max(6 * len(windows), 600), 3000), min(len(windows), 20_000)
        )
        rng = np.random.default_rng(draw_seed(self.random_state))
        self.features_ = clone(self.features).fit(self._as_given(windows), class_of)
        levels = self._in_blocks(measure_levels, windows)
        # A few coordinates need few rows, and the first rows hold every class.
        rows = slice(max(_CLASSIFIER_ROWS, _MIN_ROWS_PER_CLASS * len(self.classes_)))
        self.experts_ = []
        for snr_db in (None, *noise_levels):
            n_rows = n_copies if snr_db is None else n_copies // 3
            sources = _draw_sources(class_of, n_rows, rng)
            features = self._describe_copies(windows, sources, snr_db, rng)
            expert = _model_classes(features, class_of[sources], windows.shape[1])
            if snr_db is None:
                confusable = find_confusable(
                    features, class_of[sources], sources, windows.shape[1]
                )
                self.level_weights_ = weigh_levels(levels, class_of, confusable)
            whitened = whiten(features[rows] - expert["origin"], expert["factors"])
            points = np.hstack(
                [whitened @ expert["axes"], self._trusted(levels[sources[rows]])]
            )
            labels = self.classes_[class_of[sources[rows]]]
            expert["bounds"] = np.stack([points.min(axis=0), points.max(axis=0)])
            expert["classifier"] = clone(self.classifier).fit(points, labels)
            self.experts_.append(expert)
        return self

    def _check_copy_parameters(self) -> list[float]:
        for name in ("variations", "noise_levels"):
            if np.ndim(value := getattr(self, name)) != 1:
                raise ValueError(f"{name} must be a list, maybe empty; got {value!r}.")
        for variation in self.variations:
            check_option("Each of variations", variation, VARIATIONS)
        if self.n_copies is not None:
            check_integer("n_copies", self.n_copies, 1, 10**6)
        return [
            check_real("Each of noise_levels", level, -100, 100, "[]")
            for level in self.noise_levels
        ]

    def _describe(self, windows: NDArray[Any]) -> FloatArray:
        return np.asarray(self.features_.transform(windows), dtype=np.float64)

    def _describe_copies(
        self,
        windows: NDArray[Any],
        sources: Indices,
        snr_db: float | None,
        rng: np.random.Generator,
    ) -> FloatArray:
        def describe(rows: slice, rng: np.random.Generator) -> FloatArray:
            copies = make_copies(windows[sources[rows]], self.variations, snr_db, rng)
            return self._describe(self._as_given(copies))

        size = max(1, _CHUNK_SAMPLES // windows[0].size)
        chunks = list(gen_batches(len(sources), size))
        # Threads whatever the backend: sending the windows would outlast the work.
        return np.vstack(
            Parallel(self.n_jobs, require="sharedmem")(
                map(delayed(describe), chunks, rng.spawn(len(chunks)))
            )
        )

    def _trusted(self, levels: FloatArray) -> FloatArray:
        return (levels * self.level_weights_)[:, self.level_weights_ > 0]

    def _answer(self, method: str, windows: NDArray[Any]) -> NDArray[Any]:
        features = self._describe(windows)
        levels = np.empty((len(windows), 0))
        if self.level_weights_.any():
            levels = self._trusted(measure_levels(windows))
        densities, points = [], []
        for expert in self.experts_:
            factors = expert["factors"]
            whitened = whiten(features - expert["origin"], factors)
            densities.append(best_log_density(whitened, expert["centres"], factors))
            coordinates = np.hstack([whitened @ expert["axes"], levels])
            # A kernel knows nothing of the far side of a class.
            points.append(np.clip(coordinates, *expert["bounds"]))
        densities[0] += _CLEAN_ADVANTAGE * features.shape[1]
        chosen = np.argmax(densities, axis=0)
        answers = [
            getattr(self.experts_[k]["classifier"], method)(points[k][chosen == k])
            for k in np.unique(chosen)
        ]
        return np.concatenate(answers)[np.argsort(np.argsort(chosen, kind="stable"))]


def _model_classes(
    features: FloatArray, class_of: Indices, n_channels: int
) -> dict[str, Any]:
    means, factors = fit_whitening(features, class_of, n_channels)
    origin = means.mean(axis=0)
    centres = whiten(means - origin, factors)
    axes = np.linalg.svd(centres, full_matrices=False)[2][: len(means) - 1].T
    return {"origin": origin, "factors": factors, "centres": centres, "axes": axes}


def _draw_sources(class_of: Indices, n_rows: int, rng: np.random.Generator) -> Indices:
    """Pick windows to copy: the classes in turn, evenly spread through each."""
    members = rows_by_group(class_of)
    n_each = max(n_rows // len(members), _MIN_ROWS_PER_CLASS)
    places = [(rng.permutation(n_each) + rng.random()) / n_each for _ in members]
    return np.column_stack(
        [
            rows[(place * len(rows)).astype(np.intp)]
            for rows, place in zip(members, places, strict=True)
        ]
    ).ravel()
