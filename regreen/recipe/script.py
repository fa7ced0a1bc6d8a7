"""One shell script that runs several steps as an Actions runner would, so that the sandbox starts only once."""

import re
from collections.abc import Mapping, Sequence
from shlex import quote

from regreen.records.messages import Step

_RUNNER = r"""
take_up_earlier_steps() {
  local line value more
  while IFS= read -r line; do
    if [[ $line =~ ^([A-Za-z_][A-Za-z0-9_]*)'<<'(.+)$ ]]; then
      value=
      while IFS= read -r more && [[ $more != "${BASH_REMATCH[2]}" ]]; do value+=${value:+$'\n'}$more; done
      export "${BASH_REMATCH[1]}=$value"
    elif [[ $line =~ ^[A-Za-z_][A-Za-z0-9_]*= ]]; then
      export "$line"
    fi
  done < "$GITHUB_ENV"
  while IFS= read -r line; do PATH=${line:+$line:}$PATH; done < "$GITHUB_PATH"
}
: >> "$GITHUB_ENV" >> "$GITHUB_PATH"
"""
_START = "##[group]Run "
_CLOSING = re.compile(r"\nFailed steps:((?: \d{1,4})*)\n?\Z")
_NAME = re.compile(r"(?!PATH$)[A-Za-z_][A-Za-z0-9_]*")


def command_script(step: Step, places: Mapping[str, str], prologue: str = "") -> str:
    """Enters the step's folder and environment. `places` gives the paths that a recipe can only name."""
    return f"{_RUNNER}{_enter(step, places, prologue)}\n{step.command}"


def steps_script(steps: Sequence[Step], places: Mapping[str, str], prologue: str = "", keep_going: bool = False) -> str:
    """Its output reads like an Actions log, and its last line says which steps failed."""
    lines = [_RUNNER, "failed=", """finish() { printf '\\nFailed steps:%s\\n' "$failed"; [[ -z $failed ]]; exit; }"""]
    for position, step in enumerate(steps):
        command = _placed(step.command, places)
        heading = _START + step.command.partition("\n")[0]
        record = f'echo "##[error]Process completed with exit code $?."; failed+=" {position}"'
        on_failure = ":" if step.may_fail else record if keep_going else f"{record}; finish"
        lines += [
            f"printf '%s\\n' {quote(heading)} {quote(step.command)} '##[endgroup]'",
            f"({_enter(step, places, prologue)}; exec bash -e -c {quote(command)}) || {{ {on_failure}; }}",
        ]
    return "\n".join([*lines, "finish"])


def _enter(step: Step, places: Mapping[str, str], prologue: str) -> str:
    exports = [
        f"export {name}={quote(_placed(value, places))}" for name, value in step.env.items() if _NAME.fullmatch(name)
    ]
    return "; ".join([f"cd -- {quote(step.directory)} || exit", *exports, "take_up_earlier_steps", prologue or ":"])


def _placed(text: str, places: Mapping[str, str]) -> str:
    for name, path in places.items():
        text = text.replace(name, path)
    return text


def read_closing(output: str) -> tuple[str, tuple[int, ...] | None]:
    """The log, and the positions of the steps that failed; None if the script was cut short."""
    closing = _CLOSING.search(output, max(len(output) - 1_000, 0))
    return (output[: closing.start()], tuple(map(int, closing[1].split()))) if closing else (output, None)
