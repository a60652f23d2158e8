# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The agent: the sh program that does the work on a traced host, and the connection to it."""

from seekscope.sources.agent.options import RecordOptions
from seekscope.sources.agent.queries import describe, survey
from seekscope.sources.agent.script import agent_script

__all__ = ["RecordOptions", "agent_script", "describe", "survey"]
