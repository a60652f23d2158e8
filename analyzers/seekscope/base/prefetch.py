# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Producing the next part of a table on another core while this one is in use."""

from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

_T = TypeVar("_T")


def prefetched(items: Iterable[_T]) -> Iterator[_T]:
    """Yield `items`, while a thread produces the next. It helps where both sides release the GIL.

    Do not use it on items that may wait on a pipe: Ctrl-C would have to wait for them too.
    """
    boxed = ([item] for item in items)
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(next, boxed, None)
        while box := coming.result():
            coming = worker.submit(next, boxed, None)
            yield box[0]
