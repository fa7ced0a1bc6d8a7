"""What the guard says about a patch."""

from regreen.values import Frozen


class Findings(Frozen):
    violations: tuple[str, ...] = ()  # the patch is rejected, and the model is told these
    concerns: tuple[str, ...] = ()  # the patch is accepted, but never merged without a person
    retired_tests: frozenset[str] = frozenset()  # names or titles of those that went with their feature

    def retires(self, test_id: str) -> bool:
        """Whether the test that a runner calls `path::group::name[case]` went with its feature."""
        spellings = {test_id, test_id.partition("[")[0]}
        return any(
            spelling == name or spelling.endswith((f"::{name}", f".{name}", f" {name}")) or f"::{name}/" in spelling
            for spelling in spellings
            for name in self.retired_tests
        )
