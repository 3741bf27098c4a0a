"""Format 1 to format 2: the kernel models."""

from typing import Any

# The name of a fitted estimator, and (parameters, state) -> (parameters, state).
MIGRATIONS: dict[str, Any] = {}
