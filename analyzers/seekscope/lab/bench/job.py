# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing the directory that job.sh runs from. It is the same wherever the run takes place."""

import os
import shlex
import shutil
from collections.abc import Iterable, Sequence
from importlib import resources
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.lab.bench.plan import Plan, lines
from seekscope.lab.bench.side import FREEBSD_FILESYSTEMS, Side
from seekscope.lab.mkfs import mkfs_command, mount_command
from seekscope.lab.trees import Tree, write_tar
from seekscope.sources.agent import agent_script

__all__ = ["check_limits", "phase_file", "probes_for", "write_job"]

# Words that job.sh expands. No option can equal them, since a side holds no NUL.
_DEVICE, _MOUNT_POINT, _EXPORT = "\0$device", "\0$mnt", "\x00127.0.0.1:$home/export"
# 65,000 links, less the directory's name and its own ".".
_EXT_SUBDIRECTORIES = 64_998


def check_limits(side: Side, plan: Plan) -> None:
    """Refuse a plan that would meet ext2's limit on subdirectories. job.sh asks FreeBSD itself."""
    features = ",".join(word.removeprefix("-O") for word in side.mkfs_words).split(",")
    lifted = side.fs == "ext4" or "dir_nlink" in features
    limited = not lifted or "^dir_nlink" in features or "^dir_index" in features
    if (
        side.fs in ("ext2", "ext3", "ext4")
        and limited
        and plan.subdirectories > _EXT_SUBDIRECTORIES
    ):
        raise SeekscopeError(
            f"without dir_nlink and dir_index, a directory on {side.fs} holds at most "
            f"{_EXT_SUBDIRECTORIES:,} subdirectories, not {plan.subdirectories:,}",
            "Use ext4 or XFS, lower --scale, or pass --set layout=two-level.",
        )


def phase_file(index: int, name: str) -> str:
    """Return what a phase's script is called. Its times are in out/, with .time appended."""
    return f"{index}-{name}"


def write_job(
    directory: Path, side: Side, plan: Plan, *, scale: float, seed: int, device: str | None
) -> None:
    """Fill the empty `directory`. Without a `device`, the job makes one from a sparse image."""
    for part in ("data", "phases", "out"):
        (directory / part).mkdir()
    for name, content in plan.data.items():
        _write_data(directory / "data" / name, content)
    scripts = {phase_file(index, phase.name): phase.run for index, phase in enumerate(plan.phases)}
    for name, script in {**scripts, "setup": side.setup_script}.items():
        (directory / "phases" / name).write_bytes(os.fsencode(script + "\n"))
    variables = {
        "fs": side.fs,
        "wanted_system": "FreeBSD" if side.fs in FREEBSD_FILESYSTEMS else "Linux",
        "size": side.size_bytes or plan.size,
        "device": device or "",
        "modules": "nfsd nfs nfsv3 nfsv4 sch_netem" if side.fs == "nfs" else "",
        "delay": round(side.delay_seconds * 1e6 / 2),  # A round trip crosses the loopback twice.
        "probes": ",".join(probes_for(side, plan)),
        "phases": " ".join(scripts),
        "subdirectories": plan.subdirectories,
        "export SEED": seed,
        "export SCALE": f"{scale:g}",
    }
    text = lines(f"{name}={shlex.quote(str(value))}" for name, value in variables.items())
    (directory / "run.sh").write_bytes(os.fsencode(text + _functions(side, seed)))
    (directory / "job.sh").write_bytes(resources.files(__package__).joinpath("job.sh").read_bytes())
    (directory / "agent.sh").write_bytes(agent_script())


def _write_data(path: Path, content: Tree | str | Path) -> None:
    if isinstance(content, Tree):
        write_tar(content, path)
    elif isinstance(content, Path):
        shutil.copy(content, path)
    else:
        path.write_text(content, encoding="utf-8")


def probes_for(side: Side, plan: Plan) -> list[str]:
    """Return the probes that a run records. NFS has neither a disk nor an allocator to trace."""
    return ["names", "nfs"] if side.fs == "nfs" else list(plan.probes)


def _functions(side: Side, seed: int) -> str:
    make, mount = _commands(side, seed)
    # A file system's own settings vanish at each unmount, so they are made again after each mount.
    settings = [["setting", name, str(value)] for name, value in side.settings.items()]
    return "".join([
        _function("make_filesystem", [make]),
        _function("mount_filesystem", [mount]),
        _function("apply_settings", (one for one in settings if "{device}" not in one[1])),
        _function("apply_mounted_settings", (one for one in settings if "{device}" in one[1])),
    ])  # fmt: skip


def _commands(side: Side, seed: int) -> tuple[list[str], list[str]]:
    options = side.mount_words
    if side.fs == "nfs":
        # Version 4 counts paths from the exported root; version 3 needs no lock daemon here.
        modern = any(option.startswith(("vers=4", "nfsvers=4")) for option in options)
        source, ours = ("127.0.0.1:/", []) if modern else (_EXPORT, ["vers=3", "nolock"])
        mount = ["mount", "-t", "nfs", "-o", ",".join([*ours, *options]), source, _MOUNT_POINT]
        return mkfs_command("ext4", _DEVICE, side.mkfs_words, seed), mount
    if side.fs in FREEBSD_FILESYSTEMS:
        mount = ["mount", "-t", side.fs, "-o", ",".join(["rw", *options]), _DEVICE, _MOUNT_POINT]
        if side.fs == "ufs":
            return ["newfs", *side.mkfs_words, _DEVICE], mount
        return mkfs_command("ext2", _DEVICE, side.mkfs_words, seed), mount
    make = mkfs_command(side.fs, _DEVICE, side.mkfs_words, seed)
    return make, mount_command(side.fs, _DEVICE, _MOUNT_POINT, options)


def _function(name: str, commands: Iterable[Sequence[str]]) -> str:
    body = [" ".join(map(_quoted, command)) for command in commands]
    return lines([f"{name}() {{", *(body or [":"]), "}"])


def _quoted(word: str) -> str:
    return f'"{word[1:]}"' if word.startswith("\0") else shlex.quote(word)
