# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Replacing the names in a capture, so that it can be shared."""

import hashlib
import itertools
import re
import secrets

import msgspec
import polars as pl

from seekscope.base.escape import from_printable
from seekscope.capture.addresses import MEMBER
from seekscope.capture.manifest import DATASET_NAMES, Manifest
from seekscope.capture.notices import Notice
from seekscope.capture.schema import SCHEMAS, Table

# These names are kept: they identify nobody, and the analyses recognise them.
_KEPT_NAMES = re.compile(rb"\.{0,3}")
# Any process can take such a name, so only the kernel's own numbers and disks may follow a slash.
_KEPT_PROCESSES = re.compile(
    rb"kworker/u?\d+:\d*H?([-+]flush[-\d:]*)?|kswapd\d+|btrfs-(transacti(on)?|cleaner)"
    rb"|(jbd2|xfsaild)/((sd|vd|xvd)[a-z]{1,2}|nvme|mmcblk|loop|md|dm-|nbd|rbd)[\dnp-]*"
    rb"|syncer|bufdaemon|pagedaemon|geom|kernel"
)
_KEPT_PREFIXES = (b"kworker/", b"jbd2/", b"xfsaild/")
# Options whose values are not numbers may hold a host, a path or a label.
_KEPT_OPTIONS = re.compile(
    r"\w+|\w+=[\d.]{1,5}|\w+=\d+[kmg]?"
    r"|(data|errors|lookupcache|proto|sec|local_lock|compress|space_cache|discard)=[\w:-]+"
)
# A path that follows a colon may have spaces, so the rest of the message goes with it.
_PATH = re.compile(r"(?<=: )/.*|(?<![\w.])/\S+")


class Redactor:
    """Replaces each name with a hash: the same one throughout a capture, and another in the next.

    The key is random and is not kept, so a guessed name cannot be checked.
    """

    def __init__(self) -> None:
        self._key = secrets.token_bytes(32)

    def _hashed(self, name: bytes) -> bytes:
        if _KEPT_NAMES.fullmatch(name):
            return name
        return hashlib.blake2b(name, key=self._key, digest_size=6).hexdigest().encode()

    def _process(self, name: bytes) -> bytes:
        if _KEPT_PROCESSES.fullmatch(name):
            return name
        prefix = next((each for each in _KEPT_PREFIXES if name.startswith(each)), b"")
        return prefix + self._hashed_path(name.removeprefix(prefix))

    def _hashed_path(self, path: bytes) -> bytes:
        return b"/".join(map(self._hashed, path.split(b"/")))

    def _path(self, path: str) -> str:
        return self._hashed_path(from_printable(path)).decode()

    def _volume(self, name: str) -> str:
        """Hide the name of a volume, which can hold a label or a serial number."""
        return (MEMBER if name.startswith(MEMBER) else "") + self._path(name)

    def rows(self, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
        """Return `rows` with every name replaced by its hash."""
        columns = [name for name in rows.columns if SCHEMAS[table].get(name) == pl.Binary]
        return rows.with_columns(self._column(rows[name]) for name in columns)

    def _column(self, names: pl.Series) -> pl.Series:
        distinct = names.drop_nulls().unique()
        if distinct.is_empty():
            return names
        processes = names.name in ("comm", "writer", "label")
        new = list(map(self._process if processes else self._hashed_path, distinct))
        return names.replace_strict(distinct, new, default=None, return_dtype=pl.Binary)

    def manifest(self, original: Manifest, typed_path: str | None = None) -> Manifest:
        """Return `original` without its host name, paths and command.

        Its messages may have the path as the user typed it, which need not be absolute.
        """
        manifest = msgspec.convert(msgspec.to_builtins(original), Manifest)
        manifest.redacted = True
        replaced: dict[str, str] = {}

        def hide(value: str | None) -> str | None:
            return value and replaced.setdefault(value, self._path(value))

        manifest.path, manifest.host.name = hide(manifest.path), hide(manifest.host.name)
        if typed_path and not _KEPT_NAMES.fullmatch(from_printable(typed_path)):
            hide(typed_path)
        for recorded in manifest.filesystems:
            recorded.path = hide(recorded.path) or ""
        others = (recorded.filesystem for recorded in manifest.filesystems)
        for filesystem in filter(None, (manifest.filesystem, *others)):
            filesystem.mount_point = hide(filesystem.mount_point)
            filesystem.device = hide(filesystem.device)
            volumes = filesystem.volumes
            filesystem.volumes = {self._volume(name): volumes[name] for name in volumes}
            for segment in itertools.chain(filesystem.segments, *volumes.values()):
                segment.volume = segment.volume and self._volume(segment.volume)
            filesystem.options = list(filter(_KEPT_OPTIONS.fullmatch, filesystem.options))
        for key in (key for key in manifest.settings if key.startswith(DATASET_NAMES)):
            manifest.settings[key] = hide(manifest.settings[key]) or ""
        if manifest.command:
            manifest.command.argv = [self._path(word) for word in manifest.command.argv[:1]]

        def scrub(sentence: str) -> str:
            for value in sorted(replaced, key=len, reverse=True):
                whole = rf"(?<!\w){re.escape(value)}(?!\w)"
                sentence = re.sub(whole, "(redacted)", sentence) if value != "/" else sentence
            return _PATH.sub("(redacted)", sentence).replace("(redacted)" * 2, "(redacted)")

        manifest.notices = [
            Notice(each.code, scrub(each.text), each.probe) for each in manifest.notices
        ]
        manifest.not_recorded = {key: scrub(why) for key, why in manifest.not_recorded.items()}
        return manifest
