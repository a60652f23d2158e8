# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Turning other tools' block traces into captures.

A reader (`blktrace`, or `text` with one of `formats`) adds events to an `events.EventLog` in any
order, and `requests` joins them into the table "io".
"""
