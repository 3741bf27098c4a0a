"""The size past which a file is refused before it is read."""

from ._errors import ReadError

MAX_BYTES = 4 * 10**9


def check_size(n_bytes: int, how: str = "", limit: int = MAX_BYTES) -> None:
    if n_bytes > limit:
        raise ReadError(
            f"it is {n_bytes / 1e9:.2f} GB{how and ' '}{how}, over the limit of "
            f"{limit / 1e9:g} GB for its format. Split it into shorter recordings."
        )
