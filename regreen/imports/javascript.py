"""What the names in a JavaScript or TypeScript file stand for, scope by scope, and how it writes an import."""

import re
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node

from regreen.imports.mentions import FileNames, ImportedName, KeywordArgument, Mention
from regreen.records.lessons import CALLED, Name
from regreen.text.source import SourceFile, Span

_NAMED_FUNCTIONS = ("function_declaration", "generator_function_declaration")
_FUNCTIONS = (*_NAMED_FUNCTIONS, "function_expression", "generator_function", "arrow_function", "method_definition")
_TOP_BLOCKS = (*_FUNCTIONS, "program")  # where `var` declares
_BLOCKS = (*_TOP_BLOCKS, "statement_block", "for_statement", "for_in_statement", "catch_clause", "switch_body")
_TYPES = ("class_declaration", "enum_declaration", "interface_declaration", "type_alias_declaration")
_MEMBERS = ("member_expression", "nested_type_identifier", "nested_identifier")
_CALLS = ("call_expression", "new_expression")
_ELEMENTS = ("jsx_opening_element", "jsx_self_closing_element")
_WRAPPERS = (
    "await_expression",
    "parenthesized_expression",
    "non_null_expression",
    "as_expression",
    "satisfies_expression",
)
_FIELDS = ("field_definition", "public_field_definition")
_WORDS = ("identifier", "type_identifier", "shorthand_property_identifier")
_NO_VALUE = ("variable_declarator", "null", "undefined")
_SHORTHAND_PATTERN = "shorthand_property_identifier_pattern"
_KEY = re.compile(r"""["']?([\w$]+)["']?""")
_DEEPEST_KEY = 4
_LONGEST_CHAIN = 40  # of members, calls and aliases, which may also form a circle


def script_names(source: SourceFile) -> FileNames:
    return _Reader(source).names()


def script_specifier(member: str, local: str, statement: str) -> str:
    joint = " as " if statement.startswith(("import", "export")) else ": "
    return member if member == local else f"{member}{joint}{local}"


def script_import(module: str, member: str, local: str, like: str) -> str:
    """In the manner of the statement `like`."""
    quote, end = "'" if "'" in like else '"', ";" * like.endswith(";")
    opening = found[0] if (found := re.match(r"(?:import|export)(?: type)? |(?:const|let|var) ", like)) else ""
    if "require(" in like and opening.startswith("import"):  # TypeScript's `import name = require()`
        opening = "import "
    target = f"{{ {script_specifier(member, local, opening)} }}" if member else local
    if opening.startswith(("import", "export")):
        return f"{opening}{target} from {quote}{module}{quote}{end}"
    loader = "await import" if "import(" in like else "require"
    return f"{opening}{target} = {loader}({quote}{module}{quote}){end}"


