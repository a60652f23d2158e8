# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The kinds of heatmap. To add one, add a module whose `KIND` is a `HeatmapKind`."""

import pkgutil


def kind_names() -> list[str]:
    """Return the names of the kinds without importing them, which would slow every command."""
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return sorted(name.replace("_", "-") for name in names if not name.startswith("_"))
