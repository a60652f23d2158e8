# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Remedies: the one definition of each fix, which findings suggest and `fix` ranks and applies.

A remedy's module has `offer(assessment) -> Remedy | None`, where None means that it does not apply.
Those that are only advice, with no command or prediction, are together in advice.py.
"""