class _Reader:
    def __init__(self, source: SourceFile) -> None:
        self.source = source
        self.imports: list[ImportedName] = []
        # By scope and word: an import, the value that is assigned, or None for what is not known.
        self.bindings: dict[tuple[int, str], list[ImportedName | Node | None]] = defaultdict(list)
        self.declaring: set[int] = set()
        self._read_import_statements()
        self._read_declarations()

    def names(self) -> FileNames:
        nodes = self.source.nodes(*_WORDS, *_CALLS, "super", "member_expression")
        heads = (node for node in nodes if node.type != "member_expression" or _is_variable(node))
        mentions = (self._mention(node) for node in heads if node.id not in self.declaring)
        return FileNames(self.imports, list(filter(None, mentions)), dict(self._exports()))

    def _exports(self) -> Iterator[tuple[str, Name]]:
        """The empty word stands for the module itself."""
        is_exported = self.source.text.startswith
        yield from ((each.local, each.name) for each in self.imports if is_exported("export", each.statement[0]))
        values = [("", node.child_by_field_name("value")) for node in self.source.nodes("export_statement")]
        specifiers = (node.named_children for node in self.source.nodes("export_specifier"))
        values += [(self.source.text_of(words[-1]), words[0]) for words in specifiers]
        for node in self.source.nodes("assignment_expression"):
            if found := re.fullmatch(r"(?:module\.)?exports(?:\.(\w+))?", self.source.field(node, "left")):
                values.append((found[1] or "", value := node.named_children[-1]))
                for entry in value.named_children if value.type == "object" and not found[1] else ():
                    key = self.source.field(entry, "key") or self.source.text_of(entry)
                    values.append((key, entry.child_by_field_name("value") or entry))
        yield from ((word, name) for word, value in values if value and (name := self._meaning(value)))

    def _read_import_statements(self) -> None:
        for node in self.source.nodes("import_specifier", "export_specifier", "import_clause", "namespace_import"):
            statement = _around(node, ("import_statement", "export_statement"))
            words = [child for child in node.named_children if child.type == "identifier"]
            if (module := statement.child_by_field_name("source")) and words:
                member = self.source.text_of(words[0]) if node.type.endswith("specifier") else ""
                is_default = node.type == "import_clause" or member == "default"
                whole = words[0] if node.type == "import_clause" else node
                self.declaring.add(words[0].id)
                name = (self.source.text_of(module)[1:-1], *([member] if member and not is_default else []))
                self._import(words[-1], name, whole, statement.byte_range, is_default=is_default)
        for node in self.source.nodes("import_require_clause"):
            word, statement = node.named_children[0], _around(node, ("import_statement",))
            self._import(word, (self.source.field(node, "source")[1:-1],), word, statement.byte_range)

    def _read_declarations(self) -> None:
        for node in self.source.nodes(*_NAMED_FUNCTIONS, *_TYPES):
            self._bind(node.child_by_field_name("name"), _around(node, _BLOCKS))
        for node in self.source.nodes(*_FUNCTIONS, "catch_clause", "for_in_statement"):
            for role in ("parameters", "parameter", "left", *["name"] * (node.type == "function_expression")):
                for word in _bound_by(node.child_by_field_name(role)):
                    self._bind(word, node)
        for node in self.source.nodes("variable_declarator"):
            self._declare(node)
        for node in self.source.nodes(*_FIELDS):
            member = f"this.{self.source.field(node, 'name') or self.source.field(node, 'property')}"
            self.bindings[_around(node, ("class_body",)).id, member] += filter(
                None, [node.child_by_field_name("value")]
            )
        for node in self.source.nodes("assignment_expression"):
            target, value = node.children[0], node.named_children[-1]
            if target.type == "identifier":
                self.declaring.add(target.id)
                self._bindings_of(target).append(value)
            elif _is_variable(target) and (body := _around(node, ("class_body",))).type == "class_body":
                self._bind(target, body, value)

    def _declare(self, node: Node) -> None:
        declaration, target, value = node.parent or node, node.children[0], node.child_by_field_name("value")
        scope = _around(node, _TOP_BLOCKS if declaration.type == "variable_declaration" else _BLOCKS)
        statement = (declaration if len(declaration.named_children) == 1 else node).byte_range
        name = self._meaning(value) if value else ()
        is_loading = bool(re.search(r"\b(?:require|import)\s*\(", self.source.text_of(value))) and CALLED not in name
        if target.type == "identifier" and is_loading and len(name) in (1, 2):
            self._import(target, name, node, statement, scope=scope)
        elif target.type == "identifier":
            self._bind(target, scope, value or node)
        for part in target.named_children:
            words = list(_bound_by(part))
            is_plain = part.type == _SHORTHAND_PATTERN or (part.type == "pair_pattern" and words == part.children[-1:])
            if is_plain and len(name) == 1 and target.type == "object_pattern":
                member = self.source.field(part, "key") or self.source.text_of(part)
                self._import(words[0], name if member == "default" else (*name, member), part, statement, scope=scope)
            else:
                for word in words:
                    self._bind(word, scope)

    def _import(
        self, word: Node, name: Name, whole: Node, statement: Span, scope: Node | None = None, is_default: bool = False
    ) -> None:
        local, member = self.source.text_of(word), "".join(name[1:])
        self.imports.append(ImportedName(local, name, name, name[0], member, whole.byte_range, statement, is_default))
        self.declaring.add(word.id)
        if not self.source.text.startswith("export", statement[0]):
            self._bind(word, scope or _around(word, ("program",)), self.imports[-1])

    def _bind(self, word: Node | None, scope: Node, meaning: ImportedName | Node | None = None) -> None:
        if word:
            self.declaring.add(word.id)
            self.bindings[scope.id, self.source.text_of(word)].append(meaning)

    def _bindings_of(self, word: Node) -> list[ImportedName | Node | None]:
        text, scope = self.source.text_of(word), word.parent
        while scope and (scope.id, text) not in self.bindings:
            scope = scope.parent
        return self.bindings[scope.id, text] if scope else []

    def _meaning(self, node: Node, depth: int = 0) -> Name:
        if depth > _LONGEST_CHAIN or not (node.type in (*_WORDS, "super") or node.named_children):
            return ()
        if _is_variable(node):
            return self._look_up(node, depth)
        if node.type == "super":
            heritage = _around(node, ("class_body",)).prev_named_sibling
            base = heritage.named_children[0] if heritage and heritage.type == "class_heritage" else None
            return self._meaning(base.child_by_field_name("value") or base, depth + 1) if base else ()
        first, last = node.named_children[0], node.named_children[-1]
        if node.type == "call_expression" and self.source.text_of(first) in ("require", "import"):
            return tuple(self.source.text_of(each)[1:-1] for each in last.named_children[:1] if each.type == "string")
        owner = self._meaning(first, depth + 1) if node.type in (*_MEMBERS, *_CALLS, *_WRAPPERS) else ()
        word = self.source.text_of(last) if node.type in _MEMBERS else CALLED
        is_same = node.type in _WRAPPERS or (word == "default" and len(owner) == 1)
        return owner if is_same or not owner else (*owner, word)

    def _look_up(self, variable: Node, depth: int) -> Name:
        """Nothing, unless every value that it is given agrees."""
        bindings, meanings = self._bindings_of(variable), set[Name]()
        for binding in bindings:
            if not isinstance(binding, Node):
                meanings.add(binding.name if binding else ())
            elif binding.type not in _NO_VALUE:
                meanings.add(self._meaning(binding, depth + len(bindings) ** 2))
            if () in meanings:
                return ()
        return meanings.pop() if len(meanings) == 1 else ()

    def _mention(self, head: Node) -> Mention | None:
        parent = head.parent or head
        is_not_a_use = parent.type in (*_MEMBERS, "export_specifier") and parent.named_children[0] != head
        is_import = head.type in _CALLS and any(
            i.statement[0] <= head.start_byte < i.statement[1] for i in self.imports
        )
        if is_not_a_use or is_import or not (name := self._meaning(head)):
            return None
        node, ends = head, [head.end_byte]
        while (parent := _holder_of(node)).type in _MEMBERS and _unwrapped(parent.named_children[0]) == node:
            node, longer = parent, self._meaning(parent) or name
            ends, name = [*(ends if longer != name else ends[:-1]), node.end_byte], longer
        imports = [each for each in self._bindings_of(head) if isinstance(each, ImportedName)]
        is_call = parent.type in (*_CALLS, *_ELEMENTS) and _unwrapped(parent.named_children[0]) == node
        return Mention(
            name,
            head.start_byte,
            tuple(ends),
            imported=imports[0] if imports else None,
            end_of_call=parent.end_byte if is_call else 0,
            keywords=tuple(self._keywords(parent)) if is_call else (),
            is_shorthand=head.type == "shorthand_property_identifier" or parent.type == "export_specifier",
        )

    def _keywords(self, call: Node) -> Iterator[KeywordArgument]:
        arguments = call.child_by_field_name("arguments")
        for holder in arguments.named_children if arguments else [call] * (call.type in _ELEMENTS):
            yield from self._keys(holder, "", 0)

    def _keys(self, holder: Node, within: str, depth: int) -> Iterator[KeywordArgument]:
        holder = self._options(_unwrapped(holder))
        for entry in holder.named_children if holder.type in ("object", *_ELEMENTS) and depth < _DEEPEST_KEY else ():
            is_shorthand = entry.type == "shorthand_property_identifier"
            key = entry.named_children[0] if entry.type in ("pair", "jsx_attribute", "method_definition") else entry
            is_key = is_shorthand or key.type in ("property_identifier", "string")
            if is_key and (found := _KEY.fullmatch(self.source.text, *key.byte_range)):
                yield KeywordArgument(found[1], found.start(1), entry.end_byte, is_shorthand, within)
                if entry.type == "pair":
                    yield from self._keys(entry.named_children[-1], f"{within}{found[1]}.", depth + 1)
            elif entry.type == "spread_element":
                yield from self._keys(entry.named_children[0], within, depth + 1)

    def _options(self, node: Node) -> Node:
        """The object that a variable holds, if nothing else is done with it."""
        match bindings := self._bindings_of(node) if node.type == "identifier" else []:
            case [Node(parent=Node(parent=Node() as declaration)) as value] if _unwrapped(value).type == "object":
                word = self.source.text_of(node)
                namesakes = (each for each in self.source.nodes(*_WORDS) if self.source.text_of(each) == word)
                uses = [each for each in namesakes if self._bindings_of(each) is bindings]
                if len(uses) == 2 and (declaration.parent or declaration).type != "export_statement":
                    return _unwrapped(value)
        return node


def _is_variable(node: Node) -> bool:
    return node.type in _WORDS or (node.type == "member_expression" and node.children[0].type == "this")


def _unwrapped(node: Node) -> Node:
    """Without the brackets and casts around it."""
    while node.type in _WRAPPERS and node.named_children:
        node = node.named_children[0]
    return node


def _holder_of(node: Node) -> Node:
    while node.parent and (node := node.parent).type in _WRAPPERS:
        pass
    return node


def _around(node: Node, types: tuple[str, ...]) -> Node:
    while node.parent and (node := node.parent).type not in types:
        pass
    return node


def _bound_by(pattern: Node | None) -> Iterator[Node]:
    """The words that a pattern or a list of parameters declares, without their types and default values."""
    pending = [pattern] if pattern else []
    while pending:
        node = pending.pop()
        if node.type in ("identifier", _SHORTHAND_PATTERN):
            yield node
        elif node.type == "pair_pattern":
            pending += node.named_children[-1:]
        elif node.type.endswith(("assignment_pattern", "_parameter")):
            pending += filter(None, [node.child_by_field_name("left") or node.child_by_field_name("pattern")])
        elif node.type.endswith(("_pattern", "_parameters")):
            pending += node.named_children
