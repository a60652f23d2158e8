# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Finding a policy by name or in the user's file, setting its tunables, and running it."""

import contextlib
import dataclasses
import gc
import inspect
import re
import runpy
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from seekscope.analyses.history import Steps
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.plugins import modules_of
from seekscope.base.units import parse_size
from seekscope.capture.manifest import Manifest
from seekscope.policies.policy import Policy
from seekscope.policies.shape import Shape
from seekscope.policies.volume import Volume
from seekscope.replay.engine import Replay
from seekscope.replay.workload import Workload

DEFAULT_POLICIES = (
    "ffs-old", "ffs-dirpref", "ffs-depth",
    "ext2-2010", "ext2-goal", "ext2-fixed", "reservation", "sequential",
)  # fmt: skip

_USER_MODULE = "seekscope_user_policy"
_MAX_TUNABLE = 1 << 30
_POSITIVE = re.compile(r"[1-9][0-9]{0,8}")


@dataclass(frozen=True)
class TunedPolicy:
    """A policy with the tunables that differ from its defaults."""

    policy: str
    kind: type[Policy]
    settings: Mapping[str, int] = field(default_factory=dict)
    source: str | None = None  # The user's file that it came from.
    inherited: Mapping[str, int] = field(default_factory=dict)  # What the real file system has set.

    @property
    def name(self) -> str:
        """As --policy spells it."""
        settings = ",".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.policy}:{settings}" if settings else self.policy

    @property
    def tunables(self) -> dict[str, int]:
        """The value of every tunable."""
        defaults = {key: getattr(self.kind, key) for key in self.kind.tunables}
        return {**defaults, **self.inherited, **self.settings}

    def tuned(self, settings: Mapping[str, int]) -> Self:
        """The same policy with `settings` on top of its own."""
        changed = {key: value for key, value in settings.items() if value != self.tunables[key]}
        return dataclasses.replace(self, settings={**self.settings, **changed})

    def on(self, manifest: Manifest) -> Self:
        """The same policy, with the tunables of a real file system in place of its defaults."""
        texts = {key: manifest.settings.get(key, "") for key in self.kind.tunables}
        known = {key: int(text) for key, text in texts.items() if _POSITIVE.fullmatch(text)}
        # A replay's own settings belong to the policy that made it.
        return self if manifest.source == "replay" else dataclasses.replace(self, inherited=known)

    def replay(self, workload: Workload, shape: Shape, seed: int = 0) -> Replay:
        """Run `workload` on a new file system of `shape`."""
        with _blamed_on(self.source), _collector_paused():
            tuned = type(self.kind.__name__, (self.kind,), self.tunables)
            replay = Replay(workload, tuned(Volume(self.kind.adapt(shape)), seed))
        self.resume(replay, workload.steps)
        return replay

    def resume(self, replay: Replay, steps: Steps) -> None:
        """Run more `steps` on what `replay` has built."""
        with _blamed_on(self.source), _collector_paused():
            replay.run(steps)


def builtin_policies() -> dict[str, type[Policy]]:
    """The built-in policies by name."""
    return {
        name: _policies_in(vars(module), module.__name__)[0]
        for name, module in modules_of("seekscope.policies.builtin").items()
    }


def choose_policy(text: str) -> TunedPolicy:
    """Read NAME or FILE.py, with any tunables after a colon: "ffs-dirpref:avgfpdir=8"."""
    name, colon, settings = text.strip().rpartition(":")
    if not colon or text.endswith(".py"):
        name, settings = text.strip(), ""
    known = builtin_policies()
    if name.lower() in known:
        choice = TunedPolicy(name.lower(), known[name.lower()])
    elif name.endswith(".py"):
        choice = TunedPolicy(printable(Path(name).stem), _load(name), source=name)
    else:
        raise SeekscopeError(
            f"no policy {printable(name)!r}", f"Give one of {', '.join(known)}, or a FILE.py."
        )
    words = filter(str.strip, settings.split(","))
    return dataclasses.replace(choice, settings=dict(_setting(choice, word) for word in words))


def _setting(choice: TunedPolicy, word: str) -> tuple[str, int]:
    key, equals, text = (part.strip() for part in word.partition("="))
    if key not in choice.kind.tunables or not equals:
        listed = ", ".join(f"{key}={value}" for key, value in choice.tunables.items())
        raise SeekscopeError(
            f"{choice.policy} cannot set {printable(word)!r}",
            f"Its tunables are {listed}." if listed else "It has no tunables.",
        )
    least = 0 if choice.source or key in choice.kind.switches else 1
    value = parse_size(text)
    if not least <= value <= _MAX_TUNABLE:
        raise SeekscopeError(f"{key} cannot be {value}", f"Give a number from {least} to 1G.")
    return key, value


def _load(path: str) -> type[Policy]:
    if not Path(path).is_file():
        raise SeekscopeError(f"cannot read {printable(path)}: no such file")
    with _blamed_on(path):
        found = _policies_in(runpy.run_path(path, run_name=_USER_MODULE), _USER_MODULE)
    if len(found) != 1:
        raise SeekscopeError(
            f"{printable(path)} defines {len(found)} policies",
            "Define one subclass of seekscope.policies.policy.Policy.",
        )
    if unset := [key for key in found[0].tunables if not hasattr(found[0], key)]:
        raise SeekscopeError(
            f"{printable(path)}: the tunable {unset[0]} has no default",
            "Give the class an attribute of that name.",
        )
    return found[0]


def _policies_in(names: Mapping[str, object], module: str) -> list[type[Policy]]:
    return [
        value
        for value in names.values()
        if inspect.isclass(value) and issubclass(value, Policy) and value.__module__ == module
    ]


@contextlib.contextmanager
def _blamed_on(source: str | None) -> Iterator[None]:
    # A fault in the user's policy is bad input, and not a crash of ours.
    try:
        yield
    except (Exception, SystemExit) as error:
        if source is None or isinstance(error, SeekscopeError):
            raise
        frames = traceback.extract_tb(error.__traceback__)
        lines = [frame.lineno for frame in frames if frame.filename == source]
        place = f"{printable(source)}, line {lines[-1]}" if lines else printable(source)
        raise SeekscopeError(
            f"{place}: {type(error).__name__}: {printable(str(error))}",
            "A policy returns a group's number, or for blocks an address and a count.",
        ) from error


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    # A replay makes millions of objects and no cycles; looking for cycles would double its time.
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
