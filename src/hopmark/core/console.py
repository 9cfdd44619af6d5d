"""Messages. They go to stderr, which leaves stdout to data."""

import sys

from hopmark.core.errors import FAILED, HopmarkError
from hopmark.core.files import NO_ROOM


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def describe(error: HopmarkError | OSError) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    text = f"{error.filename}: " * bool(error.filename) + error.strerror
    if error.errno in NO_ROOM:
        text += ". What was stored before is whole. Make room, and run again."
    return text


def complain(error: HopmarkError | OSError) -> int:
    """Show an error without a traceback, and return the exit status that it calls for."""
    say(f"error: {describe(error)}")
    return error.exit_status if isinstance(error, HopmarkError) else FAILED
