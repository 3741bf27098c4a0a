"""Whether `explain` finds a fault that was put in one band of one channel."""

import numpy as np
from scipy.signal import butter, sosfilt
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_faultdiag import EntropyFeatures, VMDTransformer, WaveletKELMClassifier
from sklearn_faultdiag.evaluation import explain
from sklearn_faultdiag.pipelines import make_diagnoser, make_kpls_kelm

from .harness import publish

FS, N_CHANNELS, N_TIMES, N_BANDS = 8000, 3, 1024, 16
N_RECORDINGS, WINDOWS_PER_RECORDING, N_MACHINES = 8, 8, 10
MODELS = {
    "make_diagnoser": make_diagnoser,
    "make_kpls_kelm": make_kpls_kelm,
    "VMD, dispersion entropy": lambda: make_pipeline(
        VMDTransformer(max_sweeps=50),
        EntropyFeatures("dispersion"),
        StandardScaler(),
        WaveletKELMClassifier(),
    ),
}


def record(rng, channel, band, rise_db, mesh):
    """Give windows, labels and recordings. The fault raises its band's noise."""
    t = np.arange(WINDOWS_PER_RECORDING * N_TIMES) / FS
    resonance = butter(8, np.add(band, [10, -10]), "bandpass", fs=FS, output="sos")
    recordings = []
    for number in range(N_RECORDINGS):
        x, speed = rng.normal(size=(N_CHANNELS, len(t))), rng.uniform(0.97, 1.03)
        x += 3 * np.sin(2 * np.pi * 29 * speed * t)
        x += 2 * np.sin(2 * np.pi * mesh * speed * t)
        if number % 2:
            fault = sosfilt(resonance, rng.normal(size=len(t)))
            x[channel] += np.sqrt(10 ** (rise_db / 10) - 1) * fault
        x *= rng.uniform(0.8, 1.25)
        recordings.append(x.reshape(N_CHANNELS, -1, N_TIMES).swapaxes(0, 1))
    groups = np.repeat(np.arange(N_RECORDINGS), WINDOWS_PER_RECORDING)
    return np.concatenate(recordings), np.array(["healthy", "worn"])[groups % 2], groups


def explanation_accuracy():
    """Count the simulated machines on which the faulty band, of 48, is ranked first.

    A machine has three channels, strong tones, and a gain and speed for each recording.
    The fault is noise in one of 16 bands of one channel, both drawn at random. Accuracy
    is the model's, on the held-out windows.
    """
    for name, make_model in MODELS.items():
        for rise_db in 15, 6:
            hits, accuracies = 0, []
            for rng in np.random.default_rng(0).spawn(N_MACHINES):
                channel, first = rng.integers(N_CHANNELS), rng.integers(1, N_BANDS)
                band = tuple(FS / 2 / N_BANDS * np.array([first, first + 1]))
                machine = channel, band, rise_db, rng.uniform(500, 3500)
                X, y, groups = record(rng, *machine)
                model = make_model()
                metadata = {"groups": groups} if hasattr(model, "diagnose") else {}
                model.fit(X, y, **metadata)
                found = explain(model, *record(rng, *machine)[:2], fs=FS)
                best = found.bands[0]
                hits += (best.channel, best.band) == (f"x{channel}", band)
                accuracies.append(found.accuracy)
            yield {
                "Model": name,
                "The band rises by": f"{rise_db} dB",
                "Accuracy (%)": f"{100 * np.mean(accuracies):.0f}",
                "That band first": f"{hits} of {N_MACHINES}",
            }


if __name__ == "__main__":
    publish(explanation_accuracy)
