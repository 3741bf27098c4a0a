"""The recipe with one thing taken out, and settings beyond the protocols."""

import numpy as np

from sklearn_faultdiag.pipelines import make_diagnoser

from . import protocols


def variants():
    """Yield the name of each variant, and a function that makes its classifier."""

    def changed(**parameters):
        return lambda: make_diagnoser().estimator.set_params(**parameters)

    yield "The recipe", changed()
    yield "No noise in the augmentation", changed(noise_levels=())
    yield "No other augmentation", changed(variations=())
    yield "The augmented model alone", changed(members=())


def by_condition(data):
    """Train on each condition in turn, and test on the others."""
    chosen = [data.condition == value for value in np.unique(data.condition)]
    return data, [(np.flatnonzero(rows), np.flatnonzero(~rows)) for rows in chosen]


def in_noise(data, splits, slope):
    """Test on copies of the windows at -4 dB, in noise of power 1 / f**slope."""
    white = np.random.default_rng(0).standard_normal(data.X.shape)
    spectra = np.fft.rfft(white)
    spectra *= np.maximum(np.arange(spectra.shape[-1]), 1) ** (-slope / 2)
    noise = np.fft.irfft(spectra, white.shape[-1])
    noise *= 10 ** (4 / 20) * (data.X.std(axis=-1) / noise.std(axis=-1))[..., None]
    n_rows = len(data.y)
    doubled = data.take(np.tile(np.arange(n_rows), 2))
    doubled.X[n_rows:] += noise
    return doubled, [(train, test + n_rows) for train, test in splits]


def other_settings():
    """Yield a name, the windows and the splits of each setting beyond the protocols."""

    def cwru(**selection):
        selection = {"load": [1, 2, 3], "healthy": False} | selection
        return by_condition(protocols.load_cwru(**selection))

    def in_time(data):
        early = data.number < protocols.NOISE_TRAINING_WINDOWS
        return data, [(np.flatnonzero(early), np.flatnonzero(~early))]

    yield "load, fan-end faults and sensor", *cwru(faulty_end="FE", channel="FE")
    yield "load, base sensor", *cwru(channel="BA")
    yield "load, both sensors together", *cwru(channel=["DE", "FE"])
    for window in 1024, 16384:
        yield f"load, windows of {window:,}", *cwru(window=window)
        for name, load in ("uestc", protocols.load_uestc), ("hit", protocols.load_hit):
            yield f"speed-{name}, windows of {window:,}", *by_condition(load(window))
    uestc, hit = protocols.load("speed-uestc"), protocols.load("speed-hit")
    yield "noise, brown, on UESTC", *in_noise(*in_time(uestc), slope=2)
    yield "noise, blue, on UESTC", *in_noise(*in_time(uestc), slope=-1)
    yield "noise, pink, on HIT", *in_noise(*in_time(hit), slope=1)
    yield "speed-uestc in pink noise", *in_noise(*by_condition(uestc), slope=1)
    yield "speed-hit in pink noise", *in_noise(*by_condition(hit), slope=1)
    yield "load in white noise", *in_noise(*cwru(), slope=0)
