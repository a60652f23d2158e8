# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The two source trees of a review, from a git range or a mailbox of patches.

git runs with an index and a store of objects of its own, so the user's repository is only read.
"""

import contextlib
import os
import re
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from seekscope.base.directories import temporary_directory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import find_tool
from seekscope.base.text import read_text
from seekscope.base.units import format_count
from seekscope.sources.kernel.patch import PatchedFunction, changed_functions

# The user's own settings for these would write to .git, or leave files out of a checkout.
_SETTINGS = (
    *("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false"),
    *("core.hooksPath=/dev/null", "core.autocrlf=false", "submodule.recurse=false"),
)
# Beyond this, as in a bisection, the functions that changed say nothing about what to run.
_MOST_FILES = 50
_WHOLE_FILES = "--unified=1000000"


class _Repository:
    def __init__(self, path: Path, work: Path) -> None:
        self.path = path
        self._environment: dict[str, str] = {}
        objects = self.git("rev-parse", "--path-format=absolute", "--git-path", "objects")
        (work / "objects/info").mkdir(parents=True)
        (work / "objects/info/alternates").write_bytes(os.fsencode(f"{objects}\n"))
        self._environment = {
            "GIT_DIR": self.git("rev-parse", "--absolute-git-dir"),
            "GIT_OBJECT_DIRECTORY": str(work / "objects"),
            "GIT_INDEX_FILE": str(work / "index"),
            "GIT_WORK_TREE": str(work),
        }
        self.path = work

    def git(
        self, *arguments: str | Path, stdin: bytes = b"", places: Mapping[str, str] = {}
    ) -> str:
        """Run git, and return its output without the last newline."""
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        done = subprocess.run(
            [find_tool("git"), "-C", self.path, *settings, *arguments],
            input=stdin,
            capture_output=True,
            env=os.environ | self._environment | dict(places),
            check=False,
        )
        if done.returncode:
            reason = re.sub(rb"^(fatal|error): ", b"", done.stderr.partition(b"\n")[0])
            raise SeekscopeError(f"git {arguments[0]} failed: {printable(reason).rstrip('.')}")
        return os.fsdecode(done.stdout.removesuffix(b"\n"))

    def commit(self, name: str) -> str:
        """Return the hash of the commit `name`, or of HEAD for ""."""
        try:
            revision = f"{name or 'HEAD'}^{{commit}}"
            return self.git("rev-parse", "--verify", "--end-of-options", revision)
        except SeekscopeError as error:
            raise SeekscopeError(
                f"there is no commit {printable(name or 'HEAD')}", "Fetch it, or check its name."
            ) from error

    def describe(self, commit: str) -> str:
        """Return a commit as kernel developers cite it."""
        return printable(self.git("log", "-1", "--abbrev=12", '--format=%h ("%s")', commit))


@dataclass(frozen=True)
class Series:
    """The base's and the candidate's tree."""

    repository: _Repository
    trees: tuple[str, str]  # Their hashes.
    descriptions: tuple[str, str]
    revisions: str  # What to give --git for the same trees, whatever the branches do meanwhile.

    @property
    def files(self) -> list[str]:
        """The paths that differ."""
        listing = self.repository.git("diff-tree", "-r", "-z", "--name-only", *self.trees)
        return listing.split("\0")[:-1]

    def changes(self) -> list[PatchedFunction] | None:
        """Return the functions that differ, or None if very many files do."""
        if len(self.files) > _MOST_FILES:
            return None
        diff = self.repository.git("diff-tree", "-p", _WHOLE_FILES, *self.trees)
        return changed_functions(diff, self.revisions, ())

    def check_out(self, tree: str, directory: Path, index: Path) -> None:
        """Make `directory` hold `tree`. Only the files that differ from `index` are written."""
        places = {"GIT_WORK_TREE": str(directory), "GIT_INDEX_FILE": str(index)}
        index.with_name(f"{index.name}.lock").unlink(missing_ok=True)  # Of a killed checkout.
        self.repository.git("read-tree", "--reset", "-u", tree, places=places)


@contextlib.contextmanager
def open_series(path: Path, revisions: str | None, mbox: Path | None) -> Iterator[Series]:
    """Yield the trees for `revisions`, BASE..HEAD, or for `mbox` on top of the one revision."""
    with temporary_directory() as work:
        try:
            repository = _Repository(path, work)
        except SeekscopeError as error:
            raise SeekscopeError(
                f"cannot use {printable(path.absolute())}: {error.problem}",
                error.remedy or "Run this in a git clone of Linux, or name one with --tree.",
            ) from error
        if mbox:
            series = _from_mailbox(repository, revisions, mbox)
        else:
            series = _from_range(repository, revisions or "")
        if series.trees[0] == series.trees[1]:
            raise SeekscopeError(
                f"both sides are {series.descriptions[0]}", "Commit the change, or check the range."
            )
        if not repository.git("ls-tree", series.trees[0], "arch/x86/Kconfig"):
            raise SeekscopeError(
                f"{printable(path.absolute())} is not a tree of Linux",
                "Build FreeBSD's kernels yourself, and name each with an image in a side.",
            )
        yield series


def _from_range(repository: _Repository, revisions: str) -> Series:
    ends = re.split(r"\.\.\.?", revisions)
    if len(ends) != 2:
        raise SeekscopeError(
            f"{printable(revisions)} is not a range", "Write BASE..HEAD, such as HEAD~1..HEAD."
        )
    base, head = map(repository.commit, ends)
    # As in git log, commits that only BASE has are no part of the change.
    try:
        base = repository.git("merge-base", base, head)
    except SeekscopeError as error:
        raise SeekscopeError(
            f"the ends of {printable(revisions)} have no common ancestor",
            "If the clone is shallow, fetch more of it.",
        ) from error
    return Series(
        repository,
        (_tree_of(repository, base), _tree_of(repository, head)),
        (repository.describe(base), repository.describe(head)),
        f"{base[:12]}..{head[:12]}",
    )


def _tree_of(repository: _Repository, commit: str) -> str:
    return repository.git("rev-parse", f"{commit}^{{tree}}")


def _from_mailbox(repository: _Repository, revision: str | None, mbox: Path) -> Series:
    if ".." in (revision or ""):
        raise SeekscopeError("with --mbox, --git names only the base", "Give one commit.")
    text, work = read_text(mbox, "surrogateescape"), repository.path
    named = re.search(r"^base-commit: ([0-9a-f]{12,64})\s*$", text, re.MULTILINE)
    base = repository.commit(revision or (named[1] if named else ""))
    repository.git("read-tree", base)
    (work / "mails").mkdir()
    repository.git(
        "mailsplit", "-b", f"-o{work / 'mails'}", stdin=text.encode(errors="surrogateescape")
    )
    subjects = []
    for mail in sorted((work / "mails").iterdir()):
        headers = repository.git("mailinfo", "message", "patch", stdin=mail.read_bytes())
        subject = re.search(r"^Subject: (.*)", headers, re.MULTILINE)
        if not re.search(rb"^(diff --git|\+\+\+) ", (work / "patch").read_bytes(), re.MULTILINE):
            continue  # A cover letter, or a reply.
        subjects.append(printable(subject[1] if subject else mbox.name))
        try:
            repository.git("apply", "--cached", "--whitespace=nowarn", "patch")
        except SeekscopeError as error:
            raise SeekscopeError(
                f'"{subjects[-1]}" does not apply to {base[:12]}: {error.problem}',
                "Name its base with --git COMMIT.",
            ) from error
    if not subjects:
        raise SeekscopeError(f"{printable(mbox)} holds no patch", "Make it with git format-patch.")
    more = f" and {format_count(len(subjects) - 1, 'more patch', 'more patches')}"
    return Series(
        repository,
        (_tree_of(repository, base), repository.git("write-tree")),
        (repository.describe(base), f'the base with "{subjects[0]}"{more if subjects[1:] else ""}'),
        base[:12],
    )
