"""Messages. They go to stderr, which leaves stdout to data."""

import sys

from hopmark.core.errors import FAILED, HopmarkError


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def describe(error: HopmarkError | OSError) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return str(error)


def complain(error: HopmarkError | OSError) -> int:
    """Show an error without a traceback, and return the exit status that it calls for."""
    say(f"error: {describe(error)}")
    return error.exit_status if isinstance(error, HopmarkError) else FAILED
