"""Files that are written whole or not at all, and never over something else."""

import contextlib
import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]")


def one_line(text: object) -> str:
    """Spell out newlines and other control characters, which a name may hold."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], str(text))


def check_writable(path: str | os.PathLike[str]) -> Path:
    """Return the absolute path, if a file can be written there."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(
            f"Cannot write {path}: there is no folder {target.parent}."
        )
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device, not a file.")
    if not os.access(target.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: its folder is read-only.")
    return target


def check_replaceable(
    path: str | os.PathLike[str], kind: str, is_kind: Callable[[Path], bool]
) -> Path:
    """Like `check_writable`, but refuse also to replace a file of another kind."""
    target = check_writable(path)
    if target.exists() and target.stat().st_size and not is_kind(target):
        raise ValueError(f"{path} exists and is not {kind}. Give another name.")
    return target


@contextlib.contextmanager
def write_atomically(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Open a hidden file that takes the place of ``path`` once it is complete."""
    target = check_writable(path)
    partial = target.with_name(f".{os.urandom(16).hex()}.part")
    try:
        with partial.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:  # It names the hidden file, or none.
        reason = f"{error.strerror or error}, so it was not written"
        raise OSError(error.errno, reason, os.fspath(path)) from error
    finally:
        partial.unlink(missing_ok=True)
