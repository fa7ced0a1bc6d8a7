"""What a JavaScript or TypeScript file imports, with `import` or with `require`."""

from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from regreen.text.source import SourceFile
from regreen.text.syntax import walk


class Import(NamedTuple):
    module: str
    line: int
    export: str = ""  # empty for the module itself
    local: str = ""  # the name that it gets, if any


def imports_in(source: SourceFile) -> Iterator[Import]:
    """Each module that is loaded, and each name that this binds."""
    for node in source.nodes("import_statement", "export_statement", "import_require_clause"):
        if module := node.child_by_field_name("source"):
            yield from _bound(source, module, node)
    for node in source.nodes("call_expression", "member_expression", "variable_declarator", "assignment_expression"):
        target, value = node.children[0], node.children[-1]
        if node.type.startswith(("call", "member")):
            target, value = value, node
        value = value.children[-1] if value.type == "await_expression" else value
        export = source.field(value, "property")
        match (value.child_by_field_name("object") or value).named_children:
            case [Node(text=b"require" | b"import"), Node(type="arguments", named_children=[module, *_])]:
                yield from _bound(source, module, target, export) if module.type == "string" else ()


def _bound(source: SourceFile, module: Node, target: Node, export: str = "") -> Iterator[Import]:
    loaded = Import(source.text_of(module)[1:-1], source.line_at(module.start_byte), export)
    yield loaded
    for node in walk(target, lambda node: not node.type.endswith(("_specifier", "pair_pattern", "member_expression"))):
        if node.type == "identifier":
            yield loaded._replace(local=source.text_of(node))
        elif node.type.endswith(("_specifier", "pair_pattern", "shorthand_property_identifier_pattern")):
            names = [source.text_of(name) for name in node.named_children or [node]]
            yield loaded._replace(export=export or names[0], local=names[-1])
