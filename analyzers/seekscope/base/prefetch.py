# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Producing the next part of a table on another core while this one is in use."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_T = TypeVar("_T")
_WORKERS = 2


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


def run_ahead(jobs: Iterable[Callable[[], _T]]) -> Iterator[_T]:
    """Yield the result of each job in turn, while threads run the next two.

    `jobs` itself is read by the caller's thread, so it may wait on a pipe.
    """
    with ThreadPoolExecutor(_WORKERS) as workers:
        running = collections.deque[Future[_T]]()
        for job in jobs:
            running.append(workers.submit(job))
            if len(running) > _WORKERS:
                yield running.popleft().result()
        yield from (each.result() for each in running)
