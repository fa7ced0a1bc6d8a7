"""What `watch` does to a watch that exists: a brake stays until it is released by name, and nothing else does."""

from collections.abc import Iterable

from regreen.fleet.fleet import OwnerWatch
from regreen.settings.layers import brakes_in
from regreen.settings.policy import Flags, Policy
from regreen.text.wording import spell_duration
from regreen.values import Frozen

RELEASED_BY = {"dry_run": "--no-dry-run", "sandbox": "--sandbox", "verify_all": "--no-verify-all"}
_FILTERS = {"include": "include", "exclude": "exclude", "topics": "topic"}
_SPELLINGS = {"sandbox": "--no-sandbox", "auto_merge": "--automerge"}


class WatchOrder(Frozen):
    """One `watch` command."""

    asked: OwnerWatch
    released: tuple[str, ...] = ()  # of RELEASED_BY
    no_include: tuple[str, ...] = ()
    no_exclude: tuple[str, ...] = ()
    no_topics: tuple[str, ...] = ()

    def flags_after(self, before: Flags) -> Flags:
        kept = brakes_in(before)
        if before.get("max_attempts", Policy().max_attempts) < Policy().max_attempts:
            kept["max_attempts"] = before["max_attempts"]
        return {name: value for name, value in kept.items() if name not in self.released} | self.asked.flags

    def watch_after(self, before: OwnerWatch | None) -> OwnerWatch:
        """Exclusions add up. `--include` and `--topic` say what is wanted, so new ones replace the old."""
        asked, before = self.asked, before or self.asked
        after = asked.but(
            flags=self.flags_after(before.flags),
            include=self._without(asked.include or before.include, self.no_include),
            exclude=self._without((*before.exclude, *asked.exclude), self.no_exclude),
            topics=self._without(asked.topics or before.topics, self.no_topics),
        )
        return after.but(excluded={each: name for each, name in before.excluded.items() if after.excludes(name)})

    def braked(self, before: OwnerWatch) -> OwnerWatch:
        """With this command's brakes and exclusions, and nothing else of it."""
        exclude = self._without((*before.exclude, *self.asked.exclude), ())
        return before.but(flags=before.flags | brakes_in(self.asked.flags), exclude=exclude)

    def idle_releases(self, before: OwnerWatch | None) -> list[str]:
        """A warning for each filter that is released but was not set, which is often a misspelling."""
        present = {field: getattr(before or self.asked, field) for field in _FILTERS}
        return [
            f"There is no --{option} {pattern} to release. The watch has: {', '.join(present[field]) or 'none'}."
            for field, option in _FILTERS.items()
            for pattern in self._without(getattr(self, f"no_{field}"), present[field])
        ]

    def _without(self, patterns: Iterable[str], others: Iterable[str]) -> tuple[str, ...]:
        """`old` and `acme/old` are the same."""
        distinct = {self.asked.in_full(pattern): pattern for pattern in patterns}
        dropped = set(map(self.asked.in_full, others))
        return tuple(pattern for full, pattern in distinct.items() if full not in dropped)


def changes(before: OwnerWatch, asked: OwnerWatch, after: OwnerWatch) -> list[str]:
    """A sentence for each thing that changes, and for each that stays although the command did not mention it."""
    old, new = _options(before), _options(after)
    said = []
    if before.every != after.every:
        said.append(f"Changed --every from {spell_duration(before.every)} to {spell_duration(after.every)}.")
    said += [f"Added {option}." for option in new if option not in old]
    said += [f"Dropped {option}." for option in old if option not in new]
    mentioned = _options(asked)
    return said + [
        f"Kept {option}; {release} releases it." for option, release in new.items() if option not in mentioned
    ]


def _options(watch: OwnerWatch) -> dict[str, str]:
    """As they would be typed, each with the option that releases it."""
    options = {}
    for name, value in watch.flags.items():
        option = _SPELLINGS.get(name, "--" + name.replace("_", "-"))
        typed = spell_duration(Policy.model_validate({name: value}).review_wait) if name == "review_wait" else value
        options[option if isinstance(value, bool) else f"{option} {typed}"] = RELEASED_BY.get(name, f"a new {option}")
    for field, option in _FILTERS.items():
        patterns = (pattern.removeprefix(f"{watch.owner}/") for pattern in getattr(watch, field))
        options |= {f"--{option} {pattern}": f"--no-{option} {pattern}" for pattern in patterns}
    return options
