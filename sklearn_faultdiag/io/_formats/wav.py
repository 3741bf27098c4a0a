"""WAV sound files: PCM or floating point, also as RF64 and Broadcast Wave."""

import io
import re
import struct
import warnings
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from .._contents import Contents, Format, Source, Timing, numbered_channels
from .._dates import find_date
from .._errors import ReadError

# A recorder that cannot go back to its header leaves a size of 0 or a huge one:
# 2**32 - 1, or about 2**31 from SoX and arecord.
_OPEN_SIZES = range(2**31 - 2**17, 2**31 + 2**7), range(2**32 - 2**17, 2**32)
_CHUNK_ID = re.compile(rb"[ -~]{4}|ID3")
# Where a Broadcast Wave chunk holds its origination date and time.
_BEXT_DATE = slice(320, 338)


def read(source: Source) -> Contents:
    """Read the samples unscaled, but with zero at 0."""
    from scipy.io import wavfile

    file, start_time, has_metadata = source.file, None, False
    order = ">" if file.read(4) == b"RIFX" else "<"
    (riff_size,) = struct.unpack(f"{order}I", file.read(4))
    frame_size, stream = 1, file
    for name, start, size in _chunks(file, order, source.size):
        if name == b"fmt ":
            (frame_size,) = struct.unpack(f"{order}12xH", file.read(14))
        elif name == b"ds64":
            riff_size, long_size = struct.unpack("<QQ", file.read(16))
        elif name == b"data":
            if has_long_size := size == 2**32 - 1 and _is_rf64(file):
                size = long_size
            n_bytes = _data_size(file, start, size, riff_size, source.size)
            if n_bytes != size or (riff_size + 8 != source.size and not has_long_size):
                stream = _with_true_sizes(file, order, start, n_bytes, frame_size)
            if n_bytes != size:
                break
        else:
            has_metadata = True
            if name == b"bext":
                stamp = file.read(min(size, 338))[_BEXT_DATE].decode("latin-1")
                start_time = find_date(f"{stamp[:10]} {stamp[10:]}")
    stream.seek(0)
    if has_metadata:  # SciPy warns of each chunk that it does not know.
        with warnings.catch_warnings(action="ignore", category=wavfile.WavFileWarning):
            fs, samples = wavfile.read(stream)
    else:
        fs, samples = wavfile.read(stream)
    if samples.dtype == np.uint8:  # Only 8-bit sound has its zero at 128.
        samples = (samples ^ 128).view(np.int8)
    matrix = samples.T if samples.ndim == 2 else samples[np.newaxis]
    is_integer = samples.dtype.kind == "i"
    return Contents(
        numbered_channels(matrix, Timing(float(fs) or None)),
        start_time=start_time,
        full_scale=2.0 ** (8 * samples.itemsize - 1) if is_integer else 1.0,
    )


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


def _is_rf64(file: BinaryIO) -> bool:
    file.seek(0)
    return file.read(4) == b"RF64"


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


def _with_true_sizes(
    file: BinaryIO, order: str, start: int, n_bytes: int, frame_size: int
) -> BinaryIO:
    """Copy a file up to its last whole frame, with true sizes in its header."""
    n_bytes -= n_bytes % frame_size
    file.seek(0)
    copy = io.BytesIO(file.read(start + n_bytes))
    copy.write(b"RIFX" if order == ">" else b"RIFF")
    copy.write(struct.pack(f"{order}I", start + n_bytes - 8))
    copy.seek(start - 4)
    copy.write(struct.pack(f"{order}I", n_bytes))
    return copy


FORMAT = Format(
    "wav", (".wav", ".wave", ".bwf"), read, re.compile(rb"(?s)(?:RIF[FX]|RF64)....WAVE")
)
