# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Writing the directory that job.sh runs from. It is the same wherever the run takes place."""

import os
import shlex
import shutil
from collections.abc import Mapping, Sequence
from importlib import resources
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.bench.plan import Plan, lines
from seekscope.bench.side import Side
from seekscope.lab.trees import TreePlan, write_tar
from seekscope.sources.agent.script import agent_script


class _Expanded(str):
    """A word of a command that job.sh expands. All other words are quoted."""


_DEVICE, _MOUNT_POINT, _EXPORT = map(_Expanded, ("$device", "$mnt", "127.0.0.1:$home/export"))


def check_limits(side: Side, plan: Plan) -> None:
    """Refuse a plan that would meet ext2's limit on subdirectories. job.sh asks FreeBSD itself."""
    limit = side.filesystem.subdirectory_limit_with(side.mkfs_words)
    if limit and plan.subdirectories > limit:
        raise SeekscopeError(
            f"without dir_nlink and dir_index, a directory on {side.fs} holds at most "
            f"{limit:,} subdirectories, not {plan.subdirectories:,}",
            "Use ext4 or XFS, lower --scale, or pass --set layout=two-level.",
        )


def write_job(
    directory: Path, side: Side, plans: Mapping[int, Plan], *, scale: float, device: str | None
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
        "served": "yes" if side.filesystem.remote else "",
        "wanted_system": side.filesystem.system.name,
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
    text = lines(f"{name}={shlex.quote(str(value))}" for name, value in variables.items())
    (directory / "side.sh").write_bytes(os.fsencode(text + _functions(side, list(plans))))
    (directory / "job.sh").write_bytes(resources.files(__package__).joinpath("job.sh").read_bytes())
    (directory / "agent.sh").write_bytes(agent_script())
    (directory / "out").mkdir()


def _write_run(directory: Path, side: Side, plan: Plan) -> None:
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


def probes_for(side: Side, plan: Plan) -> list[str]:
    """Return the probes that a run records. NFS has neither a disk nor an allocator to trace."""
    return ["names", "nfs"] if side.filesystem.remote else list(plan.probes)


def _functions(side: Side, seeds: Sequence[int]) -> str:
    options = [*side.filesystem.series_mkfs_options(), *side.mkfs_words]
    makers = {seed: side.filesystem.mkfs_command(_DEVICE, options, seed) for seed in seeds}
    # A file system's own settings vanish at each unmount, so they are made again after each mount.
    settings = {name: _line(["setting", name, str(value)]) for name, value in side.settings.items()}
    mounted = [line for name, line in settings.items() if "{device}" in name]
    return "".join([
        _function("select_run", _case("$1", {n: f"export SEED={s}" for n, s in enumerate(seeds)})),
        _function("make_filesystem", _case("$SEED", {s: _line(c) for s, c in makers.items()})),
        _function("mount_filesystem", [_line(_mount_command(side))]),
        _function("apply_settings", [line for line in settings.values() if line not in mounted]),
        _function("apply_mounted_settings", mounted),
    ])  # fmt: skip


def _mount_command(side: Side) -> list[str]:
    options = side.mount_words
    if side.filesystem.remote:
        # Version 4 counts paths from the exported root; version 3 needs no lock daemon here.
        modern = any(option.startswith(("vers=4", "nfsvers=4")) for option in options)
        source, ours = ("127.0.0.1:/", []) if modern else (_EXPORT, ["vers=3", "nolock"])
        return ["mount", "-t", side.fs, "-o", ",".join([*ours, *options]), source, _MOUNT_POINT]
    return side.filesystem.mount_command(_DEVICE, _MOUNT_POINT, options)


def _function(name: str, body: Sequence[str]) -> str:
    return lines([f"{name}() {{", *(body or [":"]), "}"])


def _case(word: str, branches: Mapping[int, str]) -> list[str]:
    return [f"case {word} in", *(f"{key}) {line} ;;" for key, line in branches.items()), "esac"]


def _line(command: Sequence[str]) -> str:
    return " ".join(
        f'"{word}"' if isinstance(word, _Expanded) else shlex.quote(word) for word in command
    )
