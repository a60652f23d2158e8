# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Where seekscope finds its probes, and where it puts large temporary files."""

import contextlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from seekscope.base import janitor
from seekscope.base.output import write_error


def probe_directory() -> Path:
    """Return probes/: inside the package once installed, and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "probes"
    return installed if installed.is_dir() else package.parent.parent / "probes"


def work_directory() -> Path:
    """Return $TMPDIR or /var/tmp. /tmp is often in memory, which is no place for large files."""
    return Path(os.environ.get("TMPDIR") or "/var/tmp")


def spill_directory() -> Path:
    """Return `work_directory` or, if it is not writable, as in some containers, Python's choice."""
    usual = work_directory()
    return usual if os.access(usual, os.W_OK | os.X_OK) else Path(tempfile.gettempdir())


@contextlib.contextmanager
def temporary_directory() -> Iterator[Path]:
    """Yield a new private directory in `work_directory`, and remove it however the process ends.

    After a kill -9 a janitor does that: it has its own session, and waits for its stdin to end.
    Whatever is still mounted in the directory is left alone.
    """
    try:
        path = Path(tempfile.mkdtemp(prefix="seekscope-", dir=work_directory())).resolve()
    except OSError as error:
        raise write_error(work_directory(), error) from error
    with subprocess.Popen(
        [sys.executable, "-I", "-S", janitor.__file__, path],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd="/",
        start_new_session=True,
    ) as process:
        try:
            yield path
        finally:
            janitor.remove_tree(str(path), seconds=1)
            process.kill()
