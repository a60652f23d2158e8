# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""One module per command, each with a function `command` whose docstring is its help.

Every module here is imported at start-up, so each imports the other packages inside `command`.
"""
