"""Where a file names something that it imported, in terms that fit both Python and JavaScript."""

from dataclasses import dataclass, field

from regreen.records.lessons import Name
from regreen.text.source import Span


@dataclass(frozen=True)
class ImportedName:
    local: str
    name: Name  # what `local` stands for
    path: Name  # what is loaded, which is longer for `import a.b`
    module: str
    member: str  # empty for the module itself
    span: Span
    statement: Span
    is_default: bool = False  # JavaScript's `import name from`


@dataclass(frozen=True)
class KeywordArgument:
    """In JavaScript, a key of an object that is written out in a call, or an attribute of an element."""

    word: str
    start: int
    end_of_value: int
    is_shorthand: bool = False
    within: str = ""  # the keys of the objects around it, each with a dot


@dataclass(frozen=True)
class Mention:
    """A head whose meaning is known, and the attributes that follow it: `ma` and `.fields.String`."""

    name: Name
    start: int
    ends: tuple[int, ...]  # of the head, and of each attribute
    imported: ImportedName | None = None  # None if the head is a variable, a call or the repository's own
    end_of_call: int = 0
    keywords: tuple[KeywordArgument, ...] = ()
    is_shorthand: bool = False  # the head's spelling means something too, as in `{ load }`

    @property
    def head(self) -> Name:
        return self.name[: len(self.name) - len(self.ends) + 1]

    @property
    def callee(self) -> Name:
        return self.name[:-1] if self.name[-1] == "__init__" else self.name

    def end_of(self, prefix: Name) -> int:
        return self.ends[max(len(prefix) - len(self.head), 0)]


@dataclass(frozen=True)
class FileNames:
    imports: list[ImportedName] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    exports: dict[str, Name] = field(default_factory=dict)  # what other files of the repository can import from it
