"""Format 1 to format 2: the kernel models.

Format 1 spread a model over the estimator's attributes, which are now gathered into
records. `ELMClassifier` and `WaveletKELMClassifierCV` store what they did then.
"""

from typing import Any

import numpy as np

from ..._kernel_models.calibration import Calibration
from ..._kernel_models.model import KernelModel
from ..._kernel_models.problem import LowRankSums, Solution
from ..._kernel_models.streaming import KeptRows
from ...kernels._kernel import Kernel

State = dict[str, Any]

_UNCHANGED = (
    *("n_features_in_", "feature_names_in_", "_sklearn_output_config"),
    *("classes_", "class_weight_", "n_samples_seen_", "_target_shape"),
    *("n_components_", "_mean", "_deviation"),
)


def _migrate(parameters: State, old: State) -> tuple[State, State]:
    new = {name: old[name] for name in _UNCHANGED if name in old}
    if "_kernel" in old:  # Without it, the last fit had failed.
        new["_model"] = _model(old)
        if "_kept" in old:
            new["_kept_rows"] = _kept_rows(old["_kept"])
        if "_sharpness" in old:
            new["_calibration"] = _calibration(old)
    return parameters, new


def _model(old: State) -> KernelModel:
    has_sums = old.get("_moments") is not None
    solution = Solution(
        support=old["support_"],
        coef=old["dual_coef_"],
        intercept=old["intercept_"],
        class_starts=old.get("_class_starts"),
        n_iter=old.get("n_iter_"),
        precision=old["_precision"],
        sums=LowRankSums(old["_whitener"], old["_moments"]) if has_sums else None,
    )
    return KernelModel(
        kernel=Kernel(**old["_kernel"]),
        solver=old["solver_"],
        solution=solution,
        support_vectors=old["support_vectors_"],
        n_support=old.get("n_support_", np.array([len(solution.support)], np.int32)),
        present=old.get("_present", np.ones(1, bool)),
        feature_coef=old.get("coef_"),
    )


def _kept_rows(kept: State | None) -> KeptRows | None:
    if kept is None:
        return None
    return KeptRows(kept["other_rows"], kept["y"], kept["weights"], kept["numbers"])


def _calibration(old: State) -> Calibration | None:
    if old["_sharpness"] is None:
        return None
    held, class_weight = old["_held_out"], old["class_weight_"]
    labels = held.get("labels", np.empty(0, np.intp))
    return Calibration(
        inverse_temperature=old["_sharpness"],
        offsets=np.zeros(len(class_weight)),
        scores=held.get("scores", np.empty((0, len(class_weight)))),
        labels=labels,
        weights=held.get("weights", np.empty(0)) / class_weight[labels],
    )


# The name of a fitted estimator, and (parameters, state) -> (parameters, state).
MIGRATIONS: dict[str, Any] = dict.fromkeys(
    ("KPLSReducer", "WaveletKELMClassifier", "WaveletKELMRegressor"), _migrate
)
