# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Recording a file system: into a capture, or as a live stream."""

from seekscope.sources.record.live import Live, following
from seekscope.sources.record.session import Recording, recording

__all__ = ["Live", "Recording", "following", "recording"]
