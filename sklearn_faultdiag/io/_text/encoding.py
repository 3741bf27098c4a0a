"""Text in UTF-16 or a Windows code page, as the UTF-8 that the parsers take."""

import codecs
import re
import tempfile
from typing import Any, BinaryIO

from ..._core.imports import import_optional
from .._errors import ReadError
from .._words import TIME_NAME, is_unit, words

_SAMPLE_BYTES = 2**16
_UTF16_BYTES = 2**12
_BLOCK_BYTES = 2**24
_CANDIDATES = [
    *("utf_16", "utf_16_le", "utf_16_be", "utf_32"),
    *(f"cp{page}" for page in (1252, 1250, 1251, 1253, 1254, 1257, 932, 949, 950)),
    "gb18030",
]
# A byte-order mark, or else rows of numbers with a NUL beside each character.
_UTF16 = re.compile(
    rb"^(?:\xff\xfe|\xfe\xff)|(?:[-+\d.,; \t]\0){2}[\r\n]\0(?:[-+\d.,; \t\r\n]\0){9}"
)


def looks_like_text(start: bytes) -> bool:
    """Tell text from binary data by a file's first bytes."""
    return b"\0" not in start or bool(_UTF16.search(start, 0, _UTF16_BYTES))


def as_utf8(file: BinaryIO, encoding: str | None = None) -> BinaryIO:
    """Return the file itself if it is UTF-8, and otherwise a temporary copy that is."""
    file.seek(0)
    encoding = encoding or _detect(file.read(_SAMPLE_BYTES))
    file.seek(0)
    if encoding in ("utf-8", "utf-8-sig"):
        return file
    decoder = codecs.getincrementaldecoder(encoding)(errors="replace")
    copy: Any = tempfile.SpooledTemporaryFile(4 * _BLOCK_BYTES)  # noqa: SIM115
    while block := file.read(_BLOCK_BYTES):
        copy.write(decoder.decode(block).encode())
    copy.write(decoder.decode(b"", final=True).encode())
    copy.seek(0)
    return copy


def _detect(sample: bytes) -> str:
    if b"\0" not in sample and (sample.isascii() or _is_utf8(sample)):
        return "utf-8"
    if not looks_like_text(sample):
        raise ReadError("it is not text: it is binary or damaged.")
    library = import_optional(
        "charset_normalizer", extra="io", purpose="Reading text that is not UTF-8"
    )
    if b"\0" not in sample and not _UTF16.search(sample):
        # Rows of numbers say nothing of the code page, and would drown the header.
        lines = [line for line in sample.splitlines() if not line.isascii()]
        sample = b"\n".join(
            [*lines[:40], sample[:64].decode("ascii", "ignore").encode()]
        )
    matches = library.from_bytes(sample, cp_isolation=_CANDIDATES, threshold=1.0)
    if not matches:
        raise ReadError(
            "its encoding is not known. Give it with encoding= (--encoding)."
        )
    return max(matches, key=_plausibility).encoding


def _is_utf8(sample: bytes) -> bool:
    # The sample may end within a character.
    return "\ufffd" not in sample.decode(errors="replace")[:-1]


def _plausibility(match: Any) -> tuple[bool, int, bool]:
    """Rank readings of a header, which is too short to be judged as language alone."""
    text = str(match)[:4096]
    is_table = "\0" not in text and "\n" in text.replace("\r", "\n")
    terms = re.findall(r"[^\s,;|()\[\]\"]+", text)
    n_known = sum(
        is_unit(term) or bool(TIME_NAME.fullmatch(words(term)))
        for term in terms
        if not term.isascii()
    )
    # Western words have a few accents. Another script, read as Western, has only those.
    is_western = "cp1252" in match.could_be_from_charset and not re.search(
        r"[^\0-\x7f]{3}|[a-z][³¹¿œŸ]|[³¹¿][a-z]", text
    )
    return is_table, n_known, is_western
