"""A wrapper that takes windows to features in chunks, and each window only once."""

import inspect
import os
import warnings
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn import config_context
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin, clone
from sklearn.pipeline import FeatureUnion, Pipeline
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted

import sklearn_faultdiag

from .._core.parallel import map_rows
from .._core.validation import FloatArray
from .._core.window_transformer import WindowTransformer, validate_windows
from .._decomposition.base import Decomposer

# Smaller chunks for a decomposer: it is slow, and its output is many times its input.
_CHUNK_SAMPLES, _DECOMPOSER_CHUNK_SAMPLES = 2**19, 2**16


class PerWindow(TransformerMixin, BaseEstimator):
    """Run steps that learn nothing from other rows in chunks, with an optional cache.

    Wrap the part of a pipeline that goes from raw windows to features. The modes of
    all windows are then never in memory together, and with ``memory`` a search
    computes each window once, whatever its folds, candidates and worker processes.

    Parameters
    ----------
    transformer : estimator
        A feature step of this library, or a `~sklearn.pipeline.Pipeline` or
        `~sklearn.pipeline.FeatureUnion` of its decomposers and feature steps. Other
        steps must be stateless (tag ``requires_fit=False``) and work row by row.
    memory : str, path or joblib.Memory, optional
        Folder of the cache. Entries are keyed by a window's samples, the steps'
        parameters and noise, and the library's version; give a noisy decomposer a
        ``random_state``, or each `fit` draws new noise. Delete the folder to clear it.
    n_jobs : int, optional
        Number of workers. The result does not depend on it.
    verbose : int, default=0
        If true, show a progress bar.

    Attributes
    ----------
    transformer_ : estimator
        The fitted copy of ``transformer``.
    n_features_out_ : int
        Number of features.
    window_shape_ : tuple of int
        Shape of one window.
    n_features_in_ : int
        Length of axis 1 of the input.
    feature_names_in_ : ndarray of str
        Column names, if the input was a frame that had them.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn_faultdiag import ARSpectrumEnergy, EMDTransformer
    >>> steps = make_pipeline(EMDTransformer(3), ARSpectrumEnergy(n_bands=4))
    >>> X = np.random.default_rng(0).normal(size=(5, 512))
    >>> PerWindow(steps).fit_transform(X).shape
    (5, 12)
    """

    window_shape_: tuple[int, ...]
    _stored = ("window_shape_", "transformer_", "n_features_out_")

    def __init__(
        self,
        transformer: Any,
        *,
        memory: Any = None,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.transformer = transformer
        self.memory = memory
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Fit the steps to the shape of a window, without computing any.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            The windows.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        validate_windows(self, X, reset=True)
        transformer = clone(self.transformer)
        shape = _fit_to_shape(transformer, self.window_shape_)
        if len(shape) != 1:
            raise ValueError(
                "PerWindow's last step must give features, as ARSpectrumEnergy does; "
                f"{transformer!r} gives shape {shape} for each window."
            )
        self.transformer_, (self.n_features_out_,) = transformer, shape
        if self._cache_folder() and any(
            getattr(step, "random_state", 0) is None for step in _leaves(transformer)
        ):
            warnings.warn(
                "A step has random_state=None, so every fit draws new noise and no "
                "other fit can reuse what memory holds. Give it a seed.",
                stacklevel=2,
            )
        return self

    def transform(self, X: ArrayLike) -> FloatArray:
        """Compute the features of each window, or read them from the cache.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`. They may be memory-mapped.

        Returns
        -------
        ndarray of shape (n_windows, n_features_out_)
        """
        check_is_fitted(self, "transformer_")
        windows = validate_windows(self, X, reset=False)
        windows = windows.reshape(len(windows), *self.window_shape_)
        size = _CHUNK_SAMPLES
        if any(isinstance(step, Decomposer) for step in _leaves(self.transformer_)):
            size = _DECOMPOSER_CHUNK_SAMPLES
        options: dict[str, Any] = {
            "chunk_rows": max(1, size // windows[0].size),
            "n_jobs": self.n_jobs,
            "verbose": self.verbose,
        }
        if (folder := self._cache_folder()) is None:
            return map_rows(self._compute, windows, **options)

        # Imported late: its libraries would slow the start of every command.
        from .._core.row_cache import map_rows_cached

        return map_rows_cached(
            self._compute, windows, folder, self.n_features_out_, **options
        )

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> NDArray[np.object_]:
        """Name the features, as the wrapped steps do.

        Parameters
        ----------
        input_features : array-like of str, optional
            Names along axis 1 of the input.

        Returns
        -------
        ndarray of str objects
        """
        check_is_fitted(self, "transformer_")
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return self.transformer_.get_feature_names_out(names)

    def _compute(self, windows: FloatArray) -> FloatArray:
        with config_context(transform_output="default"):
            return np.asarray(self.transformer_.transform(windows), dtype=np.float64)

    def _cache_folder(self) -> Path | None:
        location = getattr(self.memory, "location", self.memory)
        if location is None:
            return None
        if not isinstance(location, str | os.PathLike):
            raise ValueError(
                f"memory must be a folder, a joblib.Memory or None; got {location!r}."
            )
        key = joblib.hash((self.window_shape_, _cache_key(self.transformer_)))
        release = f"sklearn_faultdiag-{sklearn_faultdiag.__version__}"
        return Path(location).expanduser() / release / key

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = True
        return tags


def precompute_features(estimator: Any, X: Any) -> tuple[Any, Any]:
    """Run the first steps of a pipeline, as far as they take each window by itself.

    They learn nothing, so cross-validation can run them once for all its folds without
    leakage. Returns the rest of the pipeline and its input.
    """
    if type(estimator) is not Pipeline:
        return estimator, X
    n_steps = 0
    for count, (_, step) in enumerate(estimator.steps[:-1], 1):
        leaves = _leaves(step)
        if not all(map(_learns_nothing, leaves)):
            break
        if not isinstance(leaves[-1], Decomposer):  # Modes take too much memory.
            n_steps = count
    if n_steps == 0:
        return estimator, X
    return estimator[n_steps:], clone(estimator[:n_steps]).fit_transform(X)


def _learns_nothing(step: Any) -> bool:
    # A user's subclass may learn from the windows or from their labels.
    is_ours = type(step).__module__.startswith("sklearn_faultdiag.")
    return is_ours and isinstance(step, PerWindow | WindowTransformer)


def _children(step: Any) -> list[tuple[str, Any]] | None:
    if isinstance(step, Pipeline):
        return step.steps
    return step.transformer_list if isinstance(step, FeatureUnion) else None


def _leaves(step: Any) -> list[Any]:
    if (children := _children(step)) is None:
        return [step]
    return [leaf for _, child in children for leaf in _leaves(child)]


def _fit_to_shape(step: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    """Fit a step to rows of this shape, and give the shape of the rows it puts out."""
    if step is None or step == "passthrough":
        return shape
    if step == "drop":
        return (0,)
    if isinstance(step, Pipeline):
        for _, child in step.steps:
            shape = _fit_to_shape(child, shape)
        return shape
    if isinstance(step, FeatureUnion):
        shapes = [_fit_to_shape(child, shape) for _, child in step.transformer_list]
        return (sum(shape[0] for shape in shapes), *max(shape[1:] for shape in shapes))

    row = np.ones((1, *shape))
    if isinstance(step, WindowTransformer | PerWindow):
        n_outputs = len(step.fit(row).get_feature_names_out())
        return (n_outputs, shape[-1]) if isinstance(step, Decomposer) else (n_outputs,)
    if not isinstance(step, BaseEstimator) or get_tags(step).requires_fit:
        raise ValueError(
            f"PerWindow takes only steps that learn nothing from other rows; {step!r} "
            "may. Put it after PerWindow in the pipeline or, if it is stateless, set "
            "its tag requires_fit=False."
        )
    with np.errstate(all="ignore"):
        return np.shape(step.fit_transform(row))[1:]


def _cache_key(step: Any) -> Any:
    """Gather all that decides a fitted step's output, for hashing."""
    if (children := _children(step)) is not None:
        weights = getattr(step, "transformer_weights", None)
        return type(step), weights, [(n, _cache_key(child)) for n, child in children]
    if not isinstance(step, BaseEstimator):
        if inspect.isfunction(step):
            raise ValueError(
                f"memory cannot tell when the function {step.__name__} changes. Put "
                "its step after PerWindow in the pipeline, or leave memory unset."
            )
        return step
    state = {
        name: _cache_key(value)
        for name, value in vars(step).items()
        if name not in ("n_jobs", "verbose", "_sklearn_output_config")
    }
    return type(step).__module__, type(step).__qualname__, state
