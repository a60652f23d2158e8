# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing output files: whole or not at all, and never through a planted symlink."""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable


def check_output(path: Path, *, force: bool) -> None:
    """Refuse `path` now if `output_file` would refuse it later, before any long work is done."""
    shown = printable(path)
    if not path.parent.is_dir():
        raise SeekscopeError(f"cannot write {shown}: no such directory", "Create it first.")
    try:
        mode = path.lstat().st_mode
    except FileNotFoundError:
        return
    if not (stat.S_ISREG(mode) or stat.S_ISLNK(mode)) or path.parent == Path("/dev"):
        raise SeekscopeError(f"{shown} is not a regular file", "Name a file to write.")
    if not force:
        raise SeekscopeError(f"{shown} exists", "Pass --force to replace it.")


def write_error(path: Path, error: OSError) -> SeekscopeError:
    """Return the error for a failure to write `path`."""
    full = error.errno in (errno.ENOSPC, errno.EDQUOT)
    return SeekscopeError(
        f"cannot write {printable(path)}: {error.strerror or error}",
        "Free some space or write to another disk." if full else "Choose another place.",
    )


@contextlib.contextmanager
def output_file(path: Path, *, force: bool, private: bool = False) -> Iterator[BinaryIO]:
    """Yield a file that appears at `path` only if the block ends without an error.

    A symlink at `path` is replaced, not followed. A `private` file is for its owner alone.
    """
    check_output(path, force=force)
    draft = path.with_name(f".seekscope-{secrets.token_hex(8)}")
    try:
        descriptor = os.open(draft, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600 if private else 0o666)
    except OSError as error:
        raise write_error(path, error) from error
    try:
        with open(descriptor, "w+b") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        check_output(path, force=force)
        draft.replace(path)
    except OSError as error:
        raise write_error(path, error) from error
    finally:
        draft.unlink(missing_ok=True)
