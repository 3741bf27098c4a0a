"""The one base class of the classifier, the regressor and kernel PLS."""

from typing import Any

from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .model import KernelModel
from .validation import call_kernel, check_new_rows, check_training_data

# `_store` derives these from `_model`. Saving them would write its arrays twice.
_DERIVED = (
    *("support_", "support_vectors_", "dual_coef_", "intercept_", "coef_"),
    *("gamma_", "a_", "solver_", "n_support_", "n_iter_", "_columns"),
)


class KernelEstimator(BaseEstimator):
    """Holds a `KernelModel` as ``_model``, and shows it in the public attributes."""

    kernel: Any

    def _check_training_data(
        self, X: Any, y: Any, *, reset: bool = True, multi_output: bool = False
    ) -> tuple[Any, NDArray[Any]]:
        if reset:  # A fit that fails must not leave a mixture of two models.
            self.__dict__.pop("_model", None)
        if callable(self.kernel):
            self._X_fit = X
        return check_training_data(self, X, y, reset=reset, multi_output=multi_output)

    def _check_new_data(self, X: Any) -> Any:
        if not hasattr(
            self, "_model"
        ):  # Faster than calling check_is_fitted each time.
            check_is_fitted(self)
        if callable(self.kernel):
            return call_kernel(self.kernel, X, self._X_fit)
        return check_new_rows(self, X)

    def _store(self, model: KernelModel) -> None:
        self._model, self._columns = model, model.columns()
        kernel, solution = model.kernel, model.solution
        self.support_, self.support_vectors_ = solution.support, model.support_vectors
        self.dual_coef_, self.intercept_ = solution.coef, solution.intercept
        self.gamma_, self.a_, self.solver_ = kernel.gamma, kernel.a, model.solver
        self.__dict__.pop("coef_", None)
        if model.feature_coef is not None:
            self.coef_ = model.feature_coef

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return {name: value for name, value in state.items() if name not in _DERIVED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_model" in state:
            self._store(self._model)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags
