# Copyright (c) 2026 the seekscope authors
# SPDX-License-Identifier: BSD-2-Clause
"""The entry point: builds the commands, and turns every failure into a message and a status."""

import gc
import io
import os
import signal
import sys
import typing
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core

from seekscope.base.allocator import reuse_freed_memory
from seekscope.base.errors import SeekscopeError
from seekscope.base.escape import printable
from seekscope.base.plugins import modules_of
from seekscope.base.version import VERSION

# Not 1, which says "regression", and not 2, which blames the input. sysexits.h calls it SOFTWARE.
_CRASHED = 70
_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"seekscope {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Show why a file system is slow: its layout, seeks, allocations and name-cache misses."""


class _Command(typer.core.TyperCommand):
    """Refuses what the parser would take in a way that nobody means."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        if [parameter.name for parameter in given].count("host") > 1:
            raise SeekscopeError("--host is given more than once", "Run it once for each host.")
        for name, hint in typing.get_type_hints(self.callback).items():
            value = values.get(name)
            if _is_path(hint) and "" in (value if isinstance(value, list | tuple) else [value]):
                raise SeekscopeError(  # As a Path, it would be ".".
                    "a path is empty",
                    "Check that its shell variable is set. The working directory is '.'.",
                )
        return super().parse_args(ctx, args)


def _is_path(hint: object) -> bool:
    return hint is Path or any(map(_is_path, typing.get_args(hint)))


def build_app() -> typer.Typer:
    """Return the application, with one command per module of `cli.commands`."""
    app = typer.Typer(
        name="seekscope",
        callback=_root,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    for name, module in modules_of("seekscope.cli.commands").items():
        app.command(name, cls=_Command)(module.command)
    return app


def _fail(message: object, status: int) -> int:
    print(f"seekscope: {message}", file=sys.stderr)
    return status


def main(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    try:
        build_app()(list(arguments), prog_name="seekscope")
    except SystemExit as stop:
        # Typer exits with 1 when the reader of stdout has gone, which would say "regression".
        if isinstance(stop.__context__, BrokenPipeError):
            return 128 + signal.SIGPIPE
        return stop.code if isinstance(stop.code, int) else 0
    except SeekscopeError as error:
        return _fail(error, error.status)
    except OSError as error:
        place = f"{printable(error.filename)}: " if isinstance(error.filename, str | bytes) else ""
        return _fail(f"{place}{error.strerror or error}", 2)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BaseException as error:  # Polars's panics are not Exceptions.
        if os.environ.get("SEEKSCOPE_DEBUG"):
            sys.excepthook(type(error), error, error.__traceback__)
        return _fail(
            f"internal error: {error!r}. Please report it; SEEKSCOPE_DEBUG=1 shows where.", _CRASHED
        )
    return 0


def _terminate(number: int, _frame: object) -> None:
    raise SystemExit(128 + number)


def run() -> None:
    """The `seekscope` program."""
    # Importing the libraries makes many objects and no garbage. This saves a fifth of its time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    reuse_freed_memory()
    # Unwind on these signals, so that scratch mounts and half-written files are released.
    for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, _terminate)
    if not isinstance(sys.stdout, io.TextIOWrapper):
        sys.exit(_fail("stdout is closed. To discard the output, send it to /dev/null.", 2))
    sys.stdout.reconfigure(errors="backslashreplace")  # The locale may lack a name's letters.
    status = main(sys.argv[1:])
    try:
        sys.stdout.flush()
    except BrokenPipeError:
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:
        os._exit(status or _fail(f"cannot write to stdout: {error.strerror}", 2))
    gc.freeze()  # Or the interpreter searches all objects for garbage as it exits.
    sys.exit(status)
