"""Recordings: reading files and folders, checking them and cutting windows."""

from ._folder.load import load_folder
from ._quality import check_quality
from ._read import read_recording
from ._recording import Finding, Recording
from ._windows import RateTooLowError, Windows, cut_windows

__all__ = [
    "Finding",
    "RateTooLowError",
    "Recording",
    "Windows",
    "check_quality",
    "cut_windows",
    "load_folder",
    "read_recording",
]
