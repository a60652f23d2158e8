# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing the files of a job and of its runs, which are the same for every machine."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.bench.plans import RunPlan, as_lines, digest
from seekscope.bench.side import Side
from seekscope.lab.trees import TreePlan, contents, write_tar
from seekscope.sources.agent.script import RecordOptions, agent_script


class _ShellVariable(str):
    """A word of a command with a variable for job.sh to expand. Other words are quoted."""


_DEVICE, _MOUNT_POINT, _EXPORT = map(_ShellVariable, ("$device", "$mnt", "127.0.0.1:$home/export"))


def check_subdirectory_limit(side: Side, plan: RunPlan) -> None:
    """Refuse a plan with more subdirectories than ext2 allows. On FreeBSD, job.sh checks."""
    limit = side.filesystem.subdirectory_limit_with(side.mkfs_words)
    if limit and plan.subdirectories > limit:
        raise SeekscopeError(
            f"without dir_nlink and dir_index, a directory on {side.fs} holds at most "
            f"{limit:,} subdirectories, not {plan.subdirectories:,}",
            "Use ext4 or XFS, lower --scale, or pass --set layout=two-level.",
        )


def probes_for(side: Side, plan: RunPlan) -> list[str]:
    """Return the probes that a run records. NFS has neither a disk nor an allocator to trace."""
    return ["names", "nfs"] if side.filesystem.remote else list(plan.probes)


def script(name: str) -> bytes:
    """Return one of the shell scripts of this package."""
    return resources.files(__package__).joinpath(name).read_bytes()


@dataclass
class JobFiles:
    """Writes the files for one recording on one side. Its file systems all have one size."""

    side: Side
    size: int
    device: str | None  # Without one, the job makes one from a sparse image.
    emulated: bool = False

    def __post_init__(self) -> None:
        self._mkfs_options = [*self.side.filesystem.shared_mkfs_options(), *self.side.mkfs_words]

    def write_job(self, directory: Path, plans: Sequence[RunPlan], scale: float) -> None:
        """Fill `directory` with a job that can carry out runs like those of `plans`."""
        side, filesystem = self.side, self.side.filesystem
        probes = dict.fromkeys(probe for plan in plans for probe in probes_for(side, plan))
        variables = {
            "fs": side.fs,
            "driver": filesystem.driver,
            "nfs": "yes" if filesystem.remote else "",
            "wanted_system": "" if filesystem.is_pooled else filesystem.system.name,
            "size": self.size,
            "device": self.device or "",
            "modules": "nfsd nfs nfsv3 nfsv4 sch_netem" if filesystem.remote else "",
            # A round trip crosses the loopback twice.
            "delay": round(side.delay_seconds * 1e6 / 2),
            "probes": ",".join(probes),
            # bcc would compile against this machine's headers, and slowly under emulation.
            "backend": "bpftrace" if side.kernel and not side.image else "auto",
            "subdirectories": max(plan.subdirectories for plan in plans),
            "export SCALE": f"{scale:g}",
            "export COMMAND": side.command or "",
            "export HERE": Path.cwd(),
        }
        _write_script(
            directory / "side.sh",
            variables,
            self._mkfs(0) | _side_functions(side, emulated=self.emulated),
        )
        for name in ("job.sh", "scratch.sh", "health.sh"):
            (directory / name).write_bytes(script(name))
        (directory / "agent.sh").write_bytes(agent_script(options=RecordOptions(max_size=0)))

    def write_run(self, directory: Path, plan: RunPlan, seed: int) -> None:
        """Make `directory`/run, for one run."""
        run = directory / "run"
        for part in ("data", "phases", "sums"):
            (run / part).mkdir(parents=True)
        for name, content in plan.data.items():
            _write_data(run / "data" / name, content)
        (run / "phases/.setup").write_bytes(os.fsencode(self.side.setup_script))
        for phase in plan.phases:
            (run / "phases" / phase.name).write_bytes(os.fsencode(phase.run))
            if phase.leaves:
                (run / "sums" / phase.name).write_text(_sums(phase.leaves), encoding="ascii")
        variables = {
            "export SEED": seed,
            "phases": " ".join(phase.name for phase in plan.phases),
            "pinned": "yes" if plan.cpus == 1 else "",
        }
        _write_script(run / "run.sh", variables, self._mkfs(seed))

    def _mkfs(self, seed: int) -> dict[str, list[str]]:
        command = self.side.filesystem.mkfs_command(_DEVICE, self._mkfs_options, seed)
        return {"make_filesystem": [_shell_line(command)]}


def _write_data(path: Path, content: TreePlan | str | bytes | Path) -> None:
    if isinstance(content, TreePlan):
        write_tar(content, path)
    elif isinstance(content, Path):
        shutil.copy(content, path)
    else:
        path.write_bytes(os.fsencode(content))


def _sums(leaves: TreePlan | Mapping[str, str]) -> str:
    if isinstance(leaves, TreePlan):
        leaves = {each.path: digest(contents(each)) for each in leaves.entries if not each.is_dir}
    return as_lines(f"{md5} {path}" for path, md5 in leaves.items())


def _write_script(
    path: Path, variables: Mapping[str, object], functions: Mapping[str, Sequence[str]]
) -> None:
    lines = [f"{name}={shlex.quote(str(value))}" for name, value in variables.items()]
    for name, body in functions.items():
        lines += [f"{name}() {{", *(body or [":"]), "}"]
    path.write_bytes(os.fsencode(as_lines(lines)))


def _side_functions(side: Side, *, emulated: bool) -> dict[str, list[str]]:
    """Return the bodies of the shell functions that job.sh calls."""
    machine_settings: list[str] = []
    mount_settings: list[str] = []  # The file system's own, which vanish at each unmount.
    for name, value in side.settings.items():
        settings = mount_settings if "{device}" in name else machine_settings
        settings.append(_shell_line(["change_setting", name, str(value)]))
    mount = _mount_line(side, side.mount_words)
    # An emulated phase lasts so long that timers would commit in it, by chance. A file system with
    # no journal refuses these options.
    if emulated and (timers := side.filesystem.slow_timer_options):
        mount = f"{_mount_line(side, [*timers, *side.mount_words])} 2>/dev/null || {mount}"
    return {
        "mount_filesystem": [mount],
        "mount_read_only": [_mount_line(side, [*side.mount_words, "ro"])],
        "check_filesystem": [_shell_line(side.filesystem.fsck_command(_DEVICE) or [":"])],
        "apply_machine_settings": machine_settings,
        "apply_mount_settings": mount_settings,
    }


def _mount_line(side: Side, options: Sequence[str]) -> str:
    """Return a line that tries each way to mount until one succeeds. Only the last may complain."""
    if side.filesystem.remote:
        # Version 4 counts paths from the exported root; version 3 needs no lock daemon here.
        version_4 = any(option.startswith(("vers=4", "nfsvers=4")) for option in options)
        source, defaults = ("127.0.0.1:/", []) if version_4 else (_EXPORT, ["vers=3", "nolock"])
        all_options = ",".join([*defaults, *options])
        return _shell_line(["mount", "-t", side.fs, "-o", all_options, source, _MOUNT_POINT])
    commands = side.filesystem.mount_commands(_DEVICE, _MOUNT_POINT, options)
    return " 2>/dev/null || ".join(map(_shell_line, commands))


def _shell_line(command: Sequence[str]) -> str:
    return " ".join(
        f'"{word}"' if isinstance(word, _ShellVariable) else shlex.quote(word) for word in command
    )
