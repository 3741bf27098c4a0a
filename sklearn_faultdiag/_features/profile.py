"""The features of the recommended recipe."""

from collections.abc import Sequence
from typing import Any

from .._core.validation import FloatArray, check_option
from ..signal._indicators.profile import (
    PARTS,
    ProfileSettings,
    part_width,
    spectral_profile,
)
from ..signal._indicators.spectra import Spectra, signals_per_chunk
from .base import FeatureExtractor


class SpectralProfile(FeatureExtractor):
    """The shape of each signal's spectrum, and how it varies within the window.

    Every column is the natural logarithm of a ratio of powers, so no scaler is needed
    and none depends on a signal's level or offset. No rate, speed or geometry is
    needed. It is meant for windows of 1,024 samples or more.

    Parameters
    ----------
    parts : sequence of str, optional
        The columns to give, in order. By default, all five parts.

        - ``"spectrum"``: an autoregressive spectrum of order 128 in 128 equal bands,
          over its geometric mean. It shows resonances and strong lines.
        - ``"low"``: the periodogram up to 1/8 of the sampling rate, over the same
          mean, in bands a twentieth as wide as their frequency. It shows shaft orders
          and gear meshes.
        - ``"impulsiveness"``: in each of 64 bands, the mean square of the power of
          128-sample frames over its mean, squared. The ratio is 1 for a tone, 2 for
          noise and more for impacts.
        - ``"envelope"``: the spectrum of the whitened, rectified signal up to 1/16 of
          the sampling rate, over its geometric mean, in bands a sixth as wide as their
          frequency. It shows the rate of impacts and of modulation.
        - ``"summary"``: what does not move with speed. The mean impulsiveness; the
          1st, 2nd, 4th, ... highest bin over the median bin, in the spectra of the
          signal, its envelope, the whitened envelope and the whitened signal; and the
          mean power over its geometric mean in seven bands of two octaves. These few
          columns are multiplied by 12, to count beside the many others.

        Longer windows give more columns in ``"low"``, ``"envelope"`` and ``"summary"``.
    n_jobs : int, default=None
        The number of workers, as in joblib.
    verbose : int, default=0
        If true, show a progress bar.

    Attributes
    ----------
    settings_ : named tuple
        The numbers of bands and the weight above, which a saved model keeps.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> import numpy as np
    >>> noise = np.random.default_rng(0).normal(size=2048)
    >>> x = np.sin(2 * np.pi * 0.3 * np.arange(2048)) + noise
    >>> profile = SpectralProfile(["spectrum"]).fit([x])
    >>> profile.get_feature_names_out()[profile.transform([x]).argmax()]
    'spectrum76'
    """

    _stored = ("window_shape_", "settings_")

    def __init__(
        self,
        parts: Sequence[str] = tuple(PARTS),
        *,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.parts = parts
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _prepare(self, n_times: int) -> None:
        if not (isinstance(self.parts, list | tuple) and self.parts):
            raise ValueError(
                f"parts must be a list of one or more of {tuple(PARTS)}; got "
                f"{self.parts!r}."
            )
        for part in self.parts:
            check_option("Each of parts", part, PARTS)
        self.settings_ = ProfileSettings()

    def _chunk_samples(self) -> int:
        return signals_per_chunk(self.window_shape_[-1]) * self.window_shape_[-1]

    def _names(self) -> list[str]:
        return [
            f"{part}{band}"
            for part in dict.fromkeys(self.parts)
            for band in range(part_width(part, self.window_shape_[-1], self.settings_))
        ]

    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        parts = dict.fromkeys(self.parts)
        return spectral_profile(Spectra(signals), parts, self.settings_)
