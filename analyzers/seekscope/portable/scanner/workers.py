# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running numbered tasks in forked workers while the cache is warm, and singly while it is cold.

A warm scan is bound by the interpreter, so it gains from every core. A cold one is bound by the
disk, and two workers would drag the head back and forth between them.
"""

from __future__ import annotations

import contextlib
import fcntl
import marshal
import os
import resource
import struct
import sys
from collections.abc import Callable, Iterator
from typing import TypeVar

_Result = TypeVar("_Result")
_WORD = struct.Struct("=Q")
_MIN_TASKS_TO_FORK = 4
_SET_PIPE_SIZE = 1031  # fcntl has no name for it before Python 3.10.


def run_tasks(task: Callable[[int], _Result], count: int, workers: int) -> Iterator[_Result]:
    """Yield task(0), task(1)... in order. Results must be of types that `marshal` takes."""
    if workers < 2 or count < _MIN_TASKS_TO_FORK:
        yield from map(task, range(count))
        return
    pool: list[_Worker] = []
    try:
        for _ in range(min(workers, count)):
            pool.append(_Worker(task, pool))
        sent, max_in_flight = 0, 1
        for done in range(count):
            while sent < min(count, done + max_in_flight):
                pool[sent % len(pool)].send(sent)
                sent += 1
            read_disk, result = marshal.loads(pool[done % len(pool)].receive())
            max_in_flight = 1 if read_disk else min(2 * max_in_flight, 3 * len(pool))
            yield result
    finally:
        for worker in pool:
            worker.close()
        for worker in pool:
            os.waitpid(worker.pid, 0)


def widen(pipe: int) -> None:
    """Enlarge the buffer of `pipe` where the system allows, so that its writer waits less."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            fcntl.fcntl(pipe, _SET_PIPE_SIZE, 1 << 20)


class _Worker:
    """A forked process. It ends when its pipes close, so it cannot outlive a killed scanner."""

    def __init__(self, task: Callable[[int], object], others: list[_Worker]) -> None:
        orders, self._orders = os.pipe()
        results, replies = os.pipe()
        widen(replies)
        self._results = os.fdopen(results, "rb")
        self.pid = os.fork()
        if self.pid == 0:
            try:
                for worker in (*others, self):
                    worker.close()
                _serve(task, orders, replies)
            finally:
                os._exit(0)
        os.close(orders)
        os.close(replies)

    def send(self, number: int) -> None:
        with contextlib.suppress(BrokenPipeError):  # `receive` reports it.
            os.write(self._orders, _WORD.pack(number))

    def receive(self) -> bytes:
        head = self._results.read(_WORD.size)
        if len(head) < _WORD.size:
            raise OSError("a worker process died")
        return self._results.read(_WORD.unpack(head)[0])

    def close(self) -> None:
        os.close(self._orders)
        self._results.close()


def _serve(task: Callable[[int], object], orders: int, replies: int) -> None:
    """Run each task whose number arrives. Reply with whether it read the disk, and its result."""
    with open(replies, "wb") as output:
        while order := os.read(orders, _WORD.size):
            before = _blocks_read()
            result = task(_WORD.unpack(order)[0])
            reply = marshal.dumps((_blocks_read() > before, result))  # type: ignore[arg-type]
            output.write(_WORD.pack(len(reply)) + reply)
            output.flush()


def _blocks_read() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_inblock
