# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Building small Linux kernels for guests, in a cache.

All builds share one work tree and one directory of objects, so make compiles only what differs from
the last. The file system is a module, and a change within it leaves the kernel itself alone.
"""

import contextlib
import fcntl
import hashlib
import os
import re
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.programs import find_tool, run_tool
from seekscope.base.units import format_count, format_seconds
from seekscope.render.console import notice, progress_bar

CheckOut = Callable[[str, Path, Path], None]  # Takes a tree's hash, a directory and its index.

_TOOLS = ("make", "flex", "bison", "bc", "pahole", "depmod")
_COMPILER_VARIABLES = ("CC", "LLVM", "CROSS_COMPILE", "KCFLAGS")
# Without these, equal sources would give kernels that differ.
_REPEATABLE = (
    *("LOCALVERSION=", "KBUILD_BUILD_VERSION=1", "KBUILD_BUILD_TIMESTAMP=2000-01-01"),
    *("KBUILD_BUILD_USER=seekscope", "KBUILD_BUILD_HOST=seekscope"),
)
_KEPT_KERNELS = 12
_ERROR = re.compile(rb"^.*(\berror\b|undefined|No such file|not found|\*\*\*).*$", re.I | re.M)


class KernelBuilder:
    """Builds kernels with the shipped configuration, and `options` such as "XFS_FS=m" on top."""

    def __init__(self, options: Sequence[str]) -> None:
        self.home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.home = self.home.absolute() / "seekscope/builds"
        self._options = options
        shipped = resources.files(__package__).joinpath("kernel.config").read_text()
        self._config = shipped + "".join(f"CONFIG_{option}\n" for option in options)
        self._variables = [f"{k}={os.environ[k]}" for k in _COMPILER_VARIABLES if k in os.environ]
        compiler = os.environ.get("CC") or ("clang" if "LLVM" in os.environ else "gcc")
        self._compiler = run_tool([*compiler.split(), "--version"])

    def path_of(self, tree: str) -> Path:
        """Return where the kernel of `tree` is, or will be once it is built."""
        key = "\0".join([tree, self._config, self._compiler, *self._variables])
        return self.home / "kernels" / hashlib.sha256(key.encode()).hexdigest()[:16]

    def build(self, tree: str, check_out: CheckOut, name: str) -> Path:
        """Return the directory with the kernel and modules of `tree`. `name` is for messages."""
        kernel = self.path_of(tree)
        with self._locked():
            if not kernel.is_dir():
                for tool in _TOOLS:
                    find_tool(tool)
                notice(f"Building the {name}")
                started, before = time.monotonic(), self._image_time()
                check_out(tree, self.home / "source", self.home / "index")
                self._configure()
                compiled = self._make("bzImage", "modules")
                self._install(kernel)
                files, took = format_count(compiled, "file"), time.monotonic() - started
                only = ", for modules only" if before == self._image_time() else ""
                notice(f"  compiled {files} in {format_seconds(took)}{only}")
            kernel.touch()
            for old in sorted(kernel.parent.iterdir(), key=os.path.getmtime)[:-_KEPT_KERNELS]:
                shutil.rmtree(old)
        return kernel

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        for directory in ("source", "objects", "kernels"):
            (self.home / directory).mkdir(parents=True, exist_ok=True)
        with (self.home / "lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                notice("Waiting for another review's build")
                fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def _image_time(self) -> float | None:
        image = self.home / "objects/vmlinux"
        return image.stat().st_mtime if image.exists() else None

    def _configure(self) -> None:
        (self.home / "wanted.config").write_text(self._config)
        self._make("allnoconfig", f"KCONFIG_ALLCONFIG={self.home / 'wanted.config'}")
        lines = (self.home / "objects/.config").read_text().splitlines()
        for option in self._options:
            if not option.endswith("=n") and f"CONFIG_{option}" not in lines:
                notice(f"warning: CONFIG_{printable(option)} is not set: it may depend on others.")

    def _make(self, *arguments: str) -> int:
        """Run make, and return how many files it compiled."""
        places = ["-C", str(self.home / "source"), f"O={self.home / 'objects'}", "ARCH=x86_64"]
        jobs = f"-j{len(os.sched_getaffinity(0))}"
        command = ["make", jobs, *places, *_REPEATABLE, *self._variables, *arguments]
        log, compiled = self.home / "make.log", 0
        with (
            log.open("wb") as errors,
            progress_bar("Compiling") as progress,
            subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=errors,
                env=os.environ | {"PATH": f"{os.environ.get('PATH')}:/usr/sbin:/sbin"},
            ) as make,
        ):
            for line in make.stdout or ():
                compiled += line.startswith(b"  CC ")
                progress(compiled, None)
        if make.returncode:
            found = _ERROR.search(log.read_bytes().replace(os.fsencode(self.home / "source/"), b""))
            reason = printable(found[0].strip(b"/. ")[:300]) if found else "no reason was given"
            raise SeekscopeError(f"make failed: {reason}", f"Its messages are in {printable(log)}.")
        return compiled

    def _install(self, kernel: Path) -> None:
        draft = self.home / "draft"
        shutil.rmtree(draft, ignore_errors=True)
        self._make("modules_install", f"INSTALL_MOD_PATH={draft}")
        for link in [*draft.glob("lib/modules/*/build"), *draft.glob("lib/modules/*/source")]:
            link.unlink()  # They lead to trees that the next build changes.
        (draft / "arch/x86/boot").mkdir(parents=True)
        for name in ("vmlinux", "arch/x86/boot/bzImage", ".config"):
            shutil.copy(self.home / "objects" / name, draft / name)
        draft.rename(kernel)


def read_options(text: str, name: str) -> list[str]:
    """Return the options in the text of a kernel's configuration, without their CONFIG_."""
    options = []
    for line in map(str.strip, text.splitlines()):
        if unset := re.fullmatch(r"# CONFIG_(\w+) is not set", " ".join(line.split())):
            options.append(f"{unset[1]}=n")
        elif re.match(r"CONFIG_\w+=", line):
            options.append(line.removeprefix("CONFIG_"))
        elif line and not line.startswith("#"):
            raise SeekscopeError(
                f"{name} has the line {printable(line[:60])}", "Write each like CONFIG_KASAN=y."
            )
    return options
