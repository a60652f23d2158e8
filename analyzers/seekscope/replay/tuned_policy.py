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

    base_name: str
    policy_class: type[Policy]
    settings: Mapping[str, int] = field(default_factory=dict)
    source: str | None = None  # The user's file that it came from.
    inherited: Mapping[str, int] = field(default_factory=dict)  # The real file system's values.

    @property
    def name(self) -> str:
        """The name and settings, as --policy spells them."""
        settings = ",".join(f"{key}={value}" for key, value in self.settings.items())
        return f"{self.base_name}:{settings}" if settings else self.base_name

    @property
    def tunables(self) -> dict[str, int]:
        """The value of every tunable."""
        defaults = {key: getattr(self.policy_class, key) for key in self.policy_class.tunables}
        return {**defaults, **self.inherited, **self.settings}

    def tuned(self, settings: Mapping[str, int]) -> Self:
        """Return this policy with `settings` on top of its own."""
        changed = {key: value for key, value in settings.items() if value != self.tunables[key]}
        return dataclasses.replace(self, settings={**self.settings, **changed})

    def on(self, manifest: Manifest) -> Self:
        """Return this policy with the tunables of a real file system in place of its defaults."""
        texts = {key: manifest.settings.get(key, "") for key in self.policy_class.tunables}
        known = {key: int(text) for key, text in texts.items() if _POSITIVE.fullmatch(text)}
        # A replay's own settings belong to the policy that made it.
        return self if manifest.source == "replay" else dataclasses.replace(self, inherited=known)

    def replay(self, workload: Workload, shape: Shape, seed: int = 0) -> Replay:
        """Run `workload` on a new file system of `shape`, and return the finished replay."""
        with _user_errors(self.source), _gc_paused():
            # A subclass, so that the tunables already hold when the policy's __init__ runs.
            tuned_class = type(self.policy_class.__name__, (self.policy_class,), self.tunables)
            replay = Replay(workload, tuned_class(Volume(self.policy_class.adapt(shape)), seed))
        self.resume(replay, workload.steps)
        return replay

    def resume(self, replay: Replay, steps: Steps) -> None:
        """Run more `steps` on what `replay` has built."""
        with _user_errors(self.source), _gc_paused():
            replay.run(steps)


def builtin_policies() -> dict[str, type[Policy]]:
    """Return the built-in policies by name."""
    return {
        name: _policies_in(vars(module), module.__name__)[0]
        for name, module in modules_of("seekscope.policies.builtin").items()
    }


def choose_policy(text: str) -> TunedPolicy:
    """Return the policy that --policy names: NAME or FILE.py, then any ":KEY=N,..."."""
    name, colon, settings = text.strip().rpartition(":")
    if not colon or text.endswith(".py"):
        name, settings = text.strip(), ""
    known = builtin_policies()
    if name.lower() in known:
        policy = TunedPolicy(name.lower(), known[name.lower()])
    elif name.endswith(".py"):
        policy = TunedPolicy(printable(Path(name).stem), _load_policy_file(name), source=name)
    else:
        raise SeekscopeError(
            f"no policy {printable(name)!r}", f"Give one of {', '.join(known)}, or a FILE.py."
        )
    words = filter(str.strip, settings.split(","))
    return dataclasses.replace(
        policy, settings=dict(_parse_setting(policy, word) for word in words)
    )


def _parse_setting(policy: TunedPolicy, word: str) -> tuple[str, int]:
    key, equals, text = (part.strip() for part in word.partition("="))
    if key not in policy.policy_class.tunables or not equals:
        listed = ", ".join(f"{key}={value}" for key, value in policy.tunables.items())
        raise SeekscopeError(
            f"{policy.base_name} cannot set {printable(word)!r}",
            f"Its tunables are {listed}." if listed else "It has no tunables.",
        )
    least = 0 if policy.source or key in policy.policy_class.switches else 1
    value = parse_size(text)
    if not least <= value <= _MAX_TUNABLE:
        raise SeekscopeError(f"{key} cannot be {value}", f"Give a number from {least} to 1G.")
    return key, value


def _load_policy_file(path: str) -> type[Policy]:
    if not Path(path).is_file():
        raise SeekscopeError(f"cannot read {printable(path)}: no such file")
    with _user_errors(path):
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
def _user_errors(source: str | None) -> Iterator[None]:
    """Report an exception in the user's policy file as bad input, with its line number."""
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
def _gc_paused() -> Iterator[None]:
    """Pause garbage collection, which would double a replay's time and find no cycles."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
