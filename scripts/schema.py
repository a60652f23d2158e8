# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Print the JSON Schema of what `report --json` and `score --json` print for one input."""

import json

import msgspec

from seekscope import Report

if __name__ == "__main__":
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    print(json.dumps(dialect | msgspec.json.schema(Report), indent=1))
