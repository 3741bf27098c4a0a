"""Format 1 held every attribute of an estimator, and none of the tuned constants."""

from typing import Any

from ..stored import Stored, map_stored
from . import diagnosis, kernel_models, model, transformers

_MIGRATIONS = diagnosis.MIGRATIONS | kernel_models.MIGRATIONS | transformers.MIGRATIONS
_RENAMED = {"Diagnoser": "Format1Diagnoser"}


def migrate(content: dict[str, Any]) -> dict[str, Any]:
    """Take the decoded content of a format 1 file to format 2."""
    return model.migrate(map_stored(_migrate_estimator, content))


def _migrate_estimator(stored: Stored) -> Stored:
    if stored.name not in _MIGRATIONS or not stored.state:
        return stored
    parameters, state = _MIGRATIONS[stored.name](stored.parameters, stored.state)
    return Stored(_RENAMED.get(stored.name, stored.name), parameters, state)
