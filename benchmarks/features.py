"""Speed and memory of the feature extractors and their functions, on real windows."""

import functools
import warnings

import numpy as np
import pywt
from scipy import signal as scipy_signal

from benchmarks import harness, protocols
from benchmarks.harness import compare
from sklearn_faultdiag import ARSpectrumEnergy, EnvelopeFeatures, MultiDomainFeatures
from sklearn_faultdiag.signal import (
    ar_spectrum,
    burg,
    defect_orders,
    envelope_spectrum,
    kurtosis_band,
)

FS, SPEED = 20_000, 20.0
ORDERS = defect_orders(9, 7.94, 39.04)
SHAPES = [(1, 256), (500, 256), (1, 2048), (200, 2048), (1, 16_384), (20, 16_384)]
SHAPES += [(1, 200_000), (5, 200_000)]
BUDGET = 0.2


@functools.cache
def recording():
    uestc = protocols.load_uestc(250_000)
    return uestc.X[uestc.condition == 60 * SPEED].ravel()


def windows(n_windows, n_times):
    return np.resize(recording(), (n_windows, n_times))


def transform(extractor, X):
    return functools.partial(extractor.fit(X).transform, X)


def gap(ours, theirs):
    return f"outputs differ by {abs(ours - theirs).max() / abs(theirs).max():.0e}"


def statsmodels_burg(X, order):
    from statsmodels.regression.linear_model import burg

    return np.array([burg(x, order)[0] for x in X])


def ar_speed():
    cases = [(shape, 20, 32) for shape in SHAPES]
    cases += [((50, 4096), order, order) for order in (64, 256)]
    for shape, order, n_bands in cases:
        X = windows(*shape)
        peer = functools.partial(statsmodels_burg, X, order)
        yield compare(
            f"ARSpectrumEnergy({order}, {n_bands}), {shape[0]} x {shape[1]:,}",
            transform(ARSpectrumEnergy(order, n_bands), X),
            "statsmodels' Burg alone",
            peer,
            target=5 if order == 20 else None,
            note=gap(-burg(X, order).coefficients[:, 1:], peer()),
            budget=BUDGET,
        )
    for n_times in 256, 200_000:
        yield from ar_function_rows(windows(1, n_times))


def ar_function_rows(X):
    def peer_shape():
        a = np.append(1, -statsmodels_burg(X, 20))
        return abs(scipy_signal.freqz(1, a, 513, include_nyquist=True)[1]) ** 2

    size, density, shape = f"1 x {X.size:,}", ar_spectrum(X[0])[1], peer_shape()
    yield compare(
        f"burg, {size}",
        lambda: burg(X[0]),
        "statsmodels",
        lambda: statsmodels_burg(X, 20),
        budget=BUDGET,
    )
    yield compare(
        f"ar_spectrum, {size}",
        lambda: ar_spectrum(X[0]),
        "statsmodels and freqz",
        peer_shape,
        note=gap(density / density.sum(), shape / shape.sum()),
        budget=BUDGET,
    )


def transforms_alone(X):
    np.fft.rfft(X)
    return pywt.WaveletPacket(X, "db5", "periodization", 3).get_level(3, "freq")


def multi_domain_speed():
    """The target is at most 1.4 times the cost of the two transforms alone."""
    for shape in SHAPES:
        X = windows(*shape)
        ours = transform(MultiDomainFeatures(FS), X)
        energies = [(node.data**2).sum(axis=1) for node in transforms_alone(X)]
        yield compare(
            f"MultiDomainFeatures, {shape[0]} x {shape[1]:,}",
            ours,
            "rfft and WaveletPacket alone",
            functools.partial(transforms_alone, X),
            target=round(1 / 1.4, 3),
            note=gap(ours()[:, 29:37], np.transpose(energies)),
            budget=BUDGET,
        )
    yield tsfel_row(windows(10, 2048))


def tsfel_row(X):
    import tsfel

    settings = tsfel.get_features_by_domain(["statistical", "spectral"])

    def peer():
        with warnings.catch_warnings(action="ignore"):
            return tsfel.time_series_features_extractor(
                settings,
                X.ravel(),
                fs=FS,
                window_size=X.shape[1],
                verbose=0,
                n_jobs=None,
            )

    return compare(
        f"MultiDomainFeatures, {len(X)} x {X.shape[1]:,}",
        transform(MultiDomainFeatures(FS), X),
        "tsfel, statistical and spectral",
        peer,
        note=f"its {peer().shape[1]} features are not the same ones",
        budget=BUDGET,
    )


def scipy_envelope_spectrum(x):
    envelope = abs(scipy_signal.hilbert(x - x.mean()))
    return abs(np.fft.rfft(envelope - envelope.mean())) * 2 / len(x)


def scipy_bank(x, n_levels, measure):
    """Band-pass a signal as the library's filter bank does, and measure each band."""
    for level in range(n_levels):
        for low in np.arange(2 ** (level + 1) - 1) / 2 ** (level + 1):
            edges = np.clip([low, low + 2.0**-level], 0.001, 0.999)
            measure(scipy_signal.sosfilt(band_pass(*edges), x))


@functools.cache
def band_pass(low, high):
    return scipy_signal.butter(4, [low, high], "bandpass", output="sos")


def spectral_kurtosis(x):
    power = abs(scipy_signal.hilbert(x)) ** 2
    return np.mean(power**2) / power.mean() ** 2 - 2


def envelope_speed():
    for n_times in 4096, 20_000, 200_000:
        yield from envelope_rows(windows(1, n_times)[0])


def envelope_rows(x):
    size = f"1 x {len(x):,}"
    yield compare(
        f"envelope_spectrum, {size}",
        lambda: envelope_spectrum(x, FS),
        "SciPy's hilbert and rfft",
        lambda: scipy_envelope_spectrum(x),
        note=gap(envelope_spectrum(x)[1][:-1], scipy_envelope_spectrum(x)[:-1]),
        budget=BUDGET,
    )
    yield compare(
        f"kurtosis_band, {size}",
        lambda: kurtosis_band(x, FS),
        "SciPy's sosfilt and hilbert",
        lambda: scipy_bank(x, 5, spectral_kurtosis),
        note="the same 57 bands, not whitened",
        budget=BUDGET,
    )
    yield compare(
        f"EnvelopeFeatures, {size}",
        transform(EnvelopeFeatures(FS, SPEED, ORDERS), x[None]),
        "SciPy's sosfilt, hilbert and rfft",
        lambda: scipy_bank(x, 4, scipy_envelope_spectrum),
        note="the spectra alone of the same 26 bands",
        budget=BUDGET,
    )


def memory_row(extractor, shape):
    X = np.empty(shape)
    rng = np.random.default_rng(0)
    extractor.fit_transform(rng.normal(size=(2, 20_000)))
    rng.standard_normal(out=X)
    before = harness.peak_megabytes()
    extractor.fit_transform(X)
    return {
        "Work": f"{type(extractor).__name__}, {shape[0]:,} x {shape[1]:,}",
        "Input": f"{X.nbytes / 1e6:.0f} MB",
        "Peak above the input": f"{harness.peak_megabytes() - before:.0f} MB",
    }


def features_memory():
    envelope = EnvelopeFeatures(FS, SPEED, ORDERS)
    for extractor in ARSpectrumEnergy(), MultiDomainFeatures(), envelope:
        for shape in (6000, 4096), (2, 2_000_000):
            yield harness.in_fresh_process(memory_row, extractor, shape)


if __name__ == "__main__":
    harness.publish(ar_speed, multi_domain_speed, envelope_speed, features_memory)
