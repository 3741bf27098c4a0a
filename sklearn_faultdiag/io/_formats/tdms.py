"""LabVIEW's binary files: groups of channels, written segment by segment."""

import functools
import logging
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._core.imports import import_optional
from .._contents import Contents, Format, Location, RowReader, Source, Timing
from .._dates import from_datetime64, to_local
from .._errors import SPECTRUM, ReadError
from .._segments import Segment, segment_timing
from .._variables.channels import variable_channels
from .._variables.settings import is_setting
from .._variables.variable import HEAD_LENGTH, Variable, in_memory
from .._words import FREQUENCY_NAME, HERTZ, SECONDS, words

_STREAM_BYTES = 2**27
_LEAD_IN_BYTES = 28
# The length of a segment that LabVIEW was still writing.
_OPEN_LENGTH = slice(12, 20), b"\xff" * 8
# They print raw bytes of a damaged file, and warn of what `_check_end` settles.
_LOGGERS = [
    logging.getLogger(f"nptdms.{name}") for name in ("reader", "tdms_segment", "types")
]
_TIMING_KEYS = "wf_start_time", "wf_start_offset", "wf_increment"
# For each channel: how many samples came before a change, and the new properties.
History = dict[str, list[tuple[int, dict[str, Any]]]]


def read(source: Source) -> Contents:
    """List the channels, scaled as the file prescribes, each with its segments."""
    nptdms = import_optional("nptdms", extra="io", purpose="Reading a TDMS file")
    is_large = source.size > _STREAM_BYTES
    for logger in _LOGGERS:
        logger.addFilter(_silence)
    try:
        tdms = _file_class(nptdms)(
            source.file, read_metadata_only=is_large, keep_open=is_large
        )
    finally:
        for logger in _LOGGERS:
            logger.removeFilter(_silence)
    _check_end(source, tdms)

    found = [c for group in tdms.groups() for c in group.channels() if len(c)]
    spectra = [c for c in found if _is_spectrum(c.properties)]
    channels = [c for c in found if c not in spectra]
    if not channels:
        raise ReadError(SPECTRUM if found else "it holds no channel of numbers.")
    stream = functools.partial(_stream, tdms, channels) if is_large else None
    variables = [
        _variable(channel, tdms.history.get(channel.path, []), stream, row)
        for row, channel in enumerate(channels)
    ]
    variables += _settings((), tdms.properties)
    for group in tdms.groups():
        variables += _settings((group.name,), group.properties)
    for channel in channels:
        variables += _settings((channel.group_name, channel.name), channel.properties)
    contents = variable_channels(variables, source.choice, are_unrelated=False)
    return contents._replace(ignored=[*contents.ignored, *(c.name for c in spectra)])


def _silence(record: logging.LogRecord) -> bool:
    return False


@functools.cache
def _file_class(nptdms: Any) -> Any:
    class TdmsFile(nptdms.TdmsFile):  # type: ignore[name-defined]
        """Notes each segment's timing, of which npTDMS keeps only the last."""

        def _read_file(self, reader: Any, *arguments: Any) -> None:
            self.history: History = {}
            self.last_segment = None
            read_segment = reader._read_segment_metadata

            def read_and_note(*arguments: Any) -> Any:
                self.last_segment, changes = read_segment(*arguments)
                for path, properties in (changes or {}).items():
                    if timing := {k: v for k, v in properties if k in _TIMING_KEYS}:
                        known = reader.object_metadata.get(path)
                        n_before = known.num_values if known else 0
                        self.history.setdefault(path, []).append((n_before, timing))
                return self.last_segment, changes

            reader._read_segment_metadata = read_and_note
            super()._read_file(reader, *arguments)
            del reader._read_segment_metadata

    return TdmsFile


