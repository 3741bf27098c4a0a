"""What the decomposers share: the layout of modes in slots, and their docs."""

from abc import abstractmethod
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .._core.memory import check_memory
from .._core.validation import (
    FloatArray,
    check_flag,
    check_integer,
    check_option,
)
from .._core.window_transformer import WindowTransformer, validate_windows
from ..signal._emd.functions import MAX_IMFS
from ..signal._emd.sift import check_stop_rule
from .indexed_modes import with_frame_index

_SHARED_DOCS = {
    "n_imfs": """n_imfs : int, default=4
        Slots for modes, per channel. Missing modes are rows of zeros.""",
    "shared_parameters": """n_sifts : int, "rilling" or "cauchy", default=10
        A fixed number of sifts per mode, or a rule that stops within 100.
    include_residue : bool, default=False
        Add a last slot per channel with all that the others lack, so that the slots
        sum to the input.
    n_jobs : int, optional
        Number of workers. The result does not depend on it.
    verbose : int, default=0
        If true, show a progress bar.""",
    "random_state": """random_state : int, RandomState or None, default=None
        Seeds the noise, which is drawn once, in `fit`, and serves every window.""",
    "shared_attributes": """window_shape_ : tuple of int
        Shape of one window.
    n_features_in_ : int
        Length of axis 1 of the input.
    feature_names_in_ : ndarray of str
        Column names, if the input was a frame that had them.""",
}


def with_shared_docs(cls: Any) -> Any:
    """Fill the placeholders in a decomposer's docstring."""
    # Python 3.13 strips the common indentation from docstrings.
    doc = cls.__doc__ or ""
    for key, text in _SHARED_DOCS.items():
        is_indented = f"    {{{key}}}" in doc
        doc = doc.replace(
            f"{{{key}}}", text if is_indented else text.replace("\n    ", "\n")
        )
    cls.__doc__ = doc
    return cls


class Decomposer(WindowTransformer):
    """Lays out modes in slots; a subclass finds them in `_fill`."""

    n_imfs: int
    n_sifts: int | str
    include_residue: bool
    _gives_table = False

    @abstractmethod
    def _fill(self, signals: FloatArray, modes: FloatArray, stop_rule: int) -> None:
        """Write modes into zeros of shape (n_signals, n_imfs, n_times)."""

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
        check_integer("n_imfs", self.n_imfs, 1, MAX_IMFS)
        check_flag("include_residue", self.include_residue)
        check_stop_rule(self.n_sifts)

    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        modes = np.zeros((len(signals), self.n_imfs, signals.shape[1]))
        self._fill(signals, modes, check_stop_rule(self.n_sifts))
        if not self.include_residue:
            return modes
        return np.hstack([modes, (signals - modes.sum(axis=1))[:, None]])

    def _names(self) -> list[str]:
        names = [f"imf{number}" for number in range(1, self.n_imfs + 1)]
        return [*names, "residue"] if self.include_residue else names

    def _chunk_samples(self) -> int:
        return 2**14
