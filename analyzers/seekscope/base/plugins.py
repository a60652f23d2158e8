# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding the members of a family (commands, findings, policies), so that each is one file."""

import importlib
import pkgutil
from types import ModuleType


def modules_of(package: str) -> dict[str, ModuleType]:
    """Import the public modules of `package`, keyed by name with hyphens for underscores."""
    path = importlib.import_module(package).__path__
    names = sorted(info.name for info in pkgutil.iter_modules(path))
    return {
        name.replace("_", "-"): importlib.import_module(f"{package}.{name}")
        for name in names
        if not name.startswith("_")
    }
