"""FLAC sound files."""

import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from .._contents import Contents, Format, Source, Timing, numbered_channels
from .._dates import find_date
from .._errors import ReadError, check_size

_UNKNOWN_LENGTH = 2**63 - 1
_BLOCK_FRAMES = 2**18


def read(source: Source) -> Contents:
    """Read the samples as the integers that a WAV file of them would give."""
    soundfile = import_optional("soundfile", extra="io", purpose="Reading a FLAC file")
    with soundfile.SoundFile(source.path) as sound:
        dtype = np.dtype("int16" if sound.subtype in ("PCM_S8", "PCM_16") else "int32")
        if sound.frames == _UNKNOWN_LENGTH:
            samples = _read_stream(sound, dtype)
        else:
            check_size(sound.frames * sound.channels * dtype.itemsize, "unpacked")
            samples = sound.read(dtype=dtype.name, always_2d=True)
            if len(samples) < sound.frames:
                raise ReadError("it is cut short: its header promises more samples.")
        return Contents(
            numbered_channels(samples.T, Timing(float(sound.samplerate))),
            start_time=find_date(sound.date),
            full_scale=2.0 ** (8 * dtype.itemsize - 1),
        )


def _read_stream(sound: Any, dtype: np.dtype[Any]) -> NDArray[Any]:
    """Read a file that was encoded into a pipe, and so does not state its length."""
    sound.seekable = lambda: False  # soundfile would fail to seek to its unknown end.
    blocks: list[NDArray[Any]] = []
    while not blocks or len(blocks[-1]):
        blocks.append(sound.read(_BLOCK_FRAMES, dtype.name, always_2d=True))
        check_size(len(blocks) * blocks[0].nbytes, "unpacked")
    return np.concatenate(blocks)


FORMAT = Format("flac", (".flac",), read, re.compile(rb"fLaC"))
