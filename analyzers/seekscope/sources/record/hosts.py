# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Recording several hosts at once. Each has its own capture, and fails on its own."""

import dataclasses
import re
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.output import check_output
from seekscope.sources.agent.options import RecordOptions

# Records with these options into this file. It should end early once the event is set.
Job = Callable[[RecordOptions, Path, threading.Event], None]


def host_output(output: Path, host: str) -> Path:
    """X.seek becomes X.HOST.seek."""
    label = re.sub(r"[^\w.@-]+", "_", host)
    return output.with_name(f"{output.stem}.{label}{output.suffix}")


def on_each_host(
    job: Job, hosts: Sequence[str], output: Path, options: RecordOptions, *, force: bool
) -> dict[str, SeekscopeError]:
    """Run `job` for all `hosts` at once, and return the errors of those that failed."""
    outputs = {host: host_output(output, host) for host in hosts}
    each = {host: dataclasses.replace(options, host=host) for host in hosts}
    if len(set(outputs.values())) < len(hosts):
        raise SeekscopeError("a host is named twice", "Give each --host once.")
    for file in outputs.values():
        check_output(file, force=force)
    stop = threading.Event()
    errors = {}

    def guarded(host: str) -> None:
        try:
            job(each[host], outputs[host], stop)
        except SeekscopeError as error:
            errors[host] = error

    with ThreadPoolExecutor(len(hosts)) as pool:
        futures = [pool.submit(guarded, host) for host in hosts]
        try:
            for future in futures:
                future.exception()
        except KeyboardInterrupt:
            pass  # It ends the recordings, which are still written.
        finally:
            stop.set()
    for future in futures:
        future.result()
    return {host: errors[host] for host in hosts if host in errors}
