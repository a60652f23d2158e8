# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Ageing a tree, as months of edits beside other work would."""

import contextlib
import itertools
import os
import random
from pathlib import Path

from seekscope.base.programs import run_tool
from seekscope.lab.trees import TreePlan, contents

_ROUNDS = 20
_SHARE_REWRITTEN = 0.1
_OTHER_FILES, _MOST_OTHER_BYTES = 40, 1 << 20


def age_tree(tree: TreePlan, under: Path, seed: int = 0) -> None:
    """Replace some files of a written `tree` again and again, while other files come and go."""
    draw, others = random.Random(f"ageing {seed}"), list[Path]()
    files = [entry for entry in tree.entries if not entry.is_dir]
    for number in range(_ROUNDS):
        for entry in draw.sample(files, round(_SHARE_REWRITTEN * len(files))):
            draft = under / f"{entry.path}.new"
            draft.write_bytes(b"".join(contents(entry)))
            draft.replace(under / entry.path)
        for index in range(_OTHER_FILES):
            others.append(under / f"other-{number}-{index}")
            others[-1].write_bytes(os.urandom(draw.randint(1, _MOST_OTHER_BYTES)))
        run_tool(["sync", "--file-system", under])
        for _ in range(_OTHER_FILES // 2):
            others.pop(draw.randrange(len(others))).unlink()


def break_free_space(under: Path, most_bytes: int, seed: int = 0) -> None:
    """Fill a file system with files of up to `most_bytes`, and remove a random half of them."""
    draw, names = random.Random(f"breaking {seed}"), list[Path]()
    with contextlib.suppress(OSError):  # It ends when the disk is full.
        for number in itertools.count():
            names.append(under / f"filler-{number // 500}" / str(number))
            names[-1].parent.mkdir(exist_ok=True)
            with names[-1].open("wb") as file:
                os.posix_fallocate(file.fileno(), 0, draw.randint(1, most_bytes))
    for name in draw.sample(names, len(names) // 2):
        name.unlink(missing_ok=True)
    run_tool(["sync", "--file-system", under])
