"""The base class of transformers that give modes, whatever their method."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.memory import check_memory
from .._core.validation import FloatArray, check_flag, check_option
from .._core.window_transformer import WindowTransformer, validate_windows
from .indexed_modes import with_frame_index

_SHARED_DOCS = {
    "shared_parameters": """include_residue : bool, default=False
        Add a last slot per channel with all that the others lack, so that the slots
        sum to the input.
    n_jobs : int, optional
        Number of workers. The result does not depend on it.
    verbose : int, default=0
        If true, show a progress bar.""",
    "shared_attributes": """window_shape_ : tuple of int
        Shape of one window.
    n_features_in_ : int
        Length of axis 1 of the input.
    feature_names_in_ : ndarray of str
        Column names, if the input was a frame that had them.""",
}


def with_shared_docs(cls: Any, **more_docs: str) -> Any:
    """Fill the placeholders in a decomposer's docstring."""
    # Python 3.13 strips the common indentation from docstrings.
    doc = cls.__doc__ or ""
    for key, text in (_SHARED_DOCS | more_docs).items():
        is_indented = f"    {{{key}}}" in doc
        doc = doc.replace(
            f"{{{key}}}", text if is_indented else text.replace("\n    ", "\n")
        )
    cls.__doc__ = doc
    return cls


class Decomposer(WindowTransformer):
    """Gives a fixed number of modes for each signal, and optionally their residue.

    A subclass has the parameter ``include_residue``, supplies `_decompose` and
    `_mode_names`, and extends `_prepare` to check its own parameters. Its ``_stored``
    lists the fitted attributes that a model file holds.
    """

    include_residue: bool
    _gives_table = False

    @abstractmethod
    def _decompose(self, signals: FloatArray) -> FloatArray:
        """Give modes (n_signals, n_modes, n_times), fastest first; zeros if missing."""

    @abstractmethod
    def _mode_names(self) -> list[str]:
        """Name the modes of one signal."""

    def transform(self, X: ArrayLike) -> FloatArray:
        """Split each window into modes.

        Parameters
        ----------
        X : array-like of shape (n_windows, n_times) or (n_windows, n_channels, n_times)
            Windows of the shape seen in `fit`.

        Returns
        -------
        ndarray of shape (n_windows, n_channels * n_slots, n_times)
            The slots of the first channel, fastest mode first, then those of the next.
        """
        windows = validate_windows(self, X, reset=False)
        check_memory(
            8 * windows.size * len(self._names()),
            f"Holding the modes of {len(windows):,} windows",
            "Wrap this step and the feature step after it in PerWindow.",
        )
        modes = self._map(windows)
        index = getattr(X, "index" if hasattr(X, "iloc") else "frame_index", None)
        return modes if index is None else with_frame_index(modes, index)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Accept a pipeline's choice of container; modes are 3-D and stay an array.

        Parameters
        ----------
        transform : {"default", "pandas", "polars"}, optional
            Has no effect here.

        Returns
        -------
        self
        """
        if transform is not None:
            check_option("transform", transform, ("default", "pandas", "polars"))
        return self

    def _prepare(self, n_times: int) -> None:
        check_flag("include_residue", self.include_residue)

    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        modes = self._decompose(signals)
        if not self.include_residue:
            return modes
        return np.hstack([modes, (signals - modes.sum(axis=1))[:, None]])

    def _names(self) -> list[str]:
        names = self._mode_names()
        return [*names, "residue"] if self.include_residue else names

    def _chunk_samples(self) -> int:
        return 2**14
