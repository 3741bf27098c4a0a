"""Deciding which files of a folder are recordings."""

import re
from collections.abc import Iterator
from pathlib import Path

from .._read import READERS, TABLE_SUFFIXES
from .._text.cells import cell_kind, decode
from .manifest import Entry, read_manifest

Skipped = list[tuple[str, str]]

_MANIFESTS = ("manifest.csv", "manifest.tsv", "manifest.txt")
_NOTES_NAME = re.compile(
    r"(?i)read_?me|notes?\b|licen[cs]e|changelog|info\b|meta(?:data)?\b"
)
_MAX_NOTES_BYTES = 2**16


def list_recordings(path: Path) -> tuple[list[Entry], Skipped]:
    """List the labelled files under a folder or in a manifest, and the others."""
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

    entries = []
    for file in files:
        if file.suffix.lower() not in READERS:
            skipped.append((str(file), "not a format of recordings"))
        elif file.parent == path:
            skipped.append((str(file), "not in a class subfolder"))
        else:
            entries.append(Entry(file, file.relative_to(path).parts[0]))
    if not entries:
        raise ValueError(
            f"{path} has no recordings in subfolders. Give it one subfolder for each "
            "class, or a manifest.csv with the columns path and label. The formats "
            f"are {' '.join(READERS)}."
        )
    return entries, skipped


def _walk(folder: Path, skipped: Skipped, above: frozenset[Path]) -> Iterator[Path]:
    """Yield visible files in a fixed order, following links but not in circles."""
    if (real := folder.resolve()) in above:
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith((".", "~$", "__MACOSX", "__pycache__", "$RECYCLE")):
            skipped.append((str(path), "hidden"))
        elif path.is_dir():
            yield from _walk(path, skipped, above | {real})
        else:
            yield path


def is_notes(path: Path) -> bool:
    """Tell a short text of words from a recording, even from a damaged one."""
    if path.suffix.lower() not in TABLE_SUFFIXES or not path.is_file():
        return False
    if path.stat().st_size > _MAX_NOTES_BYTES:
        return False
    if _NOTES_NAME.match(path.name):
        return True
    text = decode(path.read_bytes()).strip()
    if "\0" in text or text.startswith("<"):
        return False
    # A table cut short within its header is words too, but only one line of them.
    if path.suffix.lower() != ".txt" and len(text.splitlines()) < 2:
        return False
    kinds = [cell_kind(word) for word in re.findall(r"[^\s,;]+", text)]
    return 2 * kinds.count("text") > len(kinds)
