"""
Which frequencies decide?
=========================

A simulated machine has two sensors. Its fault excites a resonance near 2,650 Hz, which
only the fan-end sensor picks up. A pipeline of VMD and entropies learns the fault, and
``explain`` finds the resonance again, on recordings that the model has not seen.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.signal import butter, sosfilt
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from sklearn_faultdiag import EntropyFeatures, VMDTransformer, WaveletKELMClassifier
from sklearn_faultdiag.evaluation import explain
from sklearn_faultdiag.plot import ExplanationDisplay

fs, rng = 8000, np.random.default_rng(0)


def record(n_windows=40, n_times=1024):
    y = np.resize(["healthy", "faulty"], n_windows)
    mesh = np.sin(2 * np.pi * 900 * np.arange(n_times) / fs)
    X = rng.normal(size=(n_windows, 2, n_times)) + 2 * mesh
    resonance = butter(4, [2550, 2720], "bandpass", fs=fs, output="sos")
    X[y == "faulty", 1] += 5 * sosfilt(resonance, rng.normal(size=X[::2, 1].shape))
    return X, y


model = make_pipeline(
    VMDTransformer(n_modes=3),
    EntropyFeatures(["sample", "dispersion"]),
    StandardScaler(),
    WaveletKELMClassifier(),
).fit(*record())
explanation = explain(model, *record(), fs=fs, channel_names=["drive end", "fan end"])
print(explanation)

# %%
# Each window takes one band, mode or feature from a window of the other class. A share
# of 100% means that the model's scores then become those of the other class.

figure, axes = plt.subplots(3, figsize=(9, 8), layout="constrained")
for ax, kind in zip(axes, ["bands", "modes", "features"], strict=True):
    ExplanationDisplay.from_explanation(explanation, kind, max_bars=6, ax=ax)
    ax.set_title(kind.capitalize())
plt.show()
