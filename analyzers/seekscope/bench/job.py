# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing the job directory: job.sh and all that it needs, the same for every machine."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.bench.planners import RunPlan, as_lines
from seekscope.bench.side import Side
from seekscope.lab.trees import TreePlan, write_tar
from seekscope.sources.agent.script import agent_script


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


def write_job(
    directory: Path, side: Side, plans: Mapping[int, RunPlan], *, scale: float, device: str | None
) -> None:
    """Fill the empty `directory` for one run of each plan. `plans` is keyed by seed.

    Without a `device`, the job makes one from a sparse image.
    """
    for run, plan in enumerate(plans.values()):
        _write_run(directory / str(run), side, plan)
    plan = next(iter(plans.values()))
    variables = {
        "fs": side.fs,
        "driver": side.filesystem.driver,
        "nfs": "yes" if side.filesystem.remote else "",
        "wanted_system": "" if side.filesystem.has_records else side.filesystem.system.name,
        "size": side.size_bytes or plan.size,
        "device": device or "",
        "modules": "nfsd nfs nfsv3 nfsv4 sch_netem" if side.filesystem.remote else "",
        "delay": round(side.delay_seconds * 1e6 / 2),  # A round trip crosses the loopback twice.
        "probes": ",".join(probes_for(side, plan)),
        # bcc would compile against this machine's headers, and slowly under emulation.
        "backend": "bpftrace" if side.kernel else "auto",
        "runs": " ".join(map(str, range(len(plans)))),
        "phases": " ".join(phase.name for phase in plan.phases),
        "subdirectories": plan.subdirectories,
        "export SCALE": f"{scale:g}",
    }
    text = as_lines(f"{name}={shlex.quote(str(value))}" for name, value in variables.items())
    (directory / "side.sh").write_bytes(os.fsencode(text + _side_functions(side, list(plans))))
    (directory / "job.sh").write_bytes(resources.files(__package__).joinpath("job.sh").read_bytes())
    (directory / "agent.sh").write_bytes(agent_script())
    (directory / "out").mkdir()


def _write_run(directory: Path, side: Side, plan: RunPlan) -> None:
    for part in ("data", "phases"):
        (directory / part).mkdir(parents=True)
    for name, content in plan.data.items():
        _write_data(directory / "data" / name, content)
    scripts = {phase.name: phase.run for phase in plan.phases} | {".setup": side.setup_script}
    for name, script in scripts.items():
        (directory / "phases" / name).write_bytes(os.fsencode(script))


def _write_data(path: Path, content: TreePlan | str | Path) -> None:
    if isinstance(content, TreePlan):
        write_tar(content, path)
    elif isinstance(content, Path):
        shutil.copy(content, path)
    else:
        path.write_text(content, encoding="utf-8")


def probes_for(side: Side, plan: RunPlan) -> list[str]:
    """Return the probes that a run records. NFS has neither a disk nor an allocator to trace."""
    return ["names", "nfs"] if side.filesystem.remote else list(plan.probes)


def _side_functions(side: Side, seeds: Sequence[int]) -> str:
    """Return the shell functions of side.sh, which job.sh calls."""
    filesystem = side.filesystem
    options = [*filesystem.shared_mkfs_options(), *side.mkfs_words]
    mkfs = {seed: _shell_line(filesystem.mkfs_command(_DEVICE, options, seed)) for seed in seeds}
    export_seed = {run: f"export SEED={seed}" for run, seed in enumerate(seeds)}
    machine_settings: list[str] = []
    mount_settings: list[str] = []  # The file system's own, which vanish at each unmount.
    for name, value in side.settings.items():
        settings = mount_settings if "{device}" in name else machine_settings
        settings.append(_shell_line(["change_setting", name, str(value)]))
    bodies = {
        "select_run": _shell_case("$1", export_seed),
        "make_filesystem": _shell_case("$SEED", mkfs),
        "mount_filesystem": [_shell_alternatives(_mount_commands(side))],
        "apply_machine_settings": machine_settings or [":"],
        "apply_mount_settings": mount_settings or [":"],
    }
    return "".join(as_lines([f"{name}() {{", *body, "}"]) for name, body in bodies.items())


def _mount_commands(side: Side) -> list[list[str]]:
    options = side.mount_words
    if side.filesystem.remote:
        # Version 4 counts paths from the exported root; version 3 needs no lock daemon here.
        version_4 = any(option.startswith(("vers=4", "nfsvers=4")) for option in options)
        source, defaults = ("127.0.0.1:/", []) if version_4 else (_EXPORT, ["vers=3", "nolock"])
        all_options = ",".join([*defaults, *options])
        return [["mount", "-t", side.fs, "-o", all_options, source, _MOUNT_POINT]]
    return side.filesystem.mount_commands(_DEVICE, _MOUNT_POINT, options)


def _shell_alternatives(commands: Sequence[Sequence[str]]) -> str:
    """Return a line that tries `commands` until one succeeds. Only the last may complain."""
    return " 2>/dev/null || ".join(map(_shell_line, commands))


def _shell_case(word: str, branches: Mapping[int, str]) -> list[str]:
    return [f"case {word} in", *(f"{key}) {line} ;;" for key, line in branches.items()), "esac"]


def _shell_line(command: Sequence[str]) -> str:
    return " ".join(
        f'"{word}"' if isinstance(word, _ShellVariable) else shlex.quote(word) for word in command
    )
