# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Run one target under atheris: python -m tests.fuzz TARGET CORPUS [libFuzzer's flags]."""

import sys
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["seekscope"]):
    from tests.fuzz.targets import CRASHES, TARGETS

name, corpus, *flags = sys.argv[1:]
target, seeds = TARGETS[name]
for index, seed in enumerate(seeds()):
    Path(corpus, f"seed-{index}").write_bytes(seed)
limits = ["-rss_limit_mb=2048", "-timeout=60", f"-artifact_prefix={CRASHES}/{name}-"]
CRASHES.mkdir(exist_ok=True)
atheris.Setup([sys.argv[0], corpus, *limits, *flags], target)
atheris.Fuzz()
