"""Syntax trees from tree-sitter, whose byte offsets are also positions in the text."""

import re
from collections.abc import Callable, Iterator
from importlib import import_module

from tree_sitter import Language, Node, Parser


def parse(text: str, grammar: str) -> Node:
    """A grammar is loaded on first use. Text that it cannot follow becomes `ERROR` nodes."""
    package, entry = (
        ("typescript", f"language_{grammar}") if grammar in ("typescript", "tsx") else (grammar, "language")
    )
    language = Language(getattr(import_module(f"tree_sitter_{package}"), entry)())
    one_byte_each = re.sub(r"[^\x01-\x7f]", lambda found: " " if found[0].isspace() else "x", text)
    return Parser(language).parse(one_byte_each.encode()).root_node


def walk(root: Node, enters: Callable[[Node], bool] = bool) -> Iterator[Node]:
    """In the order of the text, and without recursion, since code can nest to any depth."""
    pending = [root]
    while pending:
        yield (node := pending.pop())
        pending += reversed(node.children) if enters(node) else ()
