# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `doctor` command."""

from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.cli.options import HostOption, JsonFlag, argument, option


def command(
    path: Annotated[
        Path | None, argument("[PATH]", "A directory to try the probes on.", readable=False)
    ] = None,
    host: HostOption = None,
    kernel: Annotated[
        Path | None, option("--kernel ELF", "Look for the probe points in a kernel or a module.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Say what can be recorded here, why not the rest, and how to fix that.

    With PATH, and as root, it attaches each probe for a moment.

    \b
    Examples:
      seekscope doctor /srv
      seekscope doctor --host db1
      seekscope doctor --kernel fs/ext4/ext4.ko
    """
    if kernel is None:
        from seekscope.doctor.host import check_host
        from seekscope.doctor.output import show_checkup

        show_checkup(check_host(path, host), as_json=as_json)
        return
    if path is not None or host is not None:
        raise SeekscopeError("--kernel does not go with PATH or --host", "It reads a local file.")
    from seekscope.doctor.kernel import check_kernel
    from seekscope.doctor.output import show_kernel

    show_kernel(check_kernel(kernel), as_json=as_json)
