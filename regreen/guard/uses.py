"""Where code relies on a package's names, leaving out the uses that are guarded for an older version."""

import ast
import re
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from tree_sitter import Node

from regreen.guard.swallowing import Function, caught_by, gives_up
from regreen.imports.languages import names_in
from regreen.imports.mentions import FileNames
from regreen.records.lessons import CALLED
from regreen.records.messages import ApiName
from regreen.text.patterns import any_of
from regreen.text.source import Language, SourceFile, Span

_ABSENCE = {"ImportError", "ModuleNotFoundError", "AttributeError"}
_MAYBE_ABSENCE = {*_ABSENCE, "TypeError", "Exception", "BaseException"}
_NAMES_A_VERSION = any_of(
    r"(?i:(?<!con)version|major|legacy|find_spec|(?<![a-z])(?:old|new|v\d+)(?![a-z]))|[a-z](?:Old|New|V\d)",
    r"\b_?(?:(?:HAS|HAVE|IS)_\w+|[A-Z_]{2,}\d\w*)",  # a flag that was worked out on import
)
_LOOKS_INTO = re.compile(r"\b(?:(?:hasattr|getattr|dir|vars|signature)\(\s*|typeof |in )(?=([\w$]+))")
_DOTTED = re.compile(r"([\w$]+)(?:\??\.[\w$]+)*")
_DEFINITION = re.compile(r"(?m)(?:^[ \t]*+|\b(?:const|let|var) )([\w$]++)(?:: \w+)? ?=(?!=)(.{1,300})")
_CHOICES = ("if_statement", "ternary_expression", "binary_expression")


class Use(NamedTuple):
    name: ApiName
    line: int


def unguarded_uses(source: SourceFile) -> Iterator[Use]:
    names = names_in(source)
    guards = VersionGuards(source, names)
    for name, place in _in_script(source, names) if source.language is Language.SCRIPT else _in_python(names):
        if not guards.cover(place, name.name):
            yield Use(name, source.line_at(place[0]))


def replaced_names(source: SourceFile) -> set[str]:
    """The names that Python code puts back itself, as in `np.float = float`."""
    nodes = ast.walk(source.tree) if source.tree else ()
    targets = {ast.unparse(n) for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)}
    mentions = names_in(source).mentions if targets else ()
    return {".".join(each.name) for each in mentions if source.text[each.start : each.ends[-1]] in targets}


def _in_python(names: FileNames) -> Iterator[tuple[ApiName, Span]]:
    """A bare name is judged where it is imported."""
    yield from ((ApiName(name=".".join(each.path).removesuffix(".*")), each.span) for each in names.imports)
    for mention in (each for each in names.mentions if not {CALLED, "__init__"} & set(each.callee)):
        name = ".".join(mention.callee)
        if mention.ends[1:] or (mention.imported and mention.imported.member == "*"):
            yield ApiName(name=name), (mention.start, mention.ends[-1])
        # The place is the call's, since the keywords may have been gathered outside its guard.
        yield from (
            (ApiName(name=name, keyword=each.word), (mention.start, mention.start)) for each in mention.keywords
        )


def _in_script(source: SourceFile, names: FileNames) -> Iterator[tuple[ApiName, Span]]:
    """`require` gives `undefined` for a missing export, so there it is the uses that count."""
    used = {mention.imported for mention in names.mentions}
    for each in names.imports:
        if each.member and (each not in used or source.text.startswith("import", each.statement[0])):
            yield ApiName(name=each.member, module=each.module), each.span
    for mention in names.mentions:
        if mention.name[1:2] not in ((), (CALLED,)) and (mention.imported or len(mention.head) == 1):
            place = (mention.start, mention.end_of(mention.name[:2]))
            yield ApiName(name=mention.name[1], module=mention.name[0]), place


