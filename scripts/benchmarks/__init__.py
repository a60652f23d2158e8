# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The rows of scripts/benchmark: one module per job, each with `run(work, scale)`.

`work` is an empty directory and `scale` multiplies the usual size. `run` yields `harness.Row`s,
and raises `harness.UnavailableError` where this machine cannot run it. A job that should not run
at both 1 and 10 sets `SCALES`.
"""
