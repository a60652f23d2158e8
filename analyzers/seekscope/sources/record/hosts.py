# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Recording one host or several for the `record` command, and telling the user how it goes."""

import dataclasses
import re
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable, shell_word
from seekscope.base.output import check_output
from seekscope.base.units import format_bytes, format_count, format_seconds
from seekscope.capture.manifest import Manifest
from seekscope.capture.notices import NoticeCode
from seekscope.render.console import notice
from seekscope.sources.agent.script import IDLE_SECONDS, RecordOptions
from seekscope.sources.record.session import Recording, recording


def record_one(
    options: RecordOptions,
    output: Path,
    stop: threading.Event,
    *,
    path: Path,
    argv: Sequence[str],
    force: bool,
) -> None:
    """Record until the command ends, the time is up, `stop` is set or Ctrl-C is pressed."""
    prefix = f"{options.host}: " if options.host else ""
    signalled = None
    with recording(path, output, options, force=force) as session:
        shown = _notes(session) + [each.text for each in session.notices]
        try:
            for line in (*shown, _start_message(session.manifest, options, argv)):
                notice(prefix + line)
            if argv:
                session.run(argv)
            else:
                _wait_for_end(session, options, stop)
        except KeyboardInterrupt:
            pass
        except SystemExit as exit_:  # SIGTERM or SIGHUP.
            signalled = exit_
    for line in _notes(session):
        if line not in shown:
            notice(prefix + line)
    reason = session.manifest.why_incomplete
    if any(each.code == NoticeCode.PROBE_DIED for each in session.manifest.notices):
        raise SeekscopeError(
            f"{prefix}the recording is incomplete: {reason}",
            f"What was recorded is in {shell_word(output)}.",
        )
    if reason:
        notice(f"{prefix}The recording is incomplete: {reason}.")
    notice(
        f"{prefix}Wrote {printable(output)} ({format_seconds(session.manifest.seconds)}, "
        f"{format_bytes(output.stat().st_size)}). Next: seekscope report {shell_word(output)}"
    )
    if signalled:
        raise signalled


def record_hosts(
    hosts: Sequence[str],
    options: RecordOptions,
    output: Path,
    *,
    path: Path,
    argv: Sequence[str],
    force: bool,
) -> None:
    """Record all `hosts` at once, each into its own capture. Fail at the end if any failed."""
    outputs = {host: _host_output(output, host) for host in hosts}
    options_of = {host: dataclasses.replace(options, host=host) for host in hosts}
    if len(set(outputs.values())) < len(hosts):
        raise SeekscopeError("a host is named twice", "Give each --host once.")
    for file in outputs.values():
        check_output(file, force=force)
    stop = threading.Event()

    def record(host: str) -> SeekscopeError | None:
        try:
            record_one(options_of[host], outputs[host], stop, path=path, argv=argv, force=force)
        except SeekscopeError as error:
            return error
        return None

    with ThreadPoolExecutor(len(hosts)) as pool:
        futures = [pool.submit(record, host) for host in hosts]
        try:
            wait(futures)
        except KeyboardInterrupt:
            pass  # Ctrl-C ends the recordings, which are still written.
        finally:
            stop.set()
    if errors := [error for future in futures if (error := future.result())]:
        reasons = "".join(f"\n  {error}" for error in errors)
        raise SeekscopeError(f"{len(errors)} of {len(hosts)} hosts failed:{reasons}")


def _host_output(output: Path, host: str) -> Path:
    """Return X.HOST.seek for X.seek."""
    label = re.sub(r"[^\w.@-]+", "_", host)
    return output.with_name(f"{output.stem}.{label}{output.suffix}")


def _wait_for_end(session: Recording, options: RecordOptions, stop: threading.Event) -> None:
    deadline = time.monotonic() + IDLE_SECONDS
    while not (session.wait(0.1) or stop.is_set()):
        if options.duration is None and time.monotonic() > deadline:
            return


def _start_message(manifest: Manifest, options: RecordOptions, argv: Sequence[str]) -> str:
    """Return the line that says what is being recorded, and until when."""
    seconds = IDLE_SECONDS if options.duration is None else options.duration
    until = f" for {format_seconds(seconds)}" if seconds else ""
    if argv:
        until = " until the command ends"
    if options.last:
        until += f", keeping the last {format_seconds(options.last)}"
    disks = [disk.name for disk in manifest.disks]
    kinds = [manifest.filesystem.type] if manifest.filesystem and not manifest.filesystems else []
    place = ", ".join([*kinds, *disks])
    probes = ", ".join(manifest.probes)
    return f"Recording {probes} on {manifest.paths} ({place}){until}. Ctrl-C stops."


def _advice_on_losses(probes: Sequence[str], manifest: Manifest) -> str:
    """Return which figures the losses of `probes` spoil, and how to lose less."""
    spoilt = f"Only the figures of {' and '.join(probes)} are too low. " if probes else ""
    if "bpftrace" in (manifest.backend or "") and list(probes) != ["nfs"]:
        return f"{spoilt}bcc keeps up with ten times as many events as bpftrace."
    if "io" in probes and manifest.mode == "full":
        return f"{spoilt}--mode summary counts requests without losing any."
    return f"{spoilt}A spool on a faster disk, or fewer --probes, would lose less."


def _notes(session: Recording) -> list[str]:
    """Return what the user should know: what is not recorded, what was lost, and warnings."""
    manifest = session.manifest
    unwanted = [key for key, omission in session.omissions.items() if omission.code == "not-asked"]
    # A key with a dot, such as "names.hits", is a detail of a probe. The report lists those.
    notes = [
        f"Not recorded: {key}: {reason}."
        for key, reason in manifest.not_recorded.items()
        if "." not in key and key not in unwanted
    ]
    if manifest.lost_events:
        lost = format_count(manifest.lost_events, "event")
        notes.append(f"Lost {lost}. {_advice_on_losses(session.lossy_probes, manifest)}")
    if manifest.command and manifest.command.status:
        notes.append(f"The command exited with status {manifest.command.status}.")
    return notes + manifest.warnings
