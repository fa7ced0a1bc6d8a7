"""The command line's entry point, installed as `regreen`."""

import sys

from commands.app import app


def main(arguments: list[str] | None = None) -> None:
    try:
        app(arguments, prog_name="regreen")
    except Exception as error:
        from commands.output import explain_failure

        sys.exit(explain_failure(error))


if __name__ == "__main__":
    main()
