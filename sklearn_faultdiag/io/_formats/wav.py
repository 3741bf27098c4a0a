"""WAV sound files: PCM or floating point, also as RF64 and Broadcast Wave.

The chunks are walked here, since SciPy and libsndfile read a file that was cut short
without an error, and SciPy fails on a header that was never finished.
"""

import re
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from .._contents import Contents, Format, Source, Timing, numbered_channels
from .._dates import find_date
from .._errors import ReadError

# A recorder that cannot go back to its header leaves a size of 0 or a huge one:
# 2**32 - 1, or about 2**31 from SoX and arecord.
_OPEN_SIZES = range(2**31 - 2**17, 2**31 + 2**7), range(2**32 - 2**17, 2**32)
_SIGNATURE = re.compile(rb"(?s)(?:RIF[FX]|RF64)....WAVE")
_CHUNK_ID = re.compile(rb"[ -~]{4}|ID3")
# Where a Broadcast Wave chunk holds its origination date and time.
_BEXT_DATE = slice(320, 338)
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE


def read(source: Source) -> Contents:
    """Read the samples unscaled, but with zero at 0."""
    file = source.file
    riff = file.read(12)
    if not _SIGNATURE.match(riff):
        raise ReadError(
            "it is not a wav file: it does not begin with 'RIFF' and 'WAVE'."
        )
    order = ">" if riff.startswith(b"RIFX") else "<"
    (riff_size,) = struct.unpack_from(f"{order}I", riff, 4)
    description = span = start_time = long_size = None
    for name, start, size in _chunks(file, order, source.size):
        if name == b"fmt ":
            description = file.read(min(size, 40))
        elif name == b"ds64":
            riff_size, long_size = struct.unpack("<QQ", file.read(16))
        elif name == b"bext":
            stamp = file.read(min(size, 338))[_BEXT_DATE].decode("latin-1")
            start_time = find_date(f"{stamp[:10]} {stamp[10:]}")
        elif name == b"data":
            promised = size if long_size is None else long_size
            span = start, _data_size(file, start, promised, riff_size, source.size)
            if span[1] != size:
                break
    if description is None or span is None:
        raise ReadError("it is damaged or cut short: it has no chunk of samples.")

    coding, n_channels, fs, frame_size = struct.unpack_from(
        f"{order}HHI4xH", description
    )
    if coding == _EXTENSIBLE:
        (coding,) = struct.unpack_from(f"{order}I", description, 24)
    if coding not in (_PCM, _FLOAT):
        raise ReadError(f"it is compressed (coding {coding:#x}). Save it as PCM.")
    file.seek(span[0])
    count, width = span[1] // frame_size * n_channels, frame_size // n_channels
    if coding == _FLOAT:
        samples, full_scale = np.fromfile(file, f"{order}f{width}", count), 1.0
    else:
        samples = _read_integers(file, order, width, count)
        full_scale = 2.0 ** (8 * samples.itemsize - 1)
    channels = numbered_channels(
        samples.reshape(-1, n_channels).T, Timing(float(fs) or None)
    )
    return Contents(channels, start_time=start_time, full_scale=full_scale)


def _read_integers(file: BinaryIO, order: str, width: int, count: int) -> NDArray[Any]:
    if width == 1:  # Only 8-bit sound has its zero at 128.
        return (np.fromfile(file, np.uint8, count) ^ 128).view(np.int8)
    if width != 3:
        samples = np.empty(count, f"{order}i{width}")
        file.readinto(samples)  # type: ignore[attr-defined]
        return samples
    # 24 bits become the upper three bytes of 32.
    padded = np.zeros((count, 4), np.uint8)
    upper = slice(3) if order == ">" else slice(1, 4)
    padded[:, upper] = np.fromfile(file, np.uint8, 3 * count).reshape(count, 3)
    return padded.view(f"{order}i4")


def _chunks(file: BinaryIO, order: str, end: int) -> Iterator[tuple[bytes, int, int]]:
    """Yield each chunk's name, start and size, with the file at its start."""
    position = 12
    while position + 8 <= end:
        file.seek(position)
        name, size = struct.unpack(f"{order}4sI", file.read(8))
        if not _CHUNK_ID.match(name):
            return
        yield name, position + 8, size
        position += 8 + size + size % 2


def _data_size(file: BinaryIO, start: int, size: int, riff_size: int, end: int) -> int:
    """Return how many bytes of samples there are, whatever the header was left with."""
    available = end - start
    if size > available:
        if any(size in sizes for sizes in _OPEN_SIZES):
            return available
        raise ReadError(
            f"it is cut short: its header promises {size:,} bytes of samples, and it "
            f"has {available:,}."
        )
    stop = start + size + size % 2
    if stop >= end or (size and riff_size + 8 > stop):
        return size
    # Samples follow if the recorder stopped before its last update of the header.
    file.seek(stop)
    after = file.read(4096)
    is_chunk = _CHUNK_ID.match(after) and int.from_bytes(after[4:8], "little") < end
    is_tag = after.startswith((b"ID3", b"TAG"))
    is_padding = size and not after.strip(b"\0")
    return size if is_chunk or is_tag or is_padding else available


FORMAT = Format("wav", (".wav", ".wave", ".bwf"), read, _SIGNATURE)
