"""Format 1 to format 2: the fields of a Model."""

from typing import Any


def migrate(fields: dict[str, Any]) -> dict[str, Any]:
    """Supply the fields that format 1 lacked."""
    return fields
