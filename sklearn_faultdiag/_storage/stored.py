"""An estimator as a file holds it: the form on which migrations work."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass
class Stored:
    """An estimator that is not built yet.

    Attributes
    ----------
    name : str
        Its class, as users import it.
    parameters : dict
        The arguments of its constructor.
    state : dict
        Its fitted attributes; empty if it is not fitted.
    """

    name: str
    parameters: dict[str, Any]
    state: dict[str, Any]


def map_stored(function: Callable[[Stored], Any], value: Any) -> Any:
    """Replace each `Stored` in a value by the function's result, inner ones first."""
    if isinstance(value, Stored):
        parts = map_stored(function, [value.parameters, value.state])
        return function(Stored(value.name, *parts))
    if isinstance(value, dict):
        return {key: map_stored(function, item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        items = (map_stored(function, item) for item in value)
        return getattr(value, "_make", type(value))(items)
    return value
