"""The ``faultdiag`` command: arguments, messages and exit codes, and no numerics.

A command is a module with ``SUMMARY``, ``add_arguments(parser)`` and
``run(arguments)``, listed in `_COMMANDS`. It imports NumPy and the rest of the library
inside its functions, so that ``--help`` and a typing mistake are answered at once.
"""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence

import sklearn_faultdiag

from . import _demo, _diagnose, _inspect, _monitor, _train
from ._terminal import USER_ERRORS, describe_error, say

_COMMANDS = {
    "demo": _demo,
    "train": _train,
    "diagnose": _diagnose,
    "inspect": _inspect,
    "monitor": _monitor,
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command. Its status is 1 for a bad file, and 2 for bad arguments."""
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
        try:
            argv = sys.argv[1:] if argv is None else argv
            arguments = _build_parser(argv).parse_args(argv)
            status = _COMMANDS[arguments.command].run(arguments)
            sys.stdout.flush()
        except BrokenPipeError:  # The reader, such as `head`, has seen enough.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return 1
        except USER_ERRORS as error:
            for line in getattr(error, "lines", [describe_error(error)]):
                say(f"error: {line}")
            return 1
        except KeyboardInterrupt:
            say("interrupted")
            return 130
    return status


def _build_parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="faultdiag", description="Diagnose machines from their vibration."
    )
    parser.add_argument(
        "--version", action="version", version=sklearn_faultdiag.__version__
    )
    subparsers = parser.add_subparsers(dest="command", required=True)
    for name, command in _COMMANDS.items():
        summary = command.SUMMARY
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in argv:  # Declaring every command's options would slow the start.
            command.add_arguments(subparser)
    return parser
