"""The model file: a NumPy archive of plain arrays, and JSON that says how they nest.

Loading builds only estimators from a fixed list, and runs nothing from the file. They
are named as users import them and rebuilt by their constructors, so a file outlives
both a move of our modules and a new parameter in scikit-learn.
"""

import json
import os
import zipfile
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

import sklearn_faultdiag

from .._core.files import write_atomically

FORMAT_VERSION = 1
_MANIFEST = "sklearn_faultdiag_model"
_MAX_BYTES = 8 * 10**9
_SKLEARN_HOMES = {
    "Pipeline": "sklearn.pipeline",
    "FeatureUnion": "sklearn.pipeline",
    "StandardScaler": "sklearn.preprocessing",
    "MinMaxScaler": "sklearn.preprocessing",
    "RobustScaler": "sklearn.preprocessing",
    "Normalizer": "sklearn.preprocessing",
    "PCA": "sklearn.decomposition",
}
# These belong to the machine that trained. A file must not choose where we write.
_LOCAL_PARAMETERS = ("memory", "n_jobs", "verbose")


def save(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    """Write plain values, arrays and estimators, atomically."""
    arrays: dict[str, Any] = {}
    manifest = {
        "format_version": FORMAT_VERSION,
        "library_version": sklearn_faultdiag.__version__,
        "content": _encode(content, arrays),
    }
    arrays[_MANIFEST] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    with write_atomically(path) as file:
        np.savez(file, **arrays)


def load(path: str | os.PathLike[str], build: Callable[..., Any]) -> Any:
    """Call ``build`` with what `save` wrote, or say why the file is not that."""
    with Path(path).expanduser().open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                entries = zipfile.ZipFile(file).infolist()
                if sum(entry.file_size for entry in entries) > _MAX_BYTES:
                    raise ValueError(f"it holds over {_MAX_BYTES / 1e9:g} GB")
                if _MANIFEST not in archive:
                    raise ValueError("it is an archive of something else")
                manifest = json.loads(archive[_MANIFEST].tobytes())
                if manifest["format_version"] <= FORMAT_VERSION:
                    return build(**_decode(manifest["content"], archive))
        except Exception as error:  # Damage can make any step fail, in any way.
            raise ValueError(
                f"{path} is not a sklearn_faultdiag model, or is damaged or cut short "
                f"({error}). Give a file that `faultdiag train` or Model.save wrote."
            ) from error
    raise ValueError(
        f"{path} has format version {manifest['format_version']}, from a newer "
        f"sklearn_faultdiag ({manifest.get('library_version')}). This one reads up to "
        f"version {FORMAT_VERSION}: upgrade it."
    )


def is_model_file(path: Path) -> bool:
    """Say whether a file is a model of any version, without loading it."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{_MANIFEST}.npy" in archive.namelist()


def _estimator_class(name: str) -> Any:
    if name in _SKLEARN_HOMES:
        return getattr(import_module(_SKLEARN_HOMES[name]), name)
    found = getattr(sklearn_faultdiag, name, None)
    return (
        found if isinstance(found, type) and issubclass(found, BaseEstimator) else None
    )


def _encode(value: Any, arrays: dict[str, Any]) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return {"objects": _encode(value.tolist(), arrays)}
    if isinstance(value, np.ndarray | np.generic):
        key = str(len(arrays))
        arrays[key] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": key}
    if value is None or type(value) in (bool, int, float, str):
        return value
    if type(value) is list:
        return [_encode(item, arrays) for item in value]
    if type(value) is tuple:
        return {"tuple": _encode(list(value), arrays)}
    if type(value) is dict:
        return {"dict": _encode([list(pair) for pair in value.items()], arrays)}
    if _estimator_class(type(value).__name__) is not type(value):
        raise ValueError(
            f"A model file cannot hold a {type(value).__name__}. It takes numbers, "
            "text, arrays, this library's estimators, and "
            f"{', '.join(_SKLEARN_HOMES)}."
        )
    parameters = value.get_params(deep=False)
    state = {k: v for k, v in value.__getstate__().items() if k not in parameters}
    state.pop("_sklearn_version", None)
    kept = {k: v for k, v in parameters.items() if k not in _LOCAL_PARAMETERS}
    return {"estimator": _encode([type(value).__name__, kept, state], arrays)}


def _decode(node: Any, archive: Any) -> Any:
    match node:
        case list():
            return [_decode(item, archive) for item in node]
        case {"array": key}:
            return archive[key]
        case {"scalar": key}:
            return archive[key][()]
        case {"objects": items}:
            return np.array(_decode(items, archive), dtype=object)
        case {"tuple": items}:
            return tuple(_decode(items, archive))
        case {"dict": pairs}:
            return dict(_decode(pairs, archive))
        case {"estimator": parts}:
            return _build(*_decode(parts, archive))
        case dict():
            raise ValueError(f"it holds an unknown kind of value, {list(node)}")
    return node


def _build(name: str, parameters: dict[str, Any], state: dict[str, Any]) -> Any:
    if (cls := _estimator_class(name)) is None:
        raise ValueError(f"it names {name!r}, which is not an allowed estimator")
    if set(_LOCAL_PARAMETERS) & {*parameters, *state}:
        raise ValueError(f"it sets one of {_LOCAL_PARAMETERS}")
    estimator = cls(**parameters)
    if name in _SKLEARN_HOMES:  # Their __setstate__ would warn of the missing version.
        vars(estimator).update(state)
    else:
        estimator.__setstate__(state)
    return estimator
