"""One shell script that runs several steps as an Actions runner would, so that the sandbox starts only once."""

import re
from collections.abc import Mapping, Sequence
from shlex import quote

from regreen.records.messages import Step

_RUNNER = r"""
export_file() {
  local line value more
  while IFS= read -r line || [[ $line ]]; do
    if [[ $line =~ ^([A-Za-z_][A-Za-z0-9_-]*)'<<'(.+)$ ]]; then
      value=
      while IFS= read -r more && [[ $more != "${BASH_REMATCH[2]}" ]]; do value+=${value:+$'\n'}$more; done
      export "$2${BASH_REMATCH[1]//-/_}=$value"
    elif [[ $line =~ ^([A-Za-z_][A-Za-z0-9_-]*)=(.*)$ ]]; then
      export "$2${BASH_REMATCH[1]//-/_}=${BASH_REMATCH[2]}"
    fi
  done < "$1"
}
take_up_variables() {
  local file
  export_file "$GITHUB_ENV"
  for file in "$RUNNER_TEMP"/STEP_*__; do [[ ! -f $file ]] || export_file "$file" "${file##*/}"; done
}
take_up_earlier_steps() {
  local line
  take_up_variables
  while IFS= read -r line; do PATH=${line:+$line:}$PATH; done < "$GITHUB_PATH"
}
: >> "$GITHUB_ENV" >> "$GITHUB_PATH"
"""
_START = "##[group]Run "
_CLOSING = re.compile(r"\nFailed steps:((?: \d{1,4})*)\n?\Z")
_VARIABLE = re.compile(r"(\$\{[A-Za-z_]\w*\})", re.ASCII)
STEP_OUTPUT = re.compile(r"(\$\{STEP_\w+__\w+\})", re.ASCII)
_NAME = re.compile(r"(?!PATH$)[A-Za-z_][A-Za-z0-9_]*")


def output_prefix(step_id: str) -> str:
    """Names the step's file of outputs, in RUNNER_TEMP, and starts the name of each output's variable."""
    return f"STEP_{as_variable(step_id)}__"


def as_variable(name: str) -> str:
    return re.sub(r"\W", "_", name, flags=re.ASCII)


def command_script(step: Step, places: Mapping[str, str], prologue: str = "") -> str:
    """Enters the step's folder and environment. `places` gives the paths that a recipe can only name."""
    return f"{_RUNNER}{_enter(step, places, prologue)}\n{step.command}"


def steps_script(steps: Sequence[Step], places: Mapping[str, str], prologue: str = "", keep_going: bool = False) -> str:
    """Its output reads like an Actions log, and its last line says which steps failed."""
    lines = [_RUNNER, "failed=", """finish() { printf '\\nFailed steps:%s\\n' "$failed"; [[ -z $failed ]]; exit; }"""]
    for position, step in enumerate(steps):
        command = _quoted(_placed(step.command, places), STEP_OUTPUT)
        condition = f"{step.only_if} || exit 0; " if step.only_if else ""
        heading = _START + step.command.partition("\n")[0]
        record = f'echo "##[error]Process completed with exit code $?."; failed+=" {position}"'
        on_failure = ":" if step.may_fail else record if keep_going else f"{record}; finish"
        lines += [
            f"printf '%s\\n' {quote(heading)} {quote(step.command)} '##[endgroup]'",
            f"({_enter(step, places, prologue)}; {condition}exec bash -e -c {command}) || {{ {on_failure}; }}",
        ]
    return "\n".join([*lines, "finish"])


def _enter(step: Step, places: Mapping[str, str], prologue: str) -> str:
    env = {name: _placed(value, places) for name, value in step.env.items() if _NAME.fullmatch(name)}
    exports = [f"export {name}={_quoted(value, _VARIABLE)}" for name, value in env.items()]
    entering = f"cd -- {_quoted(step.directory, _VARIABLE)} || exit"
    return "; ".join(["take_up_variables", entering, *exports, "take_up_earlier_steps", prologue or ":"])


def _quoted(text: str, expanded: re.Pattern[str]) -> str:
    """A runner fills in an expression before the shell sees the script, so even within single quotes."""
    return "".join(f'"{part}"' if at % 2 else quote(part) for at, part in enumerate(expanded.split(text)))


def _placed(text: str, places: Mapping[str, str]) -> str:
    for name, path in places.items():
        text = text.replace(name, path)
    return text


def read_closing(output: str) -> tuple[str, tuple[int, ...] | None]:
    """The log, and the positions of the steps that failed; None if the script was cut short."""
    closing = _CLOSING.search(output, max(len(output) - 1_000, 0))
    return (output[: closing.start()], tuple(map(int, closing[1].split()))) if closing else (output, None)


def outputs_command(outputs: Mapping[str, str]) -> str:
    """Prints a job's outputs, once its steps have run."""
    values = " ".join(_quoted(text, STEP_OUTPUT) for text in outputs.values())
    return f"printf '\\036%s' {values} ''"


def read_outputs(outputs: Mapping[str, str], printed: str) -> dict[str, str]:
    values = printed.split("\x1e")[1:-1]
    return {name: value for name, value in zip(outputs, values, strict=False) if value}
