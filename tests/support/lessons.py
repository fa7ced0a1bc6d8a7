"""What marshmallow 4 teaches."""

from regreen.packages.updates import Update
from regreen.records.lessons import FixOrigin, Lesson, RenameRule

UPDATE = Update(name="marshmallow", old="3.26.1", new="4.0.0")
_FIELD = ("marshmallow", "fields", "String")
RULE = RenameRule(ecosystem="python", old=_FIELD, new=_FIELD, old_keyword="missing", new_keyword="load_default")


def lesson(repo="acme/first", number=1, update=UPDATE, rules=(RULE,)):
    return Lesson(origin=FixOrigin(repo=repo, number=number), update=update, rules=rules)
