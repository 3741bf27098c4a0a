"""Format 1 to format 2: the fields of a Model."""

from typing import Any

from ...io._words import signal_unit


def migrate(fields: dict[str, Any]) -> dict[str, Any]:
    """Supply the fields that format 1 lacked: it had units only in channels' names."""
    units = [signal_unit(name, None) for name in fields["channel_names"]]
    return fields | {"channel_units": units}