def _check_end(source: Source, tdms: Any) -> None:
    """Refuse a file that was cut, but not one whose writer left a segment open."""
    last = tdms.last_segment
    end = last.next_segment_pos if last else 0
    if last and not last.segment_incomplete and end == source.size:
        return
    source.file.seek(last.position if last and last.segment_incomplete else end)
    place, mark = _OPEN_LENGTH
    if source.file.read(_LEAD_IN_BYTES)[place] != mark:
        raise ReadError("it is cut short: its last segment is incomplete.")


def _is_spectrum(properties: dict[str, Any]) -> bool:
    unit = str(properties.get("wf_xunit_string", "")).casefold()
    axis = words(str(properties.get("wf_xname", "")))
    return unit in HERTZ or bool(FREQUENCY_NAME.fullmatch(axis))


def _variable(
    channel: Any, history: list[Any], stream: RowReader | None, row: int
) -> Variable:
    properties, dtype = channel.properties, channel.dtype

    def load() -> NDArray[Any]:
        values = channel[:] if stream else channel.data
        return to_local(values) if dtype.kind == "M" else values

    return Variable(
        channel.name,
        (channel.group_name, channel.name),
        (len(channel),),
        dtype,
        load=load,
        head=lambda: channel[:HEAD_LENGTH],
        unit=str(
            properties.get("unit_string") or properties.get("NI_UnitDescription") or ""
        ),
        timing=_timing(channel, history),
        group=channel.group_name,
        rows=(stream, row) if stream else None,
    )


def _timing(channel: Any, history: list[tuple[int, dict[str, Any]]]) -> Timing:
    unit = str(channel.properties.get("wf_xunit_string", "")).strip().casefold()
    seconds = SECONDS.get(unit, 1.0)
    firsts = [n_before for n_before, _ in history]
    if firsts and firsts[0] > 0:  # Each change was written after its samples.
        firsts = [0, *firsts[:-1]]
    segments = []
    state: dict[str, Any] = dict.fromkeys(_TIMING_KEYS, 0)
    for first, (_, change) in zip(firsts, history, strict=True):
        state |= change
        step, stamp = state["wf_increment"], state["wf_start_time"]
        # LabVIEW writes a step of 1 when it was told none.
        step = step * seconds if 0 < step < np.inf and step != 1 else None
        date = None
        if hasattr(stamp, "as_datetime64"):
            date = from_datetime64(stamp.as_datetime64(), is_utc=True)
        offset = float(state["wf_start_offset"]) * seconds
        if date is None and hasattr(stamp, "seconds") and stamp.seconds < 2**31:
            offset += stamp.seconds + stamp.second_fractions / 2**64  # Relative time.
        segments.append(Segment(first, step, offset, date))
    return segment_timing(segments or [Segment(0, None, 0.0)], len(channel))


def _settings(location: Location, properties: dict[str, Any]) -> Iterator[Variable]:
    """Yield the properties in which a program of the user's own may state a rate."""
    for key, value in properties.items():
        if not key.startswith(("wf_", "NI_", "unit_")) and is_setting(key):
            array = np.asarray(value)
            array = to_local(array.reshape(1)) if array.dtype.kind == "M" else array
            setting = in_memory(key, (*location, key), array)
            setting.is_attribute = True
            yield setting


def _stream(tdms: Any, channels: list[Any], rows: list[int]) -> NDArray[Any]:
    """Fill one array chunk by chunk; scaled 16-bit samples need only float32."""
    chosen = [channels[row] for row in rows]
    dtypes = [
        np.float32 if c.dtype.kind == "f" and (c.data_type.size or 2) <= 2 else c.dtype
        for c in chosen
    ]
    data = np.empty((len(chosen), len(chosen[0])), np.result_type(*dtypes))
    for chunk in tdms.data_chunks():
        for samples, channel in zip(data, chosen, strict=True):
            part = chunk[channel.group_name][channel.name]
            samples[part.offset : part.offset + len(part)] = part[:]
    return data


FORMAT = Format("tdms", (".tdms",), read, re.compile(rb"TDSm"))
