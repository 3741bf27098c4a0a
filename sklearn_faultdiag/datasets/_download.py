"""Checksummed files: read from disk, or downloaded whole or not at all."""

import hashlib
import os
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace
from typing import Any

_RETRIES = 2
_TIMEOUT_SECONDS = 30


def resolve_data_home(data_home: str | os.PathLike[str] | None) -> Path:
    """Return the folder that holds downloaded data, without creating it."""
    if data_home is None:
        data_home = (
            os.environ.get("SKLEARN_FAULTDIAG_DATA") or "~/sklearn_faultdiag_data"
        )
    return Path(data_home).expanduser()


def read_checked(path: Path, url: str, size: int, sha256: str, download: bool) -> bytes:
    """Return a file's bytes, downloading it if it is missing or damaged."""
    problem = f"{path} is missing"
    if path.exists():
        if path.stat().st_size == size:
            content = path.read_bytes()
            if hashlib.sha256(content).hexdigest() == sha256:
                return content
        problem = f"{path} does not match its SHA-256 checksum"
    remedy = f"Save {url} there by hand"
    if not download:
        raise OSError(f"{problem}. {remedy}, or pass download_if_missing=True.")
    try:
        _download(path, url, size, sha256)
    except (OSError, ValueError) as error:
        reason = error if isinstance(error, OSError) else "its checksum is wrong"
        raise OSError(
            f"{problem}, and downloading it failed: {reason}. {remedy}, or try again."
        ) from error
    return path.read_bytes()


def _download(path: Path, url: str, size: int, sha256: str) -> None:
    """Fetch a file. pooch tries again after a network error or a `ValueError`."""
    import pooch

    def save(url: str, temporary: str, _: Any) -> None:
        def check_status(response: Any, **_: Any) -> None:
            status = responses.enter_context(response).status_code
            # A refusal is final; a timeout (408) or too many requests (429) may pass.
            if 400 <= status < 500 and status not in (408, 429):
                raise OSError(f"HTTP error {status}, {response.reason}")

        def write(chunk: bytes) -> None:
            if file.tell() + len(chunk) > size:  # It might never end.
                raise ValueError(f"{url} holds more than {size:,} bytes.")
            file.write(chunk)

        get = pooch.HTTPDownloader(
            chunk_size=2**16, timeout=_TIMEOUT_SECONDS, hooks={"response": check_status}
        )
        # pooch moves the file into place, but made it readable by its owner alone.
        Path(temporary).unlink()
        with Path(temporary).open("xb") as file, ExitStack() as responses:
            get(url, SimpleNamespace(write=write, flush=file.flush), None)
            os.fsync(file.fileno())

    files = pooch.Pooch(
        path.parent, "", {path.name: sha256}, {path.name: url}, retry_if_failed=_RETRIES
    )
    files.fetch(path.name, downloader=save)
