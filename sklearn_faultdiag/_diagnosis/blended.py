"""A blend of models, each weighted by how it does on held-out training recordings."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone

from .._core.recordings import encode_groups
from .._core.sampling import draw_seed
from .._core.threads import borrow_blas_threads
from .._core.validation import FloatArray, Indices
from .augmentations import VARIATIONS
from .augmented import Augmented, AugmentedClassifier
from .base import profile_of
from .experts import ask_experts
from .held_out import HeldOut, confusion_shares, plan_held_out
from .members import Member, ask_member, fit_member, weigh_models

_N_SPLITS = 5
_SHORTEST_WINDOW = 64
# Blocks of one recording flatter the models that rely on its level. So they get a say
# only if the augmented model is less accurate than this even on such blocks.
_GOOD_ON_TIME_BLOCKS = 0.8
# The noisy experts are trained only if the augmented model has this share of the best
# weight: where it is poor in quiet, it is no help in noise.
_NOISE_WEIGHT = 0.5


class BlendedClassifier(AugmentedClassifier):
    """Blend an `AugmentedClassifier` with other models, as suits the machine.

    The augmented model ignores the level, and holds at other speeds and in noise. But
    on some machines the level, or the direction of vibration, is what shows a fault.
    `fit` holds out the training recordings in turn, and weights each model by its
    balanced accuracy on them. Where a class has a single recording that cannot be
    known, and the augmented model is used alone unless it clearly fails.

    Parameters
    ----------
    features : transformer
        The features of the augmented model, as in `AugmentedClassifier`.
    classifier : classifier
        Every model ends in a clone of it, so its parameters tune the whole blend.
    members : sequence of (transformer, transformer or None), default=()
        The other models. The first step takes windows to features and learns nothing.
        Those are standardised, weighted by how well each parts the classes, and passed
        through the second step, such as a `~sklearn_faultdiag.KPLSReducer`.
    variations : sequence of str, default=("speed", "path", "interference")
        As in `AugmentedClassifier`.
    noise_levels : sequence of float, default=(16, 4, -4)
        As in `AugmentedClassifier`. A noisy window is left to the augmented model.
    n_copies : int, optional
        As in `AugmentedClassifier`.
    random_state : int, RandomState or None, default=None
        Seeds the augmentation.
    n_jobs : int, default=None
        The number of workers that augment. The result does not depend on it.

    Attributes
    ----------
    weights_ : ndarray of shape (1 + n_members,)
        The weight of the augmented model, then of each member. They sum to 1.
    members_ : list of named tuple or None
        The fitted members; None for one without weight.
    score_scales_ : ndarray of shape (1 + n_members,)
        The deviation of each model's held-out scores, by which they are divided.
    held_out_confusion_ : ndarray of shape (n_classes, n_classes) or None
        The share of each class's held-out windows (row) that the blend gave each class
        (column). None if nothing could be held out.
    classes_ : ndarray of shape (n_classes,)
        The labels.
    features_ : transformer
        As in `AugmentedClassifier`.
    experts_ : list of dict
        As in `AugmentedClassifier`; only the clean one if the other models lead.
    level_weights_ : ndarray of shape (2 * n_channels,)
        As in `AugmentedClassifier`.
    clean_advantage_ : float
        As in `AugmentedClassifier`.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> from sklearn_faultdiag import ARSpectrumEnergy, SpectralProfile
    >>> from sklearn_faultdiag import WaveletKELMClassifier
    >>> from sklearn_faultdiag.datasets import make_pump
    >>> known, new = make_pump(random_state=0), make_pump(random_state=1)
    >>> model = BlendedClassifier(
    ...     SpectralProfile(), WaveletKELMClassifier(), [(ARSpectrumEnergy(), None)]
    ... ).fit(known.data, known.target, groups=known.groups)
    >>> model.score(new.data, new.target) > 0.9, len(model.weights_)
    (True, 2)
    """

    _stored = (
        *AugmentedClassifier._stored,
        "weights_",
        "members_",
        "score_scales_",
        "held_out_confusion_",
    )
    __metadata_request__fit = {"groups": True}  # noqa: RUF012

    def __init__(
        self,
        features: Any,
        classifier: Any,
        members: Sequence[tuple[Any, Any]] = (),
        *,
        variations: Sequence[str] = tuple(VARIATIONS),
        noise_levels: Sequence[float] = (16, 4, -4),
        n_copies: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            features,
            classifier,
            variations=variations,
            noise_levels=noise_levels,
            n_copies=n_copies,
            random_state=random_state,
            n_jobs=n_jobs,
        )
        self.members = members

    # NumPy's and SciPy's threads would wait on each other over these small jobs.
    @borrow_blas_threads()
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Weigh the models on held-out recordings, and train those that count.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows, those of each recording in order of time.
        y : array-like of shape (n_windows,)
            Their classes.
        groups : array-like of shape (n_windows,), optional
            The recording or machine of each window. By default each class is one.

        Returns
        -------
        self
        """
        self._check_augmentation()
        if not all(isinstance(m, tuple | list) and len(m) == 2 for m in self.members):
            raise ValueError(
                f"members must hold pairs (features, reducer); got {self.members!r}."
            )
        profile = profile_of(X)
        windows, class_of = self._check_training(X, y)
        group_of = (
            class_of if groups is None else encode_groups(groups, len(windows))[1]
        )
        rng = np.random.default_rng(draw_seed(self.random_state))
        clean = self._fit_clean_expert(windows, class_of, rng)

        n_models = 1 + len(self.members)
        self.weights_, self.score_scales_ = np.eye(n_models)[0], np.ones(n_models)
        self.members_: list[Any] = [None] * len(self.members)
        self.held_out_confusion_: FloatArray | None = None
        accuracy = 1.0
        scores = None
        if folds := plan_held_out(windows, class_of, group_of, _N_SPLITS):
            rows = folds.rows
            features = (
                self._describe(windows[rows]) if profile is None else profile[rows]
            )
            with _warn_if_refused("The augmented model", "It is used alone, untested"):
                scores = self._hold_out_expert(
                    clean, windows, class_of, features, folds
                )
        if folds and scores is not None:
            self.held_out_confusion_ = self._confusion(scores, class_of, folds)
            accuracy = self.held_out_confusion_.diagonal().mean()
            is_enough = accuracy >= _GOOD_ON_TIME_BLOCKS and folds.in_time_blocks.any()
            if not is_enough and windows.shape[-1] >= _SHORTEST_WINDOW:
                self._blend(scores, self._as_given(windows[rows]), class_of, folds)
        chance = 1 / len(self.classes_)
        has_learnt = accuracy > chance + (1 - chance) / 4
        if has_learnt and self.weights_[0] >= _NOISE_WEIGHT * self.weights_.max():
            self._fit_noisy_experts(windows, class_of, rng)
        return self

    def _hold_out_expert(
        self,
        clean: Augmented,
        windows: NDArray[Any],
        class_of: Indices,
        features: FloatArray,
        folds: HeldOut,
    ) -> FloatArray:
        """Score each fold with an expert that saw no copy of its recordings."""
        scores = []
        for trainable, (_, test) in zip(folds.trainable, folds.splits, strict=True):
            kept = np.isin(clean.sources, trainable)
            # A class may have too little left to have been drawn at all.
            kept |= ~np.isin(class_of[clean.sources], class_of[clean.sources[kept]])
            part = Augmented(clean.features[kept], clean.sources[kept])
            experts = [self._fit_expert(part, windows, class_of)]
            levels = self._trusted_levels(windows, folds.rows[test])
            scores += [
                ask_experts(experts, self._scoring, features[test], levels, 0)[0]
            ]
        return self._as_scores(np.concatenate(scores))

    def _blend(
        self, first: FloatArray, sample: NDArray[Any], class_of: Indices, folds: HeldOut
    ) -> None:
        """Weigh and train the members, given the augmented model's held-out scores."""
        steps = [clone(transformer).fit(sample) for transformer, _ in self.members]
        tables = [np.asarray(step.transform(sample), np.float64) for step in steps]

        def train(k: int, rows: Any) -> Member:
            return fit_member(
                Member(steps[k], self.members[k][1], self.classifier),
                tables[k][rows],
                class_of[folds.rows[rows]],
                self.classes_,
            )

        scores = [first] + [np.zeros_like(first)] * len(tables)
        accuracies = np.full(len(scores), -np.inf)
        accuracies[0] = self._confusion(first, class_of, folds).diagonal().mean()
        for k, table in enumerate(tables, 1):
            with _warn_if_refused(f"members[{k - 1}]", "It gets no weight"):
                answers = [
                    ask_member(train(k - 1, rows), self._scoring, table[test])
                    for rows, test in folds.splits
                ]
                scores[k] = self._as_scores(np.concatenate(answers))
                confusion = self._confusion(scores[k], class_of, folds)
                accuracies[k] = confusion.diagonal().mean()
        self.weights_ = weigh_models(accuracies)
        self.score_scales_ = np.array([some.std() or 1.0 for some in scores])
        blend = np.tensordot(self.weights_ / self.score_scales_, scores, 1)
        self.held_out_confusion_ = self._confusion(blend, class_of, folds)
        self.members_ = [
            train(k, slice(None)) if weight else None
            for k, weight in enumerate(self.weights_[1:])
        ]

    def _confusion(
        self, scores: FloatArray, class_of: Indices, folds: HeldOut
    ) -> FloatArray:
        true, predicted = class_of[folds.tested], scores.argmax(axis=1)
        return confusion_shares(true, predicted, len(self.classes_))

    @property
    def _scoring(self) -> str:
        methods = "decision_function", "predict_proba", "predict"
        return next(name for name in methods if hasattr(self.classifier, name))

    def _as_scores(self, answers: NDArray[Any]) -> FloatArray:
        """Give any classifier's answers as a score for each class, centred."""
        if self._scoring == "predict":
            answers = answers[:, None] == self.classes_
        elif answers.ndim == 1:
            return np.column_stack([-answers, answers])
        return answers - answers.mean(axis=1, keepdims=True)

    def _answer_block(
        self, method: str, windows: NDArray[Any], features: FloatArray | None
    ) -> NDArray[Any]:
        if self.weights_[0] == 1:
            return super()._answer_block(method, windows, features)
        asked = method if method == "predict_proba" else self._scoring
        weights = np.tile(self.weights_, (len(windows), 1))
        answers = {}
        if self.weights_[0]:
            answers[0], experts = self._ask_experts(asked, windows, features)
            # The members were trained without noise, and fail in it.
            weights[experts > 0] = np.arange(len(self.weights_)) == 0
        for k, member in enumerate(self.members_, 1):
            if member is not None:
                found = member.features.transform(self._as_given(windows))
                answers[k] = ask_member(member, asked, np.asarray(found, np.float64))
        if method == "predict_proba":
            return np.sum([weights[:, [k]] * p for k, p in answers.items()], axis=0)
        weights /= self.score_scales_
        scores = np.sum(
            [weights[:, [k]] * self._as_scores(a) for k, a in answers.items()], axis=0
        )
        if method == "predict":
            return self.classes_[scores.argmax(axis=1)]
        return scores[:, 1] if len(self.classes_) == 2 else scores


@contextmanager
def _warn_if_refused(model: str, consequence: str) -> Iterator[None]:
    """Carry on without a model whose steps need more rows than a fold has."""
    try:
        yield
    except ValueError as error:
        warnings.warn(
            f"{model} could not be cross-validated on the training recordings "
            f"({error}). {consequence}.",
            stacklevel=1,
        )
