"""Arrow's arrays as NumPy's. Its own conversion imports pandas, which takes long."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

_FLOATS = {"halffloat": "f2", "float": "f4", "double": "f8"}
_TIMES = {"timestamp": "M8", "duration": "m8", "time64": "m8"}


def to_numpy(array: Any) -> NDArray[Any]:
    """View an array of numbers or times, with NaN or NaT for null."""
    name = str(array.type).partition("[")[0]
    if name.startswith(("decimal", "date", "time32")):
        wider = {"dec": "float64", "dat": "timestamp[ms]", "tim": "time64[us]"}
        return to_numpy(array.cast(wider[name[:3]]))
    is_time = name in _TIMES
    dtype = f"{_TIMES[name]}[{array.type.unit}]" if is_time else _FLOATS.get(name, name)
    valid, data = array.buffers()
    values: Any = np.frombuffer(data, dtype, array.offset + len(array))
    if array.null_count:
        bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
        missing = np.array("NaT", dtype) if is_time else np.nan
        values = np.where(bits[: len(values)], values, missing)
    return values[array.offset :]
