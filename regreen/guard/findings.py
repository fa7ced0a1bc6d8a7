"""What the guard says about a patch."""

from regreen.values import Frozen


class Findings(Frozen):
    violations: tuple[str, ...] = ()  # the patch is rejected, and the model is told these
    concerns: tuple[str, ...] = ()  # the patch is accepted, but never merged without a person
