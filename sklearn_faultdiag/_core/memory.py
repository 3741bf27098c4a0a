"""Refusal of a job that cannot fit in memory, before it starts."""

import contextlib
import os
from pathlib import Path

_CONTAINER_LIMITS = (
    "/sys/fs/cgroup/memory.max",
    "/sys/fs/cgroup/memory/memory.limit_in_bytes",
)


def check_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Raise `MemoryError` if a job would take most of the machine's memory.

    The message is "``job`` needs about ... GB of memory, and ... ``remedy``".
    """
    # Reading the limits would slow a small job.
    if n_bytes > 2**26 and n_bytes > 0.8 * (total := _total_bytes()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:,.1f} GB of memory, and this machine "
            f"has {total / 1e9:,.1f} GB. {remedy}"
        )


def _total_bytes() -> int:
    if not hasattr(os, "sysconf"):  # Windows, where an allocation fails at once anyway.
        return 2**40
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for path in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return min(limits)
