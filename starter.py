"""The command line's entry point, installed as `regreen`."""

import io
import os
import sys

from commands.app import app


def main(arguments: list[str] | None = None) -> None:
    # A job may be started with no input, or in a locale that lacks some character of a title.
    sys.stdin = sys.stdin or io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")
    os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")  # or importing GitPython fails where there is no git
    try:
        app(arguments, prog_name="regreen")
    except Exception as error:
        from commands.terminal.output import explain_failure

        sys.exit(explain_failure(error))


if __name__ == "__main__":
    main()
