"""Deciding which files of a folder are recordings."""

import contextlib
import io
import os
import re
from collections.abc import Iterator
from pathlib import Path

from .._formats import BY_SUFFIX, FORMATS, xlsx
from .._text.cells import cell_kind, decode, is_comment
from .._text.encoding import as_utf8, looks_like_text
from .manifest import Entry, read_manifest

Skipped = list[tuple[str, str]]

_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.txt")
_NOTES_NAME = re.compile(
    r"(?i)read_?me|notes?\b|licen[cs]e|changelog|info\b|meta(?:data)?\b"
)
_MAX_NOTES_BYTES = 2**16
# Other files that may be full of numbers, and copies that programs leave behind.
_OTHER_SUFFIXES = re.compile(
    r"\.(?:json|ya?ml|xml|svg|html?|md|rst|py|ipynb|m|pdf|bak|old|orig|tmp|part|.*~)"
)
_SNIFFED_BYTES = 2**15
_MIN_ROWS = 16


def find_recordings(folder: Path) -> tuple[list[Path], Skipped]:
    """List the recordings under a folder, in order of name, and the other files."""
    skipped: Skipped = []
    files = []
    for file in _walk(folder, skipped, frozenset()):
        if file.name.lower() in _MANIFESTS or not is_recording(file):
            skipped.append((str(file), "not a format of recordings"))
        elif is_notes(file) and not _holds_rows(file):
            skipped.append((str(file), "notes, not a table of samples"))
        else:
            files.append(file)
    return files, skipped


def list_recordings(path: Path, label: str | None) -> tuple[list[Entry], Skipped]:
    """List the labelled files under a folder or in a manifest, and the others.

    ``label`` is the class of a folder that has no recordings in subfolders.
    """
    if path.is_file():
        return read_manifest(path), []
    if not path.is_dir():
        raise FileNotFoundError(f"There is no folder or manifest {path}.")
    skipped: Skipped = []
    files = list(_walk(path, skipped, frozenset()))
    for manifest in files:
        if manifest.parent == path and manifest.name.lower() in _MANIFESTS:
            entries = read_manifest(manifest)
            listed = {entry.path.resolve() for entry in entries} | {manifest.resolve()}
            others = [file for file in files if file.resolve() not in listed]
            return entries, skipped + [(str(f), "not in the manifest") for f in others]

    entries, loose = [], []
    for file in files:
        if not is_recording(file):
            skipped.append((str(file), "not a format of recordings"))
        elif file.parent == path:
            loose.append(file)
        else:
            entries.append(Entry(file, file.relative_to(path).parts[0]))
    if entries:
        return entries, skipped + [(str(f), "not in a class subfolder") for f in loose]
    if loose and label:
        return [Entry(file, label) for file in loose], skipped
    if loose:
        raise ValueError(
            f"{path} has no recordings in subfolders, so the class of its files is not "
            f"known. If all of them are healthy, move them into {path / 'healthy'}. "
            "Otherwise give each class a subfolder, or add a manifest.csv with the "
            "columns path and label."
        )
    raise ValueError(
        f"{path} has no recordings in subfolders. Give it one subfolder for each "
        "class (healthy/ alone will do), or a manifest.csv with the columns path "
        f"and label. The formats are {', '.join(FORMATS)}."
    )


def _walk(folder: Path, skipped: Skipped, above: frozenset[Path]) -> Iterator[Path]:
    """Yield visible files in a fixed order, following links but not in circles."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir(), key=os.path.normcase):
        if path.name.startswith((".", "~$", "__MACOSX", "__pycache__", "$RECYCLE")):
            skipped.append((str(path), "hidden"))
        elif path.is_dir():
            yield from _walk(path, skipped, above | {real})
        else:
            yield path


def is_recording(path: Path) -> bool:
    """Tell a recording by its extension or, failing that, by its first bytes."""
    suffix = path.suffix.lower()
    if suffix in BY_SUFFIX:
        return True
    if _OTHER_SUFFIXES.fullmatch(suffix) or not path.is_file():
        return False
    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.read(256)
        signatures = (format.signature for format in FORMATS.values())
        if any(signature and signature.match(start) for signature in signatures):
            return True
        return _holds_rows(path)
    return False


def _read_start(path: Path, size: int) -> str | None:
    """Return the start of a file, or None if it is not text."""
    with path.open("rb") as file:
        start = file.read(size)
    if not looks_like_text(start):
        return None
    with (
        contextlib.suppress(ValueError, ImportError),
        as_utf8(io.BytesIO(start)) as text,
    ):
        return decode(text.read())
    return None


def _holds_rows(path: Path) -> bool:
    """Tell whether a text comes to lines that are mostly numbers."""
    lines = (_read_start(path, _SNIFFED_BYTES) or "").splitlines()
    lines = [line for line in lines if line.strip() and not is_comment(line)]
    kinds = _kinds("\n".join(lines[-_MIN_ROWS:]))
    return (
        len(lines) >= _MIN_ROWS
        and kinds.count("number") >= kinds.count("text") * 1.5 + 1
    )


def _kinds(text: str) -> list[str]:
    return [cell_kind(word) for word in re.findall(r'[^\s,;|"]+', text)]


def is_notes(path: Path) -> bool:
    """Tell a short text or sheet of words from a recording, even from a damaged one."""
    named = BY_SUFFIX.get(path.suffix.lower(), FORMATS["csv"]).name
    if named not in ("csv", "xlsx") or not path.is_file():
        return False
    if path.stat().st_size > _MAX_NOTES_BYTES:
        return False
    if _NOTES_NAME.match(path.name):
        return True
    if named == "xlsx":
        return xlsx.is_mostly_words(path)
    text = (_read_start(path, _MAX_NOTES_BYTES) or "").strip()
    if text.startswith("<"):
        return False
    # A table cut short within its header is words too, but only one line of them.
    if path.suffix.lower() != ".txt" and len(text.splitlines()) < 2:
        return False
    kinds = _kinds(text)
    return 2 * kinds.count("text") > len(kinds)
