# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""What seekscope can do on a host, why not the rest, and what would mend it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from msgspec import Struct

from seekscope.base.errors import SeekscopeError
from seekscope.base.programs import find_tool
from seekscope.capture.manifest import Host, Manifest
from seekscope.lab.scratch import check_scratch
from seekscope.sources.agent.options import PROBES, RecordOptions
from seekscope.sources.agent.queries import survey
from seekscope.sources.record.live import following
from seekscope.sources.scan.caveats import no_layout_reason

Status = Literal["ok", "partial", "missing", "not-applicable"]

_ANSWERS = {
    "layout": "where files lie; needs no root and no tracer",
    "io": "disk requests and seeks",
    "alloc": "new inodes and blocks",
    "names": "name-cache hits and misses",
    "nfs": "NFS calls",
}
# What a tracer's own words for a failure call for.
_REMEDIES = {
    r"no tracepoint (ext4|xfs|btrfs|sunrpc|nfs):": r"Load its module: modprobe \1",
    r"(?i)lockdown|not permitted|permission denied": "The kernel refuses it. See "
    "/sys/kernel/security/lockdown; a container must be privileged",
    r"(?i)kprobe|kfunc|function probes|filter_functions": "Boot a kernel with CONFIG_KPROBES and "
    "CONFIG_DEBUG_INFO_BTF that allows function probes, as Debian's do",
}
_TOOLS = {
    "--host": ("ssh",),
    "scratch ext4": ("losetup", "mkfs.ext4"),
    "scratch xfs": ("losetup", "mkfs.xfs"),
    "scratch btrfs": ("losetup", "mkfs.btrfs"),
    "guest kernels": ("qemu-system-x86_64", "busybox", "depmod"),
}


class Check(Struct):
    """One thing that works or does not."""

    name: str
    status: Status
    detail: str
    remedy: str | None = None


class Checkup(Struct, kw_only=True):
    """The answer of `doctor`."""

    host: Host
    path: str | None
    filesystem: str | None
    disks: list[str]
    attached: bool  # The probes were really attached, and not only looked for.
    tracers: list[Check]
    probes: list[Check]
    tools: list[Check]  # Of the local machine, so empty for another host.
    not_recorded: dict[str, str]


def check_host(path: Path | None, host: str | None) -> Checkup:
    """Attach the probes for `path` for a moment. With no `path`, look at "/" and attach nothing."""
    options = RecordOptions(probes=PROBES, host=host, mode="full")
    surveyed = survey(path or Path("/"), options)
    refusal = surveyed.not_recorded.get("root")
    found = surveyed
    if path and surveyed.probes and not refusal:
        try:
            with following(path, options) as live:
                found = live.manifest
        except SeekscopeError as error:
            refusal = str(error)
    checkup = explain(surveyed, found, refusal)
    checkup.tools = [] if host else list(_tools())
    return checkup


def explain(surveyed: Manifest, found: Manifest, refusal: str | None) -> Checkup:
    """Judge what a survey and an attempt `found`. A `refusal` stopped every probe."""
    tracers = [
        Check(key.removeprefix("backend."), "ok", version)
        for key, version in surveyed.settings.items()
        if key.startswith("backend.")
    ] + [
        _missing(key.removeprefix("backend."), reason)
        for key, reason in surveyed.not_recorded.items()
        if key.startswith("backend.")
    ]
    no_layout = no_layout_reason(surveyed)
    layout = Check(
        "layout", "not-applicable" if no_layout else "ok", no_layout or _ANSWERS["layout"]
    )
    gaps = found.not_recorded | (dict.fromkeys(found.probes, refusal) if refusal else {})
    return Checkup(
        host=surveyed.host,
        path=surveyed.path,
        filesystem=surveyed.filesystem.type if surveyed.filesystem else None,
        disks=[disk.name for disk in surveyed.disks],
        attached=found is not surveyed,
        tracers=tracers,
        probes=[layout, *(_probe(found, probe, refusal) for probe in PROBES)],
        tools=[],
        not_recorded={key: why for key, why in gaps.items() if key.partition(".")[0] in PROBES},
    )


def _probe(manifest: Manifest, probe: str, refusal: str | None) -> Check:
    if probe not in manifest.probes:
        reason = manifest.not_recorded.get(probe, "it did not attach")
        if reason.startswith("it does not apply"):
            return Check(probe, "not-applicable", reason)
        return _missing(probe, reason)
    if refusal:
        return _missing(probe, refusal)
    gaps = {
        key.removeprefix(f"{probe}."): reason
        for key, reason in manifest.not_recorded.items()
        if key.startswith(f"{probe}.")
    }
    if not gaps:
        return Check(probe, "ok", _ANSWERS[probe])
    first = _missing(probe, next(iter(gaps.values())))
    lacking = ", ".join(gaps).replace("_", " ")
    return Check(probe, "partial", f"lacks {lacking}: {first.detail}", first.remedy)


def _missing(name: str, reason: str) -> Check:
    """A reason that has a second sentence has its remedy there."""
    problem, _, remedy = reason.partition(". ")
    if remedy and problem.count("(") == problem.count(")"):
        return Check(name, "missing", problem, remedy.rstrip("."))
    for pattern, advice in _REMEDIES.items():
        if match := re.search(pattern, reason):
            return Check(name, "missing", reason, match.expand(advice))
    return Check(name, "missing", reason)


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
