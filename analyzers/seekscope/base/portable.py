# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""Running a module of seekscope.portable in another interpreter, here or on a host."""

import sys
from collections.abc import Mapping
from pathlib import Path

from seekscope.base.errors import SeekscopeError
from seekscope.base.programs import Program

_NO_PYTHON = 127
# Isolated from the environment and the working directory, with the program on stdin.
_PYTHON_FLAGS = ("-I", "-S", "-X", "utf8", "-")
# Runs the first Python that is new enough, or else prints those that it found. RHEL 8's python3
# is 3.6, with newer ones beside it, and FreeBSD's packages install only a versioned name.
_FIND_PYTHON = f"""
try() {{
    [ -x "$python" ] || return
    version=$("$python" -V 2>/dev/null </dev/null) || version="does not run"
    case $version in
    "Python 3."[89].* | "Python 3."[1-9][0-9].*) exec "$python" "$@" ;;
    esac
    case $found in *"($version)"*) ;; *) found="${{found:+$found, }}$python ($version)" ;; esac
}}
found= python=$(command -v python3) directories=$PATH:/usr/local/bin IFS=:
try "$@"
for directory in $directories; do
    for python in "$directory"/python3 "$directory"/python3.[1-9][0-9] "$directory"/python3.[0-9]
    do try "$@"; done
done
echo "found ${{found:-none}}" >&2
exit {_NO_PYTHON}"""
# Imports the package "portable" from SOURCES, so nothing is written on the host.
_LOADER = """
import importlib, importlib.util, sys
class Loader:
    def find_spec(self, name, path=None, target=None):
        if name in SOURCES:
            is_package = any(other.startswith(name + ".") for other in SOURCES)
            return importlib.util.spec_from_loader(name, self, is_package=is_package)
    def create_module(self, spec):
        pass
    def exec_module(self, module):
        exec(compile(SOURCES[module.__name__], module.__name__, "exec"), module.__dict__)
sys.meta_path.insert(0, Loader())
importlib.import_module(MODULE).main(**ARGUMENTS)
"""


class PortableProgram(Program):
    """A call of `main(**arguments)` in `module`, such as "scanner.main"."""

    def __init__(
        self,
        module: str,
        arguments: Mapping[str, object],
        host: str | None,
        *,
        as_root: bool = False,
    ) -> None:
        python = ["sh", "-c", _FIND_PYTHON, "sh"] if host else [sys.executable]
        super().__init__([*python, *_PYTHON_FLAGS], host, as_root=as_root)
        names = {
            "SOURCES": _sources(),
            "MODULE": f"portable.{module}",
            "ARGUMENTS": dict(arguments),
        }
        self.send(
            "".join([*(f"{key} = {value!r}\n" for key, value in names.items()), _LOADER]).encode()
        )
        self.stdin.close()

    def failure(self, what: str) -> SeekscopeError:
        """Return an error that says why the program ended, or why it could not start."""
        if self.host and self.wait(5) == _NO_PYTHON:
            return SeekscopeError(
                f"{self.host} has no Python 3.8 or later: {self.last_complaint()}",
                "Install one there as python3 or python3.N, on PATH or in /usr/local/bin "
                "(RHEL 8: dnf install python3.11).",
            )
        return super().failure(what)


def _sources() -> dict[str, bytes]:
    """Return the text of each module of seekscope.portable, by its name from "portable" on."""
    package = Path(__file__).resolve().parent.parent
    sources = {}
    for file in (package / "portable").rglob("*.py"):
        name = ".".join(file.relative_to(package).with_suffix("").parts)
        sources[name.removesuffix(".__init__")] = file.read_bytes()
    return sources
