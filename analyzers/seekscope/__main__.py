# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`python -m seekscope`."""

from seekscope.cli.main import run

if __name__ == "__main__":
    run()
