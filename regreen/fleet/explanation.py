"""A repository's mode in words, and each of its settings with the place that set it."""

from datetime import timedelta

from pydantic import JsonValue

from regreen.fleet.mode import Controls, Mode
from regreen.fleet.notes import Note
from regreen.text.wording import spell_duration
from regreen.values import Frozen


class Setting(Frozen):
    value: JsonValue  # as regreen.toml would have it
    source: str


class Explanation(Frozen):
    repo: str
    mode: str  # live, dry_run or paused
    reason: str
    pause: Note | None
    every: str  # empty unless it is watched
    settings: dict[str, Setting]


def explanation_of(repo: str, mode: Mode, controls: Controls) -> Explanation:
    watch, brakes = controls.repository.watch, []
    if mode.pause:
        brakes.append(f"{mode.paused_target} is paused: {mode.pause}")
    if mode.policy.dry_run:
        brakes.append(f"It is a dry run, because of {mode.source_of('dry_run')}.")
    return Explanation(
        repo=repo,
        mode="paused" if mode.pause else "dry_run" if mode.policy.dry_run else "live",
        reason=" ".join(brakes) or "Regreen may write to it.",
        pause=mode.pause,
        every=spell_duration(watch.every) if watch else "",
        settings={name: Setting(value=_written(value), source=mode.source_of(name)) for name, value in mode.policy},
    )


def _written(value: JsonValue | timedelta | tuple[str, ...]) -> JsonValue:
    if isinstance(value, timedelta):
        return f"{value.total_seconds():g}s" if value.microseconds else spell_duration(value)
    return [*value] if isinstance(value, tuple) else value
