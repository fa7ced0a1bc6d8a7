"""Results go to stdout and everything else to stderr. Outside text stays text: no markup, no control sequences."""

import json
import signal
import sys
from enum import IntEnum
from getpass import getpass

from pydantic_core import to_jsonable_python
from rich.console import Console
from rich.status import Status
from rich.syntax import Syntax
from rich.text import Text

from regreen.text.redaction import redact
from regreen.text.terminal import printable
from regreen.values import UserError


class Exit(IntEnum):
    FAILED = 1  # some of the work could not be done
    BAD_INPUT = 2  # an argument, a setting or the set-up is wrong
    NEEDS_PERSON = 3  # only with --check


class Failure(Exception):
    """The input was fine, but a service let the work down. Shown without a traceback."""


out = Console(markup=False, highlight=False, emoji=False)
err = Console(markup=False, highlight=False, emoji=False, stderr=True)


def text(words: object, style: str = "") -> Text:
    return Text(printable(str(words)), style=style)


def say(words: object = "", style: str = "") -> None:
    out.print(text(words, style), soft_wrap=True)


def tell(words: str) -> None:
    err.print(text(words, "dim"), soft_wrap=True)


def warn(words: str) -> None:
    err.print(Text.assemble(("Warning: ", "bold yellow"), text(words)), soft_wrap=True)


def confirm(consequence: str) -> None:
    if _read_answer(f"{consequence} Go ahead? [y/N] ").lower() not in ("y", "yes"):
        err.print()
        raise UserError("Nothing was changed. Answer y, or add --yes to go ahead without the question.")


def ask(question: str, *, is_secret: bool = False) -> str:
    """Empty without a terminal. A secret is not echoed."""
    return _read_answer(f"{question}\n> ", is_secret=is_secret) if sys.stdin.isatty() else ""


def _read_answer(prompt: str, *, is_secret: bool = False) -> str:
    # The event loop's own handler would only note a Ctrl-C, and go on waiting for the line.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        if is_secret:
            return getpass(prompt, sys.stderr).strip()
        err.print(text(prompt), end="", soft_wrap=True)
        return sys.stdin.readline().strip()
    except EOFError:
        return ""
    finally:
        signal.signal(signal.SIGINT, handler)


def print_json(result: object) -> None:
    print(json.dumps(to_jsonable_python(result), indent=2))


def print_patch(patch: str) -> None:
    """Exact when piped, so that `git apply` takes it."""
    if out.is_terminal:
        out.print(Syntax(printable(patch).rstrip("\n"), "diff", theme="ansi_dark", word_wrap=True))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(patch.encode())


def working(words: str) -> Status:
    """A spinner on a terminal, and nothing elsewhere."""
    return err.status(text(words))


def explain_failure(error: Exception) -> Exit:
    """Prints an error that the user can fix. Any other is our bug, and keeps its traceback."""
    if not isinstance(error, UserError | Failure | OSError):
        raise error
    err.print(Text.assemble(("Error: ", "bold red"), text(redact(str(error)))), soft_wrap=True)
    return Exit.BAD_INPUT if isinstance(error, UserError) else Exit.FAILED
