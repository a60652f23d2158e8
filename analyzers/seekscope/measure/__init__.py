# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""`score --measure`: timing a sample of the walk on the real device."""
