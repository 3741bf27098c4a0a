"""Checks of what a caller says about how a table is written."""

import codecs
from typing import Any

from ..._core.validation import check_integer, check_option
from .._contents import TextOptions

_NAMED_DELIMITERS = {
    "tab": "\t",
    "\\t": "\t",
    "space": " ",
    "comma": ",",
    "semicolon": ";",
}
_DETECT_ALL = TextOptions()


def check_text_options(
    encoding: Any = None,
    delimiter: Any = None,
    decimal: Any = None,
    header_row: Any = None,
) -> TextOptions:
    """Return the options, with a named delimiter as its character."""
    if encoding is delimiter is decimal is header_row is None:
        return _DETECT_ALL
    if encoding is not None:
        try:
            "".encode(encoding)
        except (LookupError, TypeError):
            raise ValueError(
                f"encoding must be one such as utf-16 or cp1252; got {encoding!r}."
            ) from None
        encoding = codecs.lookup(encoding).name
    if delimiter is not None:
        text = _NAMED_DELIMITERS.get(str(delimiter), str(delimiter))
        if len(text) != 1 or not text.isascii() or text.isalnum() or text in '\r\n".+-':
            raise ValueError(
                "delimiter must be one character such as ',' or ';', or 'tab' or "
                f"'space'; got {delimiter!r}."
            )
        delimiter = text
    if decimal is not None:
        check_option("decimal", decimal, (".", ","))
    if header_row is not None:
        header_row = check_integer("header_row", header_row, 0)
    return TextOptions(encoding, delimiter, decimal, header_row)
