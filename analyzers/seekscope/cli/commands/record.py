# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The `record` command."""

import dataclasses
import os
import sys
import threading
from pathlib import Path
from typing import Annotated

from seekscope.base.errors import SeekscopeError
from seekscope.base.output import output_file
from seekscope.base.units import parse_duration, parse_size
from seekscope.cli.options import (
    AlsoOption,
    BackendOption,
    ForceFlag,
    ProbesOption,
    argument,
    comma_separated,
    option,
)


def command(
    first: Annotated[str | None, argument("PATH", "A directory.", readable=False)] = None,
    argv: Annotated[
        list[str] | None, argument("-- COMMAND", "A workload to run on the traced host.")
    ] = None,
    output: Annotated[Path | None, option("-o --output X.seek", "The capture to write.")] = None,
    duration: Annotated[
        str | None,
        option(
            "-d --duration TIME",
            "Stop after this long: 5m by default, 1h with a command, 0 for never.",
        ),
    ] = None,
    whole_host: Annotated[
        bool, option("--all", "With no PATH: record the requests of every disk's file systems.")
    ] = False,
    also: AlsoOption = None,
    last: Annotated[
        str | None, option("--last TIME", "Run until stopped, and keep only this last stretch.")
    ] = None,
    until: Annotated[
        str | None, option("--until CONDITION", "With --last: stop soon after, say, 'latency>1s'.")
    ] = None,
    hosts: Annotated[
        list[str] | None, option("--host HOST", "Record over ssh. Several give X.HOST.seek each.")
    ] = None,
    backend: BackendOption = "auto",
    probes: ProbesOption = None,
    mode: Annotated[
        str,
        option(
            "--mode MODE",
            "full: every request. summary: histograms kept in the kernel. "
            "auto: full while that is cheap.",
        ),
    ] = "auto",
    max_rate: Annotated[
        int | None,
        option("--max-rate N", "Requests a second above which auto falls back to summary.", min=0),
    ] = None,
    max_size: Annotated[
        str, option("--max-size SIZE", "Stop when the spool is this large; 0 for never.")
    ] = "4G",
    min_free: Annotated[
        str, option("--min-free SIZE", "Stop to leave this much on the spool's disk.")
    ] = "100M",
    scan: Annotated[
        bool, option("--scan", "Scan PATH afterwards, so that reports name the files.")
    ] = False,
    redact: Annotated[
        bool, option("--redact", "Replace names, so that the capture can be shared.")
    ] = False,
    emit_script: Annotated[
        bool,
        option("--emit-script", "Write a sh script that records with no Python, to -o or stdout."),
    ] = False,
    force: ForceFlag = False,
) -> None:
    """Trace the file system that holds PATH. Needs root.

    \b
    Examples:
      seekscope record /srv -o srv.seek -d 30s
      seekscope record /mnt -o tar.seek --scan -- tar -cf /tmp/x.tar /mnt/ports
      seekscope record --all -o stall.seek --last 5m --until 'latency>1s'
      seekscope record /srv -o srv.seek -d 30s --host db1 --host db2
    """
    from seekscope.sources.agent.script import RecordOptions, agent_script
    from seekscope.sources.record.command import check_command
    from seekscope.sources.record.hosts import record_hosts, record_one

    options = RecordOptions(
        probes=comma_separated(probes),
        backend=backend,
        mode=mode,
        duration=parse_duration(duration) if duration is not None else 0 if last else None,
        whole_host=whole_host,
        also=tuple(also or ()),
        last=_parse_last(last),
        until_latency=_parse_until(until, last),
        max_size=parse_size(max_size),
        min_free=parse_size(min_free),
        max_rate=max_rate,
        scan=scan,
        redact=redact,
    )
    if until and options.probes and "io" not in options.probes:
        raise SeekscopeError("--until needs the io probe", "Add io to --probes.")
    path = None if first is None else Path(first)
    if whole_host:
        if also or scan or (first and "/" in first and os.path.isdir(first)):
            raise SeekscopeError("--all does not go with a PATH, --also or --scan")
        # A command's first word was taken for PATH.
        path, argv = Path("/"), [*([first] if first else []), *(argv or ())]
    if emit_script:
        if hosts or scan or redact or argv or last:
            raise SeekscopeError(
                "--emit-script does not go with --host, --scan, --redact, --last or a command",
                "The script takes its own command: sh SCRIPT PATH -- COMMAND.",
            )
        _write_script(agent_script(path, options), output, force=force)
        return
    if path is None or output is None:
        raise SeekscopeError(
            "record needs PATH or --all, and -o", "For example: record /srv -o srv.seek"
        )
    if hosts and len(hosts) > 1:
        record_hosts(hosts, options, output, path=path, argv=argv or [], force=force)
        return
    if argv and not hosts:
        check_command(argv)
    options = dataclasses.replace(options, host=hosts[0] if hosts else None)
    record_one(options, output, threading.Event(), path=path, argv=argv or [], force=force)


def _parse_last(text: str | None) -> float | None:
    if text is not None and parse_duration(text) < 1:
        raise SeekscopeError("--last must be at least a second", "For example: --last 5m")
    return None if text is None else parse_duration(text)


def _parse_until(condition: str | None, last: str | None) -> float | None:
    """Return the latency in a condition of --until."""
    if condition is None:
        return None
    figure, _, limit = (word.strip() for word in condition.partition(">"))
    if figure.lower() != "latency" or not limit or last is None:
        raise SeekscopeError(
            "--until needs --last" if last is None else "--until takes only latency>TIME",
            "For example: --last 5m --until 'latency>1s'. Quote it, or the shell takes the >.",
        )
    return parse_duration(limit.removeprefix("="))


def _write_script(script: bytes, output: Path | None, *, force: bool) -> None:
    if output is None or output == Path("-"):
        sys.stdout.buffer.write(script)
        return
    with output_file(output, force=force) as file:
        file.write(script)
        os.fchmod(file.fileno(), os.fstat(file.fileno()).st_mode | 0o100)
