"""Kernel estimators on tables of features.

The estimators check their input (`validation`), call `solvers.solve` and store a
`KernelModel`. `streaming` serves ``partial_fit``, and `calibration` ``predict_proba``.
"""

from ..kernels._kernel import Kernel
from .calibration import Calibration
from .classifier import WaveletKELMClassifier
from .elm import ELMClassifier
from .kpls import KPLSReducer
from .model import KernelModel
from .problem import LowRankSums, Solution
from .regressor import WaveletKELMRegressor
from .search import WaveletKELMClassifierCV
from .streaming import KeptRows

# The named tuples that a model file may hold.
RECORDS = (Calibration, KeptRows, Kernel, KernelModel, LowRankSums, Solution)

__all__ = [
    "ELMClassifier",
    "KPLSReducer",
    "WaveletKELMClassifier",
    "WaveletKELMClassifierCV",
    "WaveletKELMRegressor",
]
