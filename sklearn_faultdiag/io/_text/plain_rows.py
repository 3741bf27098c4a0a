"""A compiled parser for large tables whose rows hold only plain numbers.

It is faster than pyarrow, which is slower than pandas, and rounds correctly. A block
with anything else in it, such as a quote or an empty cell, is left to pyarrow.
"""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.jit import jit
from ..._core.validation import FloatArray
from .layout import Layout
from .repair import MAX_EMPTY_ROWS

_MAX_THREADS = 8
_MAX_EXPONENT = 80
_MAX_DIGITS = 19  # As many as always fit in 64 bits.
_EXACT_INTEGER, _EXACT_EXPONENT = 2**53, 22
_TAB, _LF, _CR, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\t\n\r "+-0e'


def _powers_of_ten() -> FloatArray:
    """Give each power as the nearest float, and what that lacks."""
    exact = [Fraction(10) ** e for e in range(-_MAX_EXPONENT, _MAX_EXPONENT + 1)]
    return np.array([(float(p), float(p - Fraction(float(p)))) for p in exact])


_POWERS = _powers_of_ten()
# Nothing is allocated, and counting references to the text would take most of the time.
_kernel = jit(_nrt=False)


def parse_blocks(
    blocks: Iterable[tuple[int, memoryview]], layout: Layout
) -> Iterator[tuple[int, memoryview, FloatArray | None]]:
    """Yield each block with its columns, or with None, parsing ahead in threads."""
    is_number = np.array([kind == "number" for kind in layout.kinds])
    n_columns, marks = (
        int(is_number.sum()),
        (ord(layout.separator), ord(layout.decimal)),
    )

    def parse(offset: int, block: memoryview) -> tuple[int, memoryview, Any]:
        if block[-1] not in (_LF, _CR):
            text = np.frombuffer(bytes(block) + b"\n", np.uint8)
        else:
            text = np.frombuffer(block, np.uint8)
        # A number and the mark after it take at least two bytes.
        columns = np.empty((n_columns, len(text) // (2 * n_columns) + 1))
        n_rows = _parse_rows(text, is_number, *marks, columns)
        return offset, block, columns[:, :n_rows] if n_rows >= 0 else None

    n_threads = min(os.cpu_count() or 1, _MAX_THREADS)
    with ThreadPoolExecutor(n_threads) as pool:
        pending: deque[Any] = deque()
        for offset, block in blocks:
            pending.append(pool.submit(parse, offset, block))
            if len(pending) > 2 * n_threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)


@_kernel
def _parse_rows(
    text: NDArray[np.uint8],
    is_number: NDArray[np.bool_],
    separator: int,
    decimal: int,
    columns: FloatArray,
) -> int:
    """Fill in the columns; return the number of rows, or -1 if one is not plain.

    The text ends with a line end, which stops every scan.
    """
    # Unsigned, so that indexing needs no test for a negative position.
    at, one, n_rows, n_ends = np.uint64(0), np.uint64(1), 0, 0
    while at < len(text):
        if text[at] == _LF or text[at] == _CR:
            at += one
            n_ends += 1
            if n_ends > 1 + MAX_EMPTY_ROWS:  # Perhaps a dropout, which pyarrow finds.
                return -1
            continue
        n_read = n_ends = 0
        for field in range(len(is_number)):
            while text[at] == _SPACE or (text[at] == _TAB and separator == _SPACE):
                at += one
            if is_number[field]:
                value, at = _parse_number(text, at, decimal)
                if value != value:
                    return -1
                columns[n_read, n_rows] = value
                n_read += 1
            else:
                while text[at] != separator and text[at] != _LF and text[at] != _CR:
                    if text[at] == _QUOTE or (text[at] == _TAB and separator == _SPACE):
                        return -1
                    at += one
            end = at
            while text[at] == _SPACE or (text[at] == _TAB and separator == _SPACE):
                at += one
            if field == len(is_number) - 1:
                if text[at] != _LF and text[at] != _CR:
                    return -1
            elif text[at] == separator:
                at += one
            elif separator != _SPACE or at == end:
                return -1
        n_rows += 1
    return n_rows


@_kernel
def _parse_number(text: NDArray[np.uint8], at: Any, decimal: int) -> tuple[float, Any]:
    """Return the number at a position, or NaN if there is none, and where it ends."""
    one = np.uint64(1)
    # Signs come at random, so they are handled without a branch.
    is_negative = text[at] == _MINUS
    at += np.uint64(is_negative | (text[at] == _PLUS))
    first, exponent = at, 0
    mantissa, n_digits, at = _append_digits(text, at, np.uint64(0))
    if text[at] == decimal:
        mantissa, n_decimals, at = _append_digits(text, at + one, mantissa)
        n_digits, exponent = n_digits + n_decimals, -n_decimals
    if n_digits > _MAX_DIGITS:  # Leading zeros do not count.
        while text[first] == _ZERO or text[first] == decimal:
            n_digits -= text[first] == _ZERO
            first += one
    if not 0 < n_digits <= _MAX_DIGITS:
        return np.nan, at
    if text[at] | 32 == _E:
        sign = -1 if text[at + one] == _MINUS else 1
        at += one + np.uint64(sign < 0 or text[at + one] == _PLUS)
        power, n_digits, at = _append_digits(text, at, np.uint64(0))
        if not 0 < n_digits <= 3:
            return np.nan, at
        exponent += sign * int(np.int64(power))
    return _scale(mantissa, exponent) * (1.0 - 2.0 * is_negative), at


@_kernel
def _append_digits(
    text: NDArray[np.uint8], start: Any, value: Any
) -> tuple[Any, Any, Any]:
    """Return a value with some digits appended, their number, and where they end."""
    at = start
    while _ZERO <= text[at] <= _ZERO + 9:
        value = value * np.uint64(10) + np.uint64(text[at] - _ZERO)
        at += np.uint64(1)
    return value, np.int64(at - start), at


@_kernel
def _scale(mantissa: Any, exponent: int) -> float:
    """Return the float nearest to ``mantissa * 10**exponent``, or NaN if in doubt."""
    if mantissa <= np.uint64(_EXACT_INTEGER) and abs(exponent) <= _EXACT_EXPONENT:
        # Both factors are exact, so one operation rounds correctly (Clinger, 1990).
        power = _POWERS[_MAX_EXPONENT + abs(exponent), 0]
        exact = float(np.int64(mantissa))
        return exact / power if exponent < 0 else exact * power
    if abs(exponent) > _MAX_EXPONENT:
        return np.nan
    # Otherwise multiply pairs of floats, to about 100 bits (Dekker, 1971).
    high = float(mantissa)
    low = float(np.int64(mantissa - np.uint64(high)))
    power = _POWERS[_MAX_EXPONENT + exponent, 0]
    power_low = _POWERS[_MAX_EXPONENT + exponent, 1]
    product = high * power
    (a, b), (c, d) = _split(high), _split(power)
    error = a * c - product + a * d + b * c + b * d + (high * power_low + low * power)
    nearest = product + error
    remainder = product - nearest + error
    is_near_tie = nearest + remainder * (1 + 2.0**-40) != nearest
    return np.nan if is_near_tie else nearest


@_kernel
def _split(value: float) -> tuple[float, float]:
    """Split a float into two halves whose products are exact."""
    scaled = value * (2.0**27 + 1)
    high = scaled - (scaled - value)
    return high, value - high
