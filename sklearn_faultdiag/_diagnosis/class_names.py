"""The labels that mean something: healthy, and the verdict "unknown"."""

from typing import Any

from .verdict import UNKNOWN

HEALTHY_NAMES = ("healthy", "normal", "n", "ok", "good", "baseline")


def check_class_names(classes: list[Any]) -> None:
    """Refuse a class that could not be told from the verdict "unknown"."""
    if UNKNOWN in classes:
        raise ValueError(
            f"A class is named {UNKNOWN!r}, which is the verdict on a recording "
            "that is like no class. Rename it, or leave it out."
        )


def find_healthy(classes: list[Any], healthy: Any = "auto") -> list[Any]:
    """List the healthy classes: that named, or any with one of the usual names."""
    if healthy is None:
        return []
    if isinstance(healthy, str) and healthy == "auto":
        return [name for name in classes if str(name).strip().lower() in HEALTHY_NAMES]
    if healthy not in classes:
        raise ValueError(
            f"healthy (--healthy) must be one of the classes {classes}; got "
            f"{healthy!r}."
        )
    return [classes[classes.index(healthy)]]
