"""Copying a record with changes is checked for its field names."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

from regreen.records.ledger import Record

ROOT = Path(__file__).parents[2]
PACKAGES = ("activities", "benchmarks", "commands", "regreen", "rehearsal", "workflows")


def copies_that_fit_no_record(sources):
    """Without types, the most to be said is that some one record has all the fields that a call names."""
    nodes = [(name, node) for name, text in sources.items() for node in ast.walk(ast.parse(text))]
    classes = defaultdict(list)
    for _, node in nodes:
        if isinstance(node, ast.ClassDef):
            classes[node.name].append(node)

    def fields_of(record):
        own = {ast.unparse(line.target) for line in record.body if isinstance(line, ast.AnnAssign)}
        bases = (base for name in record.bases for base in classes.get(ast.unparse(name), ()))
        return own.union(*map(fields_of, bases))

    records = [fields_of(each) for namesakes in classes.values() for each in namesakes]
    return [
        f"{name}:{node.lineno}"
        for name, node in nodes
        if isinstance(node, ast.Call)
        and getattr(node.func, "attr", "") == "but"
        and not any({each.arg for each in node.keywords if each.arg} <= fields for fields in records)
    ]


def test_a_misspelt_field_fails_at_once():
    assert Record().but(reason="Why.").reason == "Why."
    with pytest.raises(TypeError, match="Record has no field outcom"):
        Record().but(outcom="fixed")


def test_no_copy_in_the_source_names_a_field_that_does_not_exist():
    sources = {str(path): path.read_text() for package in PACKAGES for path in (ROOT / package).rglob("*.py")}
    assert copies_that_fit_no_record(sources | {"control": "Record().but(outcom=1)"}) == ["control:1"]
