"""Results go to standard output; all else goes to standard error."""

import contextlib
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TextIO

from .._core.files import one_line

USER_ERRORS = (ValueError, OSError, ImportError, MemoryError)
_MAX_NAMED = 10


def show(text: object = "", *, names: Iterable[str] = ()) -> None:
    """Print a result of one or more lines at once.

    ``names`` are the paths and other names in it, whose own newlines end no line.
    """
    text = str(text)
    for name in names:
        text = text.replace(name, one_line(name))
    _print("\n".join(map(one_line, text.split("\n"))), sys.stdout)


def show_json(value: Any) -> None:
    """Print a result for a program."""
    import json

    _print(json.dumps(value, indent=2, allow_nan=False), sys.stdout)


@contextlib.contextmanager
def json_list() -> Iterator[Callable[[Any], None]]:
    """Print a JSON list item by item, and close it even after Ctrl-C."""
    import json
    import textwrap

    opening = "["

    def append(item: Any) -> None:
        nonlocal opening
        text = textwrap.indent(json.dumps(item, indent=2, allow_nan=False), "  ")
        _print(f"{opening}{text[1:]}", sys.stdout)
        opening = ","

    try:
        yield append
    finally:
        _print("[]" if opening == "[" else "]", sys.stdout)


def say(text: str) -> None:
    """Print one line that is not a result."""
    _print(f"faultdiag: {one_line(text)}", sys.stderr)


def _print(text: str, file: TextIO) -> None:
    encoding = file.encoding or "utf-8"
    text = text.encode(encoding, "backslashreplace").decode(encoding)
    if wants_progress():
        from tqdm import tqdm

        tqdm.write(text, file)  # It keeps a progress bar below the text.
    else:
        print(text, file=file)
    file.flush()


def name_some(names: list[str]) -> str:
    """List the first few of some names, and count the rest."""
    n_more = len(names) - _MAX_NAMED
    more = f" and {n_more:,} more" if n_more > 0 else ""
    return ", ".join(map(one_line, names[:_MAX_NAMED])) + more


def describe_error(error: Exception) -> str:
    """Word an error for someone who has not seen the code."""
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error) or "There is not enough memory."


def wants_progress() -> bool:
    """Say whether a person is watching."""
    return sys.stderr.isatty()


def progress(items: list[Any], title: str, unit: str) -> Iterable[Any]:
    """Iterate, with a progress bar on a terminal."""
    if not wants_progress():
        return items
    from tqdm import tqdm

    return tqdm(items, desc=title, unit=unit, leave=False)
