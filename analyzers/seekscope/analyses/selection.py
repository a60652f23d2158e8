# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Choosing the events of some processes, files or cgroups, as --process, --path and --cgroup do."""

import os
import re
from collections.abc import Collection, Iterable, Sequence

import msgspec
import polars as pl

from seekscope.analyses.consumers import container_of, unit_of
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable
from seekscope.capture.manifest import Manifest
from seekscope.capture.notices import Notice, NoticeCode
from seekscope.capture.reader import Capture, Choose
from seekscope.capture.schema import Table
from seekscope.capture.views import kept_rows

_CONTAINER_ID = re.compile("[0-9a-f]{12,64}")


def of_processes(wanted: Sequence[str], columns: Collection[str]) -> pl.Expr:
    """Return whether a row with these `columns` is of a process, given by its name or its pid.

    A write is also of the process that dirtied its pages.
    """
    pids = [int(word) for word in wanted if word.isdecimal() and len(word) < 10]
    # The kernel keeps 15 bytes of a process's name on Linux, and 19 on FreeBSD.
    names = [os.fsencode(word)[:kept] for word in wanted for kept in (15, 19, None)]
    values: dict[str, Sequence[object]] = {
        "comm": names,
        "writer": names,
        "pid": pids,
        "writer_pid": pids,
    }
    return pl.any_horizontal(
        pl.col(column).is_in(values[column]) for column in values if column in columns
    )


def absolute_paths(paths: Iterable[bytes], manifest: Manifest) -> list[bytes]:
    """Return `paths`, of which the relative ones start at the path that was recorded."""
    root = from_printable(manifest.path or "/")
    return [os.path.normpath(os.path.join(root, path)) for path in paths]


def in_paths(wanted: Sequence[str], manifest: Manifest) -> pl.Expr:
    """Return whether a row's "path" is one of `wanted`, or lies below one."""
    paths = absolute_paths(map(os.fsencode, wanted), manifest)
    below = (pl.col("path").bin.starts_with(path.rstrip(b"/") + b"/") for path in paths)
    return pl.any_horizontal(pl.col("path").is_in(paths), *below)


def in_cgroups(wanted: Sequence[str], cgroups: pl.Series) -> pl.Expr:
    """Return whether a request's cgroup, one of `cgroups`, is one of `wanted` or lies below one."""
    kept = [
        cgroup
        for cgroup in cgroups.drop_nulls().unique()
        if any(_names_cgroup(word, printable(cgroup)) for word in wanted)
    ]
    return pl.col("cgroup").is_in(pl.Series(kept, dtype=pl.Binary).implode())


def _names_cgroup(word: str, cgroup: str) -> bool:
    """Return whether `word` is a path of the cgroup, its unit, its container or its jail."""
    word = printable(word).removeprefix("/sys/fs/cgroup").rstrip("/")
    unit, container = unit_of(cgroup) or "", container_of(cgroup)
    return (
        f"{cgroup}/".startswith(f"{word}/")
        or f"/{word}/" in f"/{cgroup}/"
        or word == unit.rpartition(".")[0]
        or container == (word[:12] if _CONTAINER_ID.fullmatch(word) else word)
    )


def only_requests_of(
    capture: Capture, processes: Sequence[str], paths: Sequence[str], cgroups: Sequence[str]
) -> Capture:
    """Return a view of the requests that pass every filter that is given, and no other events."""
    given = {"process": processes, "path": paths, "cgroup": cgroups}
    words = [f"{noun} {printable(' or '.join(names))}" for noun, names in given.items() if names]
    if not words:
        return capture
    manifest = capture.manifest

    def choose(rows: pl.DataFrame) -> pl.DataFrame:
        tests = [of_processes(processes, rows.columns)] if processes else []
        tests += [in_paths(paths, manifest)] if paths else []
        tests += [in_cgroups(cgroups, rows["cgroup"])] if cgroups else []
        return kept_rows(rows, pl.all_horizontal(tests))

    text = (
        f"These are only the requests of {', '.join(words)}. Seeks and busy time are counted as if "
        "the disk had served no others."
    )
    flushes = (part.filter(op="flush") for part in capture.parts("io", ["op", "pid"]))
    if any(rows.height and (paths or rows["pid"].has_nulls()) for rows in flushes):
        text += " Flushes are left out, as the tracer cannot tell whose they are."
    others = [probe for probe in manifest.probes if probe not in ("io", "layout")]
    filtered = msgspec.structs.replace(
        manifest,
        notices=[*manifest.notices, Notice(NoticeCode.FILTERED, text)],
        probes=[probe for probe in manifest.probes if probe not in others],
        not_recorded=manifest.not_recorded | dict.fromkeys(others, "a filter leaves it out"),
        command=None,
    )
    whole: tuple[Table, ...] = (
        "stalls",
        "losses",
        "marks",
        "files",
        "extents",
        "nodes",
        "metaslabs",
        "blocks",
        "free",
        "regions",
    )
    kept: dict[Table, Choose] = dict.fromkeys(whole, lambda rows: rows)
    return capture.view(filtered, capture.name, kept | {"io": choose})


def with_any_requests(views: Sequence[Capture]) -> list[Capture]:
    """Return those of some filtered views that have a request. With none, a gate would pass."""
    kept = [view for view in views if view.row_count("io")]
    if not kept:
        raise SeekscopeError(
            "no request passes the filters",
            "A report without them lists the files, processes and cgroups, under Who waited.",
        )
    return kept


def check_filters(
    capture: Capture, processes: Sequence[str], paths: Sequence[str], cgroups: Sequence[str]
) -> None:
    """Refuse a filter on a column that no request has, as it would read as an idle disk."""
    filters = {"comm": processes, "path": paths, "cgroup": cgroups}
    if capture.manifest.mode == "summary" and any(filters.values()):
        raise SeekscopeError(
            f"{capture.name} was recorded in summary mode, which keeps no requests to filter"
        )
    nouns = {"comm": "process", "path": "file", "cgroup": "cgroup"}
    for column in (column for column, wanted in filters.items() if wanted):
        if not any(part[column].count() for part in capture.parts("io", [column])):
            raise SeekscopeError(
                f"no request in {capture.name} has its {nouns[column]}", "Leave that filter out."
            )
