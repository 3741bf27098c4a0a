"""The model file: a NumPy archive of plain arrays, and JSON that says how they nest."""

import contextlib
import json
import os
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import sklearn_faultdiag

from .._core.files import write_atomically
from . import format1
from .encoding import build, decode, encode
from .registry import check_allowed

FORMAT_VERSION = 2
# Each function takes the decoded content of its format to that of the next.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: format1.migrate,
}
_MANIFEST = "sklearn_faultdiag_model"
_MAX_BYTES = 8 * 10**9


def save(path: str | os.PathLike[str], content: dict[str, Any]) -> None:
    """Write plain values, arrays and estimators, atomically."""
    arrays: dict[str, Any] = {}
    manifest = {
        "format_version": FORMAT_VERSION,
        "library_version": sklearn_faultdiag.__version__,
        "content": encode(content, arrays),
    }
    arrays[_MANIFEST] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    with write_atomically(path) as file:
        np.savez(file, **arrays)


def load(path: str | os.PathLike[str], model_class: Callable[..., Any]) -> Any:
    """Call ``model_class`` with what `save` wrote, or say why the file is not that."""
    with Path(path).expanduser().open("rb") as file, _blaming(path):
        archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
        manifest = _read_manifest(archive)
        is_newer = (version := manifest["format_version"]) > FORMAT_VERSION
        if not is_newer:
            content = decode(manifest["content"], archive)
            for older in range(version, FORMAT_VERSION):
                content = MIGRATIONS[older](content)
            check_allowed(content)
            model_class(**content)
    if is_newer:
        raise ValueError(
            f"{path} has format version {version}, from a newer sklearn_faultdiag "
            f"({manifest.get('library_version')}). This one reads up to version "
            f"{FORMAT_VERSION}: upgrade it."
        )
    # Estimators may compile code as they are built. A failure there is not the file's.
    return model_class(**build(content))


def is_model_file(path: Path) -> bool:
    """Say whether a file is a model of any version, without loading it."""
    if not zipfile.is_zipfile(path):
        return False
    with zipfile.ZipFile(path) as archive:
        return f"{_MANIFEST}.npy" in archive.namelist()


def _read_manifest(archive: Any) -> dict[str, Any]:
    if sum(entry.file_size for entry in archive.zip.infolist()) > _MAX_BYTES:
        raise ValueError(f"it holds over {_MAX_BYTES / 1e9:g} GB")
    if _MANIFEST not in archive:
        raise ValueError("it is an archive of something else")
    return json.loads(archive[_MANIFEST].tobytes())


@contextlib.contextmanager
def _blaming(path: str | os.PathLike[str]) -> Iterator[None]:
    """Report any failure to decode a file as damage, which can take any form."""
    try:
        yield
    except (MemoryError, ImportError):
        raise
    except Exception as error:
        raise ValueError(
            f"{path} is not a sklearn_faultdiag model, or is damaged or cut short "
            f"({error}). Give a file that `faultdiag train` or Model.save wrote."
        ) from error
