"""The model's tools. Each class is a declaration that the model reads and the check on the arguments that it sends."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationError
from pydantic.alias_generators import to_snake

from regreen.values import UserError

_Said = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
_Path = Annotated[_Said, Field(description="Relative to the repository's root.")]
_Package = Annotated[str, Field(description="Look in this installed package, by its name in the registry, instead.")]


class BadCall(UserError):
    """A call that cannot even be tried, unlike one that fails."""


class Tool(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Search(Tool):
    """Finds lines with ripgrep, in the repository or an installed package. An empty pattern lists the files."""

    pattern: str = Field(description="A regular expression.")
    glob: str = Field(default="", description="Only files that match, such as *.py or src/**.")
    context: int = Field(default=0, ge=0, description="Lines to show around each match.")
    package: _Package = ""


class ReadFile(Tool):
    """Shows a file of the repository or of an installed package, with line numbers that are not part of it."""

    path: Annotated[_Said, Field(description="From the repository's root; in a package, as search prints it.")]
    start: int = Field(default=1, ge=1, description="The first line.")
    lines: int = Field(default=250, ge=1, description="How many.")
    package: _Package = ""


class ReadChangelog(Tool):
    """Shows what an updated package's changelog, release notes and migration guides say about this update."""

    package: _Said
    words: list[str] = Field(
        default=[], description="Names to look for, as whole words. Empty for all, breaking changes first."
    )


class ListReleases(Tool):
    """Lists the releases of any package in the registry, newest first, as when another must be raised or added."""

    package: str = Field(pattern=r"^[\w@][\w@./-]{0,200}$")
    ecosystem: Literal["python", "node", "go"]


class EditFile(Tool):
    """Replaces text in a file. Line endings, encoding and mode are kept."""

    path: _Path
    old: str = Field(description="Exactly as in the file, and long enough to occur only once.")
    new: str
    everywhere: bool = Field(default=False, description="Replace every occurrence.")


class WriteFile(Tool):
    """Creates a file, or replaces all of one."""

    path: _Path
    content: str


class DeleteFile(Tool):
    """Deletes a file."""

    path: _Path


class RevertFile(Tool):
    """Undoes every change to a file, and so takes it out of the patch."""

    path: _Path


class Run(Tool):
    """Runs bash in the repository, with its dependencies installed. Changes to existing files go into the patch, so it
    serves for lock files, builds and edits across many files. Files that it creates stay out until keep_files.
    Output past 8,000 characters is cut, so read files with read_file."""

    command: _Said
    directory: str = Field(default="", description="From the repository's root. By default, where the checks run.")


class KeepFiles(Tool):
    """Puts into the patch files that a command created, or that the install or the checks changed."""

    paths: list[_Path]


class RunChecks(Tool):
    """Runs the install and the checks, and says which rules the patch breaks. finish does so too."""


class Finish(Tool):
    """Runs the checks and, if they pass, hands in the patch. If not, you are told why and go on. Call it in the same
    turn as your edits, after them. The pull request's reviewer reads these words."""

    cause: Annotated[_Said, Field(description="What changed upstream and why that broke this code, in two sentences.")]
    change: Annotated[_Said, Field(description="What the patch does, and what a reviewer should check.")]


class GiveUp(Tool):
    """Ends the attempt without a fix."""

    diagnosis: Annotated[_Said, Field(description="The cause, what stands in the way, and what a person should do.")]


TOOLS: dict[str, type[Tool]] = {to_snake(tool.__name__): tool for tool in Tool.__subclasses__()}


def declaration(name: str) -> dict[str, Any]:
    schema = TOOLS[name].model_json_schema()
    properties = {
        field: {key: value for key, value in rules.items() if key in ("type", "items", "enum", "description")}
        for field, rules in schema["properties"].items()
    }
    parameters = {"type": "object", "properties": properties, "required": schema.get("required", [])}
    return {"name": name, "description": " ".join(schema["description"].split()), "parameters_json_schema": parameters}


def parse_call(name: str, arguments: Mapping[str, object]) -> Tool:
    if name not in TOOLS:
        raise BadCall(f"There is no such tool. The tools are {', '.join(TOOLS)}.")
    try:
        return TOOLS[name].model_validate({key: value for key, value in arguments.items() if value is not None})
    except ValidationError as error:
        problems = (f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}" for problem in error.errors())
        raise BadCall(f"Bad arguments. {'; '.join(problems)}") from None
