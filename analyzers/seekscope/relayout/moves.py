# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Carrying out a plan, here or over ssh: with the mover on Linux, or with `zfs rewrite`."""

import collections
import io
import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from seekscope.analyses.assessment import Assessment
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import from_printable, printable, shell_word
from seekscope.base.portable import PortableProgram
from seekscope.base.programs import Program, with_refusal
from seekscope.filesystems.known import filesystem_of
from seekscope.portable.mover.files import Item, Reason
from seekscope.portable.mover.main import BROKEN_SPACE
from seekscope.relayout.plan import GROUP_BYTES, MovePlan, plan_moves
from seekscope.relayout.readers import Reader
from seekscope.sources.agent.connection import describe
from seekscope.sources.scan.program import Progress, ScanOptions
from seekscope.sources.scan.scan import scan_tree

DEFAULT_RATE = 64 << 20
INTERRUPTED = "it was interrupted"

_MOST_BROKEN_BATCHES = 3
# Takes the top, the pool, and then INODE START LENGTH PATH for each item.
_REWRITE = """
PATH=$PATH:/usr/sbin:/sbin pool=$2
cd -P "$1" || exit
shift 2
while [ $# -gt 0 ]; do
    found=$(ls -di "./$4" 2>/dev/null)
    found=${found%% ./*}
    if [ "${found##* }" != "$1" ] || [ "$(realpath "./$4")" != "${PWD%/}/$4" ]; then echo changed
    elif nice zfs rewrite -x -o "$2" -l "$3" "./$4" 2>/dev/null; then echo moved
    else echo refused; fi
    shift 4
done
zpool sync "$pool"
"""


@dataclass
class Moved:
    """What came of a plan."""

    sizes: collections.Counter[int] = field(default_factory=collections.Counter)  # By file.
    left_alone: dict[int, Reason] = field(default_factory=dict)
    stopped: str | None = None  # Why the rest was not moved.


