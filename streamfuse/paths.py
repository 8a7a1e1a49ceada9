"""Telling a file that is absent from one that cannot be looked at."""

import errno
from pathlib import Path

from streamfuse.errors import InputError


def exists(path: Path) -> bool:
    """Raises OSError if the system will not say, where `Path.exists` would answer no.

    A closed folder, a failing disk or too long a name needs another remedy than a missing file.
    """
    try:
        path.stat()
    except OSError as error:
        if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
            return False
        raise
    return True


def is_file(path: Path) -> bool:
    """Raises OSError as `exists` does."""
    return exists(path) and path.is_file()


def unreadable(error: OSError) -> InputError:
    return InputError(f"Cannot read {error.filename}: {error.strerror}.")
