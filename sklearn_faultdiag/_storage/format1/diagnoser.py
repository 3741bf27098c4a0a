"""The rule by which a format 1 diagnoser reaches its verdicts.

Such a file holds distances to reference profiles, from which the limits of a
`NoveltyDetector` cannot be derived. It keeps this rule, and so its verdicts.
"""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import clone
from sklearn.metrics import euclidean_distances

from ..._core.parallel import map_rows
from ..._core.recordings import split_recordings
from ..._core.validation import FloatArray, Indices
from ..._core.window_transformer import validate_windows
from ..._diagnosis import Diagnoser, Verdict
from ..._diagnosis.base import window_blocks
from ..._diagnosis.verdict import UNKNOWN
from ...signal._indicators.profile import log_ar_bands
from ...signal._indicators.spectra import (
    Spectra,
    band_means,
    proportional_bands,
    ranks_of_peaks,
    signals_per_chunk,
)

_STANDARD_ERRORS = 3


class Format1Diagnoser(Diagnoser):
    """A `Diagnoser` from a format 1 file. Fitting it again makes it a plain one."""

    references_: dict[str, Any]
    _stored = (
        "classes_",
        "healthy_classes_",
        "estimator_",
        "references_",
        "novelty_threshold_",
        "window_shape_",
    )

    def __sklearn_clone__(self) -> Diagnoser:
        return clone(Diagnoser(**self.get_params(deep=False)))

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None, **params: Any
    ) -> Self:
        """Train as `Diagnoser.fit` does."""
        self.__setstate__(clone(self).fit(X, y, groups, **params).__getstate__())
        del self.references_
        self.__class__ = Diagnoser  # type: ignore[assignment]
        return self

    def novelty_score(self, X: ArrayLike, **params: Any) -> FloatArray:
        """Give the larger of each window's distances in spectrum and in level."""
        _, spectrum, level, _, _ = self._compare(X, params)
        return self.novelty_threshold_ * np.maximum(spectrum, level)

    def diagnose(
        self, X: ArrayLike, groups: ArrayLike | None = None, **params: Any
    ) -> list[Verdict]:
        """Give each recording the class of most windows, unless it is too distant."""
        columns = self._compare(X, params)
        return [
            self._judge(name, *(column[rows] for column in columns))
            for name, rows in split_recordings(groups, len(columns[0])).items()
        ]

    def _compare(self, X: ArrayLike, params: dict[str, Any]) -> list[NDArray[Any]]:
        class_of = np.searchsorted(self.classes_, self.predict(X, **params))
        windows = validate_windows(self, X, reset=False)
        found = [
            _compare_windows(windows[rows], class_of[rows], self.references_)
            for rows in window_blocks(windows)
        ]
        return [class_of, *map(np.concatenate, zip(*found, strict=True))]

    def _judge(
        self,
        name: Any,
        class_of: Indices,
        spectrum: FloatArray,
        level: FloatArray,
        level_changes: FloatArray,
        peaks: FloatArray,
    ) -> Verdict:
        votes = np.bincount(class_of)
        k = votes.argmax()
        limits = {key: value[k] for key, value in self.references_["ceilings"].items()}
        chance = _STANDARD_ERRORS * limits["flicker"] / np.sqrt(len(peaks))
        rises = (peaks.mean(axis=0) - limits["highest"]) / (limits["headroom"] + chance)
        novelty = float(max(rises.max(), np.median(np.maximum(spectrum, level))))
        reason = None
        if novelty > 1:
            reason = (
                "spectrum" if max(rises.max(), np.median(spectrum)) > 1 else "level"
            )
        nearest = self.classes_.tolist()[k]
        return Verdict(
            recording=name,
            verdict=UNKNOWN if reason else nearest,
            nearest=nearest,
            agreement=int(votes[k]) / len(class_of),
            novelty=novelty,
            reason=reason,
            level_change=float(np.median(level_changes)),
            n_windows=len(class_of),
            likeliest=(nearest,),
        )


def _compare_windows(
    windows: NDArray[Any], class_of: Indices, references: dict[str, Any]
) -> tuple[FloatArray, ...]:
    """Give the distances in spectrum and level over their limits, the change of level,
    and the impulsiveness and peaks, of shape (n_windows, n_channels, n_peaks + 1).
    """  # noqa: D205
    _, n_channels, n_times = windows.shape
    size = max(1, signals_per_chunk(n_times) // n_channels)
    table = map_rows(_describe, windows, chunk_rows=size)
    excesses = [_excess_squares(table, view) for view in references["views"]]
    spectrum = np.max(
        [
            np.sqrt(np.maximum(excess.min(axis=1), 0))
            / view["reaches"][excess.argmin(1)]
            for excess, view in zip(excesses, references["views"], strict=True)
        ],
        axis=0,
    )
    # The level is compared with that of the nearest reference of the window's class.
    is_own = references["class"] == class_of[:, None]
    nearest = np.where(is_own, excesses[0], np.inf).argmin(axis=1)
    changes = table[..., -1] - references["level"][nearest]
    change = changes[np.arange(len(changes)), np.abs(changes).argmax(axis=1)]
    level = np.abs(change) / references["tolerance"][nearest]
    return spectrum, level, change, table[..., -len(ranks_of_peaks(n_times)) - 2 : -1]


def _excess_squares(table: FloatArray, view: dict[str, Any]) -> FloatArray:
    """Give the squared distance to each reference, less what is usual in its class."""
    points = table[..., view["columns"]].reshape(len(table), -1) * view["weights"]
    centres = view["centres"] * view["weights"]
    return euclidean_distances(points, centres, squared=True) - view["spreads"]


def _describe(windows: FloatArray) -> FloatArray:
    """Give the columns that the references' views index, in decibels."""
    spectra = Spectra(windows.reshape(-1, windows.shape[-1]))
    n_bins = spectra.power.shape[1] - 1
    spectrum = log_ar_bands(spectra, 128)
    reference = spectrum.mean(axis=1, keepdims=True)
    low = band_means(spectra.power, proportional_bands(n_bins // 16, 6))
    envelope = np.log(
        band_means(spectra.whitened_envelope_power, proportional_bands(n_bins // 8, 6))
    )
    columns = [
        spectrum - reference,
        np.log(low) - reference,
        spectra.impulsiveness,
        envelope - envelope.mean(axis=1, keepdims=True),
        spectra.impulsiveness.mean(axis=1),
        spectra.peaks,
        spectra.log_variance,
    ]
    table = np.column_stack(columns) * (10 / np.log(10))
    return table.reshape(*windows.shape[:-1], -1)