@dataclass(frozen=True, kw_only=True)
class Relayout:
    """A tree to re-lay, and how."""

    path: Path
    reader: Reader = field(default_factory=Reader)
    host: str | None = None
    unshare: bool = False
    rate: int | None = DEFAULT_RATE  # Bytes a second.
    disk: str | None = None
    span: str | None = None

    def check(self) -> None:
        """Raise an error that says what to do instead, unless this user can re-lay the tree."""
        with Program(["id", "-u"], self.host, as_root=True) as program:
            user = program.stdout.readall().strip()
            if program.wait():
                raise program.failure("id")
        if user != b"0":
            remedy = with_refusal("Run it with sudo or doas.", program.root_refusal)
            raise SeekscopeError("relayout needs root", remedy)
        if not (self.host or self.path.is_dir() or self.path.is_file()):
            raise SeekscopeError(f"{printable(self.path)} is no directory or ordinary file")
        manifest = describe(self.path, self.host)
        filesystem = filesystem_of(manifest)
        if filesystem.relayout_method == "rewrite" and "zfs.rewrite" not in manifest.settings:
            self._refuse("this ZFS is older than `zfs rewrite`, which came with 2.3.4")
        self._refuse(filesystem.why_no_layout() or filesystem.why_no_relayout(certain=True))

    def _refuse(self, reason: str | None) -> None:
        if reason:
            tree = os.path.abspath(self.path) if not self.host else os.fspath(self.path)
            host = f" --host {shell_word(self.host)}" if self.host else ""
            raise SeekscopeError(
                f"{printable(self.path)} cannot be re-laid in place: {reason}",
                "With its writers stopped, a faithful copy is laid out afresh: "
                f"seekscope copy {shell_word(tree)} {shell_word(tree.rstrip('/') + '.new')}{host}",
            )

    def scan(self, progress: Progress | None = None) -> Assessment:
        """Return the tree's layout, once all that is written has a place."""
        with Program(["sync", "-f", os.path.join(".", self.path)], self.host) as program:
            program.wait()
        capture = scan_tree(self.path, ScanOptions(host=self.host, as_root=True), progress=progress)
        return Assessment.on_disk(capture, self.disk, self.span)

    def plan(self, scan: Assessment) -> MovePlan:
        """Return the plan, without the files that the mover would refuse."""
        self._refuse(scan.filesystem.why_no_relayout(certain=True))
        walk = self.reader.walk(scan)
        draft, checked = plan_moves(walk, unshare=self.unshare), Moved()
        if scan.filesystem.relayout_method != "rewrite":
            self._run(draft, checked, None, lambda *_: None)
        if checked.stopped:
            raise SeekscopeError(f"cannot check {printable(self.path)}: {checked.stopped}")
        if not checked.left_alone:
            return draft
        return plan_moves(walk, unshare=self.unshare, refused=checked.left_alone)

    def move(self, plan: MovePlan, progress: Callable[[int, int], None]) -> Moved:
        """Carry out `plan`. `progress` gets the bytes moved and planned."""
        moved = Moved()
        try:
            self._run(plan, moved, plan.scan.filesystem.relayout_method, progress)
        except KeyboardInterrupt:
            moved.stopped = INTERRUPTED
        return moved

    def _run(
        self, plan: MovePlan, moved: Moved, method: str | None, progress: Callable[[int, int], None]
    ) -> None:
        manifest, done, total = plan.scan.manifest, 0, plan.size
        top = from_printable(manifest.top_directory or "")
        broken = 0  # Batches in a row that found no better place.
        for batch in plan.batches():
            items, files = list(batch), list(batch.values())
            events = (
                self._rewrite(top, batch, plan.scan)
                if method == "rewrite"
                else self._mover(top, items, method)
            )
            for event, *details in events:
                if event == "moved":
                    file, size = files[details[0]]
                    moved.sizes[file] += size
                    progress(done := done + size, total)
                    broken = 0
                elif event == "skipped":
                    moved.left_alone[files[details[0]][0]] = Reason(details[1])
                else:
                    moved.stopped = printable(details[0])
                    broken += 1
            if moved.stopped not in (None, BROKEN_SPACE) or broken == _MOST_BROKEN_BATCHES:
                return

    def _mover(self, top: bytes, items: list[Item], method: str | None) -> Iterator[list[Any]]:
        arguments = {
            "path": top,
            "items": [tuple(item) for item in items],
            "method": method,
            "unshare": self.unshare,
            "rate": self.rate,
        }
        with PortableProgram("mover.main", arguments, self.host, as_root=True) as mover:
            for line in io.BufferedReader(mover.stdout):
                if (event := json.loads(line)) == ["done"]:
                    return
                yield event
            yield ["stopped", mover.failure("the mover").problem]

    def _rewrite(
        self, top: bytes, batch: dict[Item, tuple[int, int]], scan: Assessment
    ) -> Iterator[list[Any]]:
        """Yield the mover's events for a batch on ZFS."""
        pool = from_printable(scan.filesystem.info.device or "").partition(b"/")[0]
        for group in _groups(list(batch)):
            began, words = time.monotonic(), [top, pool]
            for item in group.values():
                words += [b"%d" % each for each in (item.ino, item.start, item.end - item.start)]
                words.append(item.path)
            command = ["sh", "-c", _REWRITE, "sh", *map(os.fsdecode, words)]
            with Program(command, self.host, as_root=True) as program:
                outcomes = program.stdout.readall().decode().split()
                if program.wait():
                    yield ["stopped", program.failure("zfs rewrite").problem]
                    return
            for index, outcome in zip(group, outcomes, strict=True):
                yield ["moved", index] if outcome == "moved" else ["skipped", index, outcome]
            if self.rate:
                size = max(sum(batch[item][1] for item in group.values()), GROUP_BYTES)
                time.sleep(max(began + size / self.rate - time.monotonic(), 0))


def _groups(items: list[Item]) -> Iterator[dict[int, Item]]:
    """Yield `items` by their index, as many at a time as suit a transaction group and a command."""
    group, size = dict[int, Item](), 0
    for index, item in enumerate(items):
        group[index] = item
        size += max(item.end - item.start, 64 * len(item.path))
        if size >= GROUP_BYTES or index == len(items) - 1:
            yield group
            group, size = {}, 0
