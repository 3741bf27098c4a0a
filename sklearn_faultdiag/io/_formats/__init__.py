"""The file formats, each in a module that defines its ``FORMAT``.

A reader takes a `Source` and lists the file's channels as `Contents`. It neither
chooses nor aligns them. To add a format, write such a module and list it here.
"""

from pathlib import Path
from typing import Any

from ..._core.validation import check_option
from .._contents import Format
from .._errors import ReadError
from .._text.encoding import looks_like_text
from . import csv, flac, hdf5, lvm, mat, npy, npz, parquet, tdms, uff, wav, xlsx

_MODULES = csv, xlsx, parquet, mat, hdf5, npy, npz, wav, flac, tdms, lvm, uff
FORMATS: dict[str, Format] = {module.FORMAT.name: module.FORMAT for module in _MODULES}
BY_SUFFIX = {suffix: f for f in FORMATS.values() for suffix in f.suffixes}


def check_format(name: Any) -> Format:
    """Return the format that a caller named, also by one of its extensions."""
    key = str(name).lower().lstrip(".")
    return BY_SUFFIX.get(f".{key}") or FORMATS[check_option("format", name, FORMATS)]


def find_format(path: Path, start: bytes) -> Format:
    """Tell a file's format from its first bytes, or else from its extension."""
    named = BY_SUFFIX.get(path.suffix.lower())
    if named and named.signature and named.signature.match(start):
        return named
    if named and start.startswith(b"PK\3\4") and named.name in ("npz", "xlsx"):
        return named  # Both are ZIP archives, which only the extension tells apart.
    opening = start[:256].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    if opening.lower().startswith((b"<!doctype", b"<html", b"<head", b"<?xml")):
        raise ReadError("it is a web page, not a recording. Did a download fail?")
    for candidate in FORMATS.values():
        if candidate.signature and candidate.signature.match(start):
            return candidate
    # The numbers of these two would pass for a table, with their channels mixed up.
    if opening.startswith(b"# Created by Octave"):
        raise ReadError("it is in Octave's text format. Save it with: save -v7")
    if looks_like_text(start) and named is not uff.FORMAT:
        return csv.FORMAT
    if named:
        return named
    raise ReadError(
        "it is neither text nor of a known format. If it is one of "
        f"{', '.join(FORMATS)}, say which with format= (--format)."
    )
