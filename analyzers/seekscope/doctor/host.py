# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Checking what seekscope can do on a host, why not the rest, and how to fix that."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seekscope.base.errors import SeekscopeError
from seekscope.base.programs import find_tool
from seekscope.capture.manifest import PROBES, Host, Manifest
from seekscope.filesystems.btrfs import BtrfsFileSystem
from seekscope.filesystems.ext import ExtFileSystem
from seekscope.filesystems.known import filesystem_of
from seekscope.filesystems.xfs import XfsFileSystem
from seekscope.lab.scratch import check_scratch
from seekscope.sources.agent.connection import describe, plan_probes
from seekscope.sources.agent.script import RecordOptions
from seekscope.sources.record.live import following
from seekscope.sources.spool.facts import Omission

CheckStatus = Literal["ok", "partial", "missing", "not-applicable"]

_BACKEND = "backend."
_WHAT_IT_RECORDS = {
    "io": "disk requests and seeks",
    "alloc": "new inodes and blocks",
    "names": "name-cache hits and misses",
    "nfs": "NFS calls",
    "arc": "misses of ZFS's cache",
}
# Remedies for a tracer's error messages, by regular expression.
_REMEDIES = {
    r"no tracepoint (ext4|xfs|btrfs|sunrpc|nfs):": r"Load its module: modprobe \1",
    r"(?i)lockdown|not permitted|permission denied": "The kernel refuses it. See "
    "/sys/kernel/security/lockdown; a container must be privileged",
    r"(?i)kprobe|kfunc|function probes|filter_functions": "Boot a kernel with CONFIG_KPROBES and "
    "CONFIG_DEBUG_INFO_BTF that allows function probes, as Debian's do",
}
_TOOLS = {
    "--host": ("ssh",),
    **{
        f"scratch {cls.types[-1]}": ("losetup", f"mkfs.{cls.types[-1]}")
        for cls in (ExtFileSystem, XfsFileSystem, BtrfsFileSystem)
    },
    "guest kernels": ("qemu-system-x86_64", "busybox", "depmod"),
}


class Check(Struct):
    """One thing that works or does not."""

    name: str
    status: CheckStatus
    detail: str
    remedy: str | None = None


class HostCheckup(Struct, kw_only=True):
    """What `doctor` found out about a host."""

    host: Host
    path: str | None
    filesystem: str | None
    disks: list[str]
    attached: bool  # The probes were really attached, and not only looked for.
    tracers: list[Check]
    probes: list[Check]
    tools: list[Check]  # Of the local machine, so empty for another host.
    not_recorded: dict[str, str]


def check_host(path: Path | None, host: str | None) -> HostCheckup:
    """Return a host's checks. Probes are attached briefly to `path`, or else only looked for."""
    options = RecordOptions(probes=PROBES, host=host, mode="full")
    manifest, omissions = plan_probes(path or Path("/"), options)
    refusal, attached = omissions.get("root"), False
    if path and manifest.probes and not refusal:
        try:
            with following(path, options) as live:
                backends = {key: why for key, why in omissions.items() if key.startswith(_BACKEND)}
                omissions, attached = backends | live.omissions, True
        except SeekscopeError as error:
            refusal = Omission(error.problem, remedy=error.remedy.rstrip("."))
    if refusal:
        omissions |= dict.fromkeys(manifest.probes, refusal)
    # The probes follow an overlay or nullfs to the file system below it. A scan cannot.
    if path and (reason := filesystem_of(describe(path, host)).why_no_layout()):
        omissions["layout"] = Omission(reason)
    return build_checkup(
        manifest, omissions, attached=attached, tools=[] if host else list(_tools())
    )


def build_checkup(
    manifest: Manifest, omissions: Mapping[str, Omission], *, attached: bool, tools: list[Check]
) -> HostCheckup:
    """Return the checks for a host on which all but `omissions` can be recorded."""
    tracers = [
        Check(key.removeprefix(_BACKEND), "ok", version)
        for key, version in manifest.settings.items()
        if key.startswith(_BACKEND)
    ] + [
        _missing(key.removeprefix(_BACKEND), omission)
        for key, omission in omissions.items()
        if key.startswith(_BACKEND)
    ]
    return HostCheckup(
        host=manifest.host,
        path=manifest.path,
        filesystem=manifest.filesystem.type if manifest.filesystem else None,
        disks=[disk.name for disk in manifest.disks],
        attached=attached,
        tracers=tracers,
        probes=[_layout(manifest, omissions), *(_probe(probe, omissions) for probe in PROBES)],
        tools=tools,
        not_recorded={
            key: str(why) for key, why in omissions.items() if key.partition(".")[0] in PROBES
        },
    )


def _layout(manifest: Manifest, omissions: Mapping[str, Omission]) -> Check:
    filesystem = filesystem_of(manifest)
    if reason := omissions.get("layout") or filesystem.why_no_layout():
        return Check("layout", "not-applicable", str(reason))
    needs = "root and zdb, but" if filesystem.is_scanned_by_zdb else "no root and"
    return Check("layout", "ok", f"where files lie; needs {needs} no tracer")


def _probe(probe: str, omissions: Mapping[str, Omission]) -> Check:
    """Return a probe's check. An omission such as "names.hits" makes it partial."""
    if omission := omissions.get(probe):
        if omission.code == "not-applicable":
            return Check(probe, "not-applicable", omission.reason)
        return _missing(probe, omission)
    missing_parts = {
        key.removeprefix(f"{probe}."): why
        for key, why in omissions.items()
        if key.startswith(f"{probe}.")
    }
    if not missing_parts:
        return Check(probe, "ok", _WHAT_IT_RECORDS[probe])
    first = _missing(probe, next(iter(missing_parts.values())))
    lacking = ", ".join(missing_parts).replace("_", " ")
    return Check(probe, "partial", f"lacks {lacking}: {first.detail}", first.remedy)


def _missing(name: str, omission: Omission) -> Check:
    """Return a failed check, with the agent's remedy or else one for a tracer's own message."""
    matches = (
        (re.search(pattern, omission.reason), advice) for pattern, advice in _REMEDIES.items()
    )
    guessed = (match.expand(advice) for match, advice in matches if match)
    return Check(name, "missing", omission.reason, omission.remedy or next(guessed, None))


def _tools() -> Iterator[Check]:
    for name, programs in _TOOLS.items():
        try:
            for program in programs:
                find_tool(program)
            if "losetup" in programs:
                check_scratch()
        except SeekscopeError as error:
            yield Check(name, "missing", error.problem, error.remedy.rstrip("."))
        else:
            yield Check(name, "ok", ", ".join(programs))
