"""How a reader refuses a file."""

MAX_BYTES = 4 * 10**9
SPECTRUM = "it holds a spectrum or another function, not a time signal."


class ReadError(ValueError):
    """Why a file cannot be read, worded to follow "Cannot read <path>: ".

    Any other error in a reader comes from its library, and is reported as damage.
    """


def check_size(n_bytes: int, how: str = "", limit: int = MAX_BYTES) -> None:
    """Refuse a file, or what is about to be unpacked from it, if it is too large."""
    if n_bytes > limit:
        raise ReadError(
            f"it is {n_bytes / 1e9:.2f} GB{how and ' '}{how}, over the limit of "
            f"{limit / 1e9:g} GB for its format. Split it into shorter recordings."
        )
