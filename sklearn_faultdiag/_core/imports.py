"""Optional dependencies, imported when they are needed."""

import importlib
from types import ModuleType


def import_optional(module: str, *, extra: str, purpose: str) -> ModuleType:
    """Import an optional dependency, or say which extra provides it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{purpose} needs {module}, which the {extra!r} extra provides. In the "
            f'project\'s folder, run: pip install ".[{extra}]"'
        ) from error
