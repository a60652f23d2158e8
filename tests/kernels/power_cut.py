# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The job of test_power_cuts.py: move files back and forth on each disk, beside a writer."""

import ast
import itertools
import os
import random
import time
from pathlib import Path

from portable.mover.main import main


def keep_moving(top, method, items):
    with open(f"{top.name}.moved", "w", buffering=1) as log:
        os.dup2(log.fileno(), 1)
    for seed in itertools.count():
        random.Random(seed).shuffle(items)
        main(os.fsencode(top / "tree"), items, method, unshare=False, rate=None)


def keep_writing(top, items):
    """Number the first bytes of some files, and log each number once fdatasync has returned."""
    with open(f"{top.name}.written", "w", buffering=1) as log:
        for number in itertools.count():
            name = os.fsdecode(random.choice(items)[0])
            with open(top / "tree" / name, "r+b", buffering=0) as file:
                file.write(b"%08d" % number)
                os.fdatasync(file)
            print(name, number, file=log)
            time.sleep(0.05)


for fs, (method, items, written) in ast.literal_eval(Path("plan").read_text()).items():
    if not os.fork():
        keep_moving(Path("/", fs), method, items)
    if not os.fork():
        os.nice(19)
        keep_writing(Path("/", fs), written)
os.wait()
