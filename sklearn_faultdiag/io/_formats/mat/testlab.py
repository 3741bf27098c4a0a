"""The structs in which Simcenter Testlab exports its time signals."""

import numpy as np

from ..._contents import Location
from ..._errors import SPECTRUM, ReadError
from ..._timebase import stated_timing
from ..._variables.variable import Variable, as_text
from ..._words import SECONDS

_SAMPLES = "y_values", "values"


def merge_testlab_structs(variables: list[Variable]) -> list[Variable]:
    """Replace the fields of each such struct by one variable that holds their facts."""
    roots = [v.location[:-2] for v in variables if v.location[-2:] == _SAMPLES]
    has_spectra = False
    for root in roots:
        fields = {
            v.location[len(root) :]: v
            for v in variables
            if v.location[: len(root)] == root
        }
        if ("x_values", "increment") not in fields:
            continue
        variables = [v for v in variables if v.location[: len(root)] != root]
        axis = _text(fields, ("x_values", "quantity", "label")) or ["s"]
        if axis[0].casefold() in SECONDS:
            variables.append(_merge(root, fields))
        else:
            has_spectra = True
    if has_spectra and not any(variable.length for variable in variables):
        raise ReadError(SPECTRUM)
    return variables


def _merge(root: Location, fields: dict[Location, Variable]) -> Variable:
    signal = fields[_SAMPLES]
    signal.name, signal.location = ".".join(root), root
    step = _number(fields, ("x_values", "increment"), 0)
    timing = stated_timing({1 / step} if step > 0 else set())
    signal.timing = timing._replace(
        start=_number(fields, ("x_values", "start_value"), 0)
    )
    names = _text(fields, ("function_record", "name"))
    if signal.length and len(names) == signal.n_channels:
        signal.columns = names
    # The values are stored in SI units; this scaling takes them to the unit named.
    quantity = "y_values", "quantity"
    factor = _number(fields, (*quantity, "unit_transformation", "factor"), 1)
    offset = _number(fields, (*quantity, "unit_transformation", "offset"), 0)
    if (factor, offset) != (1, 0):
        load = signal.load
        signal.load = lambda: load() * factor + offset
    signal.unit = next(iter(_text(fields, (*quantity, "label"))), "")
    return signal


def _number(fields: dict[Location, Variable], key: Location, default: float) -> float:
    return float(np.ravel(fields[key].values())[0]) if key in fields else default


def _text(fields: dict[Location, Variable], key: Location) -> list[str]:
    return as_text(fields[key].values()) if key in fields else []