class VersionGuards:
    """The parts of a file that run with only some versions of what it imports."""

    def __init__(self, source: SourceFile, names: FileNames) -> None:
        self.source, self.imported = source, {each.local for each in names.imports}

    def cover(self, place: Span, word: str) -> bool:
        """`word` is the name that is used there."""
        if self.source.tree:
            return self.source.line_at(place[0]) in self._guarded_lines
        uses = (program.descendant_for_byte_range(*place) for program in self.source.nodes("program"))
        return any(use and self._is_guarded(use, word) for use in uses)

    def _asks_which_version(self, condition: str) -> bool:
        """By itself or by a flag's definition. What a function is given is data, whatever it is called."""
        words = (found[1] for found in _DOTTED.finditer(condition))
        whole = " ".join([condition, *(self._definitions.get(word, "") for word in words)])
        own = _DOTTED.sub(lambda found: "" if found[1] in self._data else found[0], whole)
        return bool(_NAMES_A_VERSION.search(own) or self.imported.intersection(_LOOKS_INTO.findall(whole)))

    @cached_property
    def _definitions(self) -> dict[str, str]:
        """Only a flag's, since any value may be made with `new` or have a `version`."""
        found = _DEFINITION.findall(self.source.code)
        return {word: value for word, value in found if _LOOKS_INTO.search(value) or "__version__" in value}

    @cached_property
    def _data(self) -> set[str]:
        source = self.source
        words = {node.arg for node in ast.walk(source.tree) if isinstance(node, ast.arg)} if source.tree else set()
        lists = [*map(source.text_of, source.nodes("formal_parameters"))]
        lists += [source.field(node, "parameter") for node in source.nodes("arrow_function")]
        # Python's own version is not a package's.
        return {*words, *re.findall(r"[\w$]+", " ".join(lists))} - {"self", "cls", *self.imported} | {"sys"}

    @cached_property
    def _guarded_lines(self) -> set[int]:
        lines: set[int] = set()
        for parent in ast.walk(self.source.tree) if self.source.tree else ():
            for _, value in ast.iter_fields(parent):
                block = value if isinstance(value, list) else [value]
                for node in (each for each in block if isinstance(each, ast.AST) and self._is_guard(each)):
                    # What follows an `if` that leaves is its other branch.
                    leaves = isinstance(node, ast.If) and isinstance(node.body[-1], ast.Return | ast.Raise)
                    parts = [getattr(each, "lineno", 0) for each in ast.walk(node)]
                    last = getattr(block[-1] if leaves else node, "end_lineno", 0)
                    lines.update(range(min(filter(None, parts)), last + 1))
        return lines

    def _is_guard(self, node: ast.AST) -> bool:
        match node:
            case ast.Try(handlers=handlers):
                return any(map(_expects_absence, handlers))
            case ast.With(items=items):
                opened = " ".join(map(ast.unparse, items))
                return bool(
                    re.search(r"(?i)suppress|raises", opened) and _MAYBE_ABSENCE & set(re.findall(r"\w+", opened))
                )
            case ast.If(test=asked) | ast.IfExp(test=asked) | ast.BoolOp(values=[asked, *_]) | ast.Match(subject=asked):
                return self._asks_which_version(ast.unparse(asked))
        decorators = node.decorator_list if isinstance(node, Function | ast.ClassDef) else ()
        return any("skip" in ast.unparse(decorator) for decorator in decorators)

    def _is_guarded(self, use: Node, export: str) -> bool:
        source, node = self.source, use
        if source.code.startswith("?.", use.end_byte):
            return True
        while parent := node.parent:
            is_choice = parent.type in _CHOICES and source.field(parent, "operator") in ("", "&&", "||", "??")
            if is_choice and self._chooses(parent, use, export):
                return True
            if parent.type == "try_statement" and self._falls_back(parent):
                return True
            if parent.type == "statement_block" and any(self._leaves(each, use, export) for each in parent.children):
                return True
            node = parent
        return False

    def _chooses(self, choice: Node, use: Node, export: str) -> bool:
        """The condition may look at the export or its module without calling it, as in `yaml.load ?? yaml.safeLoad`."""
        condition = self.source.field(choice, "condition") or self.source.field(choice, "left")
        module = self.source.field(use, "object")
        return bool(
            self._asks_which_version(condition)
            or re.search(rf"\b{re.escape(export)}\b(?!\s*\()", condition)
            or (module and re.search(rf"\b{re.escape(module)}(?:\??\.\w+\b(?!\s*\()|\s*(?:\)|$))", condition))
            or (not module and condition in self.imported)
        )

    def _leaves(self, statement: Node, use: Node, export: str) -> bool:
        """An earlier `if` has returned for the other version."""
        is_earlier = statement.type == "if_statement" and statement.end_byte <= use.start_byte
        returns = is_earlier and "return" in self.source.field(statement, "consequence")
        return returns and self._chooses(statement, use, export)

    def _falls_back(self, statement: Node) -> bool:
        """A `catch` takes every error, so it is a guard only if both sides turn to a package."""
        tried, caught = (set(re.findall(r"[\w$]+", self.source.field(statement, role))) for role in ("body", "handler"))
        packages = {"require", "import", *self.imported}
        return bool(tried & packages and caught & packages) and "throw" not in caught


def _expects_absence(handler: ast.ExceptHandler) -> bool:
    """A handler for errors in general does so only if it tries something else."""
    wanted = _ABSENCE if all(map(gives_up, handler.body)) else _MAYBE_ABSENCE
    return bool(caught_by(handler) & wanted) and not isinstance(handler.body[-1], ast.Raise)
