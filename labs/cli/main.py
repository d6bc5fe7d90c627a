"""The entry point, and the one place where errors become messages and exit statuses."""

from __future__ import annotations

import gc
import importlib
import io
import signal
import sys
from typing import Annotated

import typer

from labs.cli.help import COMMANDS, GroupedCommands, OwnOptionsFirst
from labs.cli.output import print_json, say, tell
from labs.model.errors import INTERRUPTS, Cancelled, LabError, UsageError, trouble_of
from labs.version import __version__

_HELP = ["-h", "--help"]


def _version(asked: bool) -> None:
    if asked:
        say(f"lab {__version__}")
        raise typer.Exit


def _top(
    version: Annotated[bool, typer.Option("--version", callback=_version, help="Print the version.")] = False,
) -> None:
    """Build and test C, C++ and CUDA projects with pinned toolchains, in hermetic containers."""


def build_app(first_argument: str) -> typer.Typer:
    """Import only the module of the command that is asked for, which keeps a warm run quick."""
    is_command = first_argument in COMMANDS
    app = typer.Typer(
        cls=GroupedCommands,
        epilog="`lab run zfp` is a first try. `lab COMMAND --help` lists the options.",
        no_args_is_help=True,
        add_completion=not is_command,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": _HELP},
    )
    app.callback()(_top)
    for name in [first_argument] if is_command else () if first_argument in ("--version", *_HELP) else COMMANDS:
        app.command(name, cls=OwnOptionsFirst)(importlib.import_module(f"labs.cli.{name}").command)
    return app


def main() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name) or io.StringIO()  # None when it is closed
        if isinstance(stream, io.TextIOWrapper):
            # Redirected, Windows would use its ANSI code page, which cannot hold a log or a path.
            stream.reconfigure(errors="replace", encoding="utf-8" if sys.platform == "win32" else None)
        setattr(sys, name, stream)
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, signal.default_int_handler)
    # Searching the imported modules for garbage, while they load and again at exit, would slow a warm run.
    gc.set_threshold(100_000)
    status = _status(sys.argv[1:])
    gc.freeze()
    # To `git bisect run`, 2 would mean a bad commit.
    sys.exit(128 if status == 2 and "--git-bisect" in sys.argv else status)


def _status(arguments: list[str]) -> int | str | None:
    def fail(cause: str, fix: str = "") -> None:
        if "--json" in arguments:
            print_json({"error": cause, "fix": fix})

    try:
        app = build_app(arguments[0] if arguments else "")
        return int(app(arguments, prog_name="lab", standalone_mode=False) or 0)
    except SystemExit as ending:  # from shell completion
        return ending.code
    except INTERRUPTS:
        return Cancelled.exit_status
    except typer.TyperException as error:
        error.show()  # type: ignore[attr-defined]
        fail(error.format_message(), "--help lists the options.")
        return error.exit_code
    except (LabError, OSError) as error:
        failure = error if isinstance(error, LabError) else LabError(str(error))
        is_machines = trouble_of(error) == "machine" and not isinstance(error, UsageError)
        fix = failure.fix or ("`lab doctor` checks this machine." if is_machines else "")
        tell(f"lab: {failure.cause}\n{fix}".rstrip(), error=True)
        fail(failure.cause, fix)
        return failure.exit_status
    except Exception:
        import traceback

        # Python's own status for this is 1, which would read as a verdict.
        say(f"{traceback.format_exc()}lab: this is a bug in lab, and says nothing about your project.", error=True)
        fail("This is a bug in lab.")
        return LabError.exit_status
