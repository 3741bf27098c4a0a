"""An array of modes that carries a pandas index through a pipeline."""

from typing import Any

import numpy as np

from .._core.validation import FloatArray


class IndexedModes(np.ndarray):
    """Modes that remember the index of the pandas frame they came from.

    Without it the features of the modes would be numbered afresh, and a
    `FeatureUnion` would join them to the wrong rows of a shuffled frame.
    """

    frame_index: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return with_frame_index, (np.asarray(self), self.frame_index)

    def __array_wrap__(
        self, array: Any, context: Any = None, return_scalar: bool = False
    ) -> Any:
        return array[()] if return_scalar else np.asarray(array)


def with_frame_index(modes: FloatArray, index: Any) -> IndexedModes:
    """Attach a frame's index to the modes of its rows."""
    indexed = modes.view(IndexedModes)
    indexed.frame_index = index
    return indexed
