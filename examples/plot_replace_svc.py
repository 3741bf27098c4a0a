"""
Replace SVC
===========

The same code runs with either class. The first figure compares their decision
boundaries on simulated data, and the second compares their speed.
"""

import time

import matplotlib.pyplot as plt
from sklearn.datasets import make_blobs, make_classification
from sklearn.inspection import DecisionBoundaryDisplay
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

from sklearn_faultdiag import WaveletKELMClassifier

MODELS = SVC, WaveletKELMClassifier

# %%
# Decision boundaries
# -------------------
# The points are test rows, and the shading is the predicted class.

X, blob = make_blobs(600, centers=6, cluster_std=1.5, random_state=6)
X_train, X_test, y_train, y_test = train_test_split(X, blob % 3, random_state=0)

_, axes = plt.subplots(1, 2, figsize=(9, 4), sharey=True, layout="constrained")
for Model, ax in zip(MODELS, axes, strict=True):
    model = Model(C=10).fit(X_train, y_train)
    display = DecisionBoundaryDisplay.from_estimator(
        model, X, response_method="predict", grid_resolution=250, alpha=0.25, ax=ax
    )
    colours = display.surface_.cmap
    ax.scatter(*X_test.T, c=y_test, cmap=colours, edgecolors="black", s=20)
    accuracy = model.score(X_test, y_test)
    ax.set_title(f"{Model.__name__}: {accuracy:.0%} correct")
    ax.set_xlabel("Simulated feature 1")
axes[0].set_ylabel("Simulated feature 2")

# %%
# Time to fit and predict
# -----------------------
# The faster of two runs is shown, since the first may include compilation.

_, ax = plt.subplots(layout="constrained")
sizes = [100, 300, 1000, 3000]
X, y = make_classification(
    6000, 45, n_informative=15, n_classes=10, class_sep=2, random_state=0
)


def seconds(model, n_rows):
    start = time.perf_counter()
    model.fit(X[:n_rows], y[:n_rows]).predict(X[-n_rows:])
    return time.perf_counter() - start


for Model in MODELS:
    times = [min(seconds(Model(C=10), n_rows) for _ in range(2)) for n_rows in sizes]
    ax.loglog(sizes, times, "o-", label=Model.__name__)
ax.set(xlabel="Simulated rows", ylabel="Fit and predict (s)")
ax.legend()
plt.show()
