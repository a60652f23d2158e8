# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Playing the scenes of tests/kernels/scenes.sh in a guest."""

import re
import shlex
import shutil
from collections import Counter

from seekscope.filesystems.known import filesystem_named, loop_types
from seekscope.sources.agent.script import agent_script
from tests.support.guests import SCRATCH_DISK, run_job, use_bpftrace
from tests.support.needs import REPOSITORY, need_tools

ODD_NAME = b"\xff\\n\n\t\x1b[red], " + b"%0242d" % 7

# Notes the file of each probe that is started, in ./started, and can refuse fentry probes.
_SPY = """
mkdir /run/spy
cat >/run/spy/bpftrace <<END
#!/bin/sh
echo "\\$*" >>$PWD/started
[ ! -e /run/spy/no-fentry ] || ! grep -qs ^kfunc "\\${4:-/dev/null}" || exit 1
exec $(command -v bpftrace) "\\$@"
END
chmod +x /run/spy/bpftrace
PATH=/run/spy:$PATH
"""


def play(scenes, directory, kernel="stock", tracer="stock"):
    """Boot once and run `scenes`, a list of shell commands. Their spools land in `directory`."""
    need_tools("exportfs", "rpcbind", "mount.nfs", "tc", "mkfs.xfs", "mkfs.btrfs")
    (directory / "agent").write_bytes(agent_script())
    shutil.copy(REPOSITORY / "tests/kernels/scenes.sh", directory)
    for fs in loop_types():
        mount = shlex.join(filesystem_named(fs).mount_commands(SCRATCH_DISK, "/m")[0])
        make = shlex.join(filesystem_named(fs).mkfs_command(SCRATCH_DISK))
        (directory / f"mount-{fs}").write_text(mount)
        (directory / f"make-{fs}").write_text(f"{make} >/dev/null && {mount}")
    script = "\n".join([use_bpftrace(tracer), _SPY, ". ./scenes.sh", "copy_function_list", *scenes])
    return run_job(script, directory, kernel, timeout=3000, disk_size=512 << 20, own_clock=True)


def calls_counted(directory, scene):
    """The NFS calls of a scene by kind, as the kernel counted them in mountstats."""
    before, after = (
        Counter(
            {
                kind: int(calls)
                for kind, calls in re.findall(
                    r"^\s+([A-Z_]+): (\d+)", (directory / f"{scene}.{when}").read_text(), re.M
                )
            }
        )
        for when in ("before", "after")
    )
    return dict(after - before)
