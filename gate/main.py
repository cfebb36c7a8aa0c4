"""The `gate` program: picks the command, and turns what it raises into a message and exit code."""

import gc
import importlib
import io
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

from gate.cli.arguments import COMMANDS, build_parser
from gate.model.errors import GateError, Halt


def main(argv: Sequence[str] | None = None) -> int:
    arguments = build_parser().parse_args(argv)
    # As process 1 of a container we would otherwise ignore SIGTERM.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # A run builds many objects that live to its end, so frequent collections find nothing.
    gc.set_threshold(20_000, 5, 50)
    try:
        from gate.model.secrets import secrets_in
        from gate.output import hide

        hide(secrets_in(os.environ))
        command = importlib.import_module(f"gate.{COMMANDS[arguments.command][0]}")
        # GitHub sets this when a job is rerun with debug logging.
        if not (arguments.verbose or os.environ.get("RUNNER_DEBUG") == "1"):
            return int(command.main(arguments))
        from gate.cli.console import debug_log

        with debug_log():
            return int(command.main(arguments))
    except KeyboardInterrupt:
        return _fail("interrupted", 3)
    except Halt as halt:
        return _fail(f"inconclusive: {halt}", 3)
    except GateError as error:
        return _fail(str(error), 2)
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        return _fail(
            f"{place}{error.strerror or error}. Check the path, its permissions and the free space",
            2,
        )
    except Exception:
        # Python's own exit code for this is 1, which would be read as a regression.
        import traceback

        return _fail(f"this is a bug in gate; please report it.\n{traceback.format_exc()}", 3)


def _fail(message: str, exit_code: int) -> int:
    from gate.cli.console import say

    with suppress(OSError):
        say(f"gate: {message}", error=True, exit_code=exit_code)
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except OSError:
            # Python would try again on its way out, and then exit with 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return exit_code
