# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Making captures: from recordings, tree scans, disk images and other tools' traces."""
