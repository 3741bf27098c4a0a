"""Values and estimators as JSON, with their arrays set aside.

Estimators are named as users import them and rebuilt by their constructors, so a file
outlives both a move of our modules and a new parameter in scikit-learn.
"""

from typing import Any

import numpy as np

from .registry import (
    LOCAL_PARAMETERS,
    SKLEARN_MODULES,
    estimator_class,
    record_classes,
    stored_state,
)
from .stored import Stored, map_stored


def encode(value: Any, arrays: dict[str, Any]) -> Any:
    """Give a value as JSON can hold it; its arrays are added to ``arrays``."""
    name = type(value).__name__
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray | np.generic):
        key = str(len(arrays))
        arrays[key] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": key}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is list:
        return [encode(item, arrays) for item in value]
    if type(value) is tuple:
        return {"tuple": encode(list(value), arrays)}
    if type(value) is dict:
        return {"dict": encode([list(pair) for pair in value.items()], arrays)}
    if record_classes().get(name) is type(value):
        return {"record": encode([name, value._asdict()], arrays)}
    if estimator_class(name) is not type(value):
        raise ValueError(
            f"A model file cannot hold a {name}. It takes numbers, text, arrays, this "
            f"library's estimators, and {', '.join(SKLEARN_MODULES)}."
        )
    parameters = value.get_params(deep=False)
    kept = {k: v for k, v in parameters.items() if k not in LOCAL_PARAMETERS}
    return {"estimator": encode([name, kept, stored_state(value)], arrays)}


def decode(node: Any, arrays: Any) -> Any:
    """Undo `encode`, but leave each estimator as a `Stored`."""
    match node:
        case list():
            return [decode(item, arrays) for item in node]
        case {"array": key}:
            return arrays[key]
        case {"scalar": key}:
            return arrays[key][()]
        case {"objects": items}:
            return np.array(decode(items, arrays), dtype=object)
        case {"tuple": items}:
            return tuple(decode(items, arrays))
        case {"dict": pairs}:
            return dict(decode(pairs, arrays))
        case {"record": [name, fields]}:
            return record_classes()[name](**decode(fields, arrays))
        case {"estimator": parts}:
            return Stored(*decode(parts, arrays))
        case dict():
            raise ValueError(f"it holds an unknown kind of value, {list(node)}")
    return node


def build(content: Any) -> Any:
    """Turn each `Stored` of checked content into its estimator."""
    return map_stored(_build_estimator, content)


def _build_estimator(stored: Stored) -> Any:
    estimator = estimator_class(stored.name)(**stored.parameters)
    if stored.name in SKLEARN_MODULES:  # Their __setstate__ warns of a missing version.
        vars(estimator).update(stored.state)
    else:
        estimator.__setstate__(stored.state)
    return estimator
