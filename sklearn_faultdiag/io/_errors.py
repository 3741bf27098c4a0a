"""The error by which a reader refuses a file."""


class ReadError(ValueError):
    """Why a file cannot be read, worded to follow "Cannot read <path>: ".

    Any other error in a reader comes from its library, and is reported as damage.
    """
