"""Time, frequency and wavelet packet features."""

import warnings
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pywt

from .._core.validation import FloatArray, check_integer, check_option, check_real
from ..signal._indicators.packets import packet_statistics
from ..signal._indicators.statistics import (
    FREQUENCY_MOMENTS,
    SAMPLE_STATISTICS,
    SPECTRUM_STATISTICS,
    sample_statistics,
    spectrum_statistics,
)
from .base import FeatureExtractor

_DOMAINS = ("time", "frequency", "wavelet")
_MAX_LEVEL = 12
_MEAN_COLUMN = SAMPLE_STATISTICS.index("mean")


class MultiDomainFeatures(FeatureExtractor):
    """The 16 time, 13 frequency and 16 wavelet packet features of each signal.

    The formulas are in :doc:`/methods/features`. The columns differ widely in scale,
    so standardise them before a step that does not do so itself.

    Parameters
    ----------
    fs : float, default=1.0
        The sampling rate. It sets the unit of the columns that are frequencies.
    domains : str or sequence of str, default=("time", "frequency", "wavelet")
        The groups of features to compute. They always come in the default's order.
    wavelet : str, default="db5"
        The name of a discrete wavelet in PyWavelets. With an orthogonal one, the band
        energies add up to the signal's.
    level : int, default=3
        The depth of the packet tree. It gives ``2**level`` energies and as many
        entropies.
    n_jobs : int, default=None
        The number of workers, as in joblib.
    verbose : int, default=0
        If true, show a progress bar.

    Attributes
    ----------
    domains_ : tuple of str
        The groups of features, in the order of the columns.
    filters_ : ndarray of shape (2, n_taps)
        The wavelet's low-pass and high-pass filters.
    window_shape_ : tuple of int
        The shape of one window.
    n_features_in_ : int
        The length of axis 1 of the input.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The column names, if the input was a frame with string names.

    Examples
    --------
    >>> import numpy as np
    >>> tone = np.sin(2 * np.pi * 125 * np.arange(1000) / 1000)
    >>> extractor = MultiDomainFeatures(fs=1000)
    >>> values = extractor.fit_transform([tone])[0].round(6).tolist()
    >>> features = dict(zip(extractor.get_feature_names_out(), values))
    >>> len(features), features["time_kurtosis"], features["spectrum_peak_frequency"]
    (45, 1.5, 125.0)
    """

    _stored = ("window_shape_", "domains_", "filters_")

    def __init__(
        self,
        fs: float = 1.0,
        domains: str | Sequence[str] = _DOMAINS,
        wavelet: str = "db5",
        level: int = 3,
        *,
        n_jobs: int | None = None,
        verbose: int = 0,
    ) -> None:
        self.fs = fs
        self.domains = domains
        self.wavelet = wavelet
        self.level = level
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _prepare(self, n_times: int) -> None:
        check_real("fs", self.fs, high=1e100)
        level = check_integer("level", self.level, 1, _MAX_LEVEL)
        self.domains_ = _check_domains(self.domains)
        self.filters_ = _wavelet_filters(self.wavelet)
        if "wavelet" in self.domains_ and n_times < 2**level:
            warnings.warn(
                f"Windows of {n_times} samples are too short for level {level}; they "
                f"are padded with zeros to {2**level}.",
                stacklevel=3,
            )

    def _chunk_samples(self) -> int:
        return 2**16  # A chunk, its centred copy and its spectrum stay in cache.

    def _names(self) -> list[str]:
        names = {
            "time": [f"time_{name}" for name in SAMPLE_STATISTICS + FREQUENCY_MOMENTS],
            "frequency": [f"spectrum_{name}" for name in SPECTRUM_STATISTICS],
            "wavelet": [
                f"wavelet_{name}{band}"
                for name in ("energy", "entropy")
                for band in range(2 ** int(self.level))
            ],
        }
        return [name for domain in self.domains_ for name in names[domain]]

    def _compute(self, signals: FloatArray, /, *window_values: Any) -> FloatArray:
        samples, centred = sample_statistics(signals)
        blocks = []
        if "time" in self.domains_ or "frequency" in self.domains_:
            moments, spectrum = spectrum_statistics(centred, float(self.fs))
        if "time" in self.domains_:
            blocks += [samples, moments]
        if "frequency" in self.domains_:
            blocks.append(spectrum)
        if "wavelet" in self.domains_:
            means, level = samples[:, _MEAN_COLUMN], int(self.level)
            blocks.append(packet_statistics(centred, means, self.filters_, level))
        return np.concatenate(blocks, axis=1)


def _check_domains(domains: Any) -> tuple[str, ...]:
    is_list = isinstance(domains, Collection) and not isinstance(domains, str)
    chosen = {
        check_option("Each of domains", domain, _DOMAINS)
        for domain in (domains if is_list and len(domains) else [domains])
    }
    return tuple(domain for domain in _DOMAINS if domain in chosen)


def _wavelet_filters(name: Any) -> FloatArray:
    if not (isinstance(name, str) and name in pywt.wavelist(kind="discrete")):
        raise ValueError(
            "wavelet must be a name in pywt.wavelist(kind='discrete'), such as 'db5' "
            f"or 'sym8'; got {name!r}."
        )
    return np.array(pywt.Wavelet(name).filter_bank[:2])
