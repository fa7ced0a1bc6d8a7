"""The one answer to "may Regreen write here now, and under what policy?", with the source of each part of it."""

from regreen.fleet.fleet import OwnerEntry, RepositoryEntry
from regreen.fleet.notes import Note, read_note
from regreen.names import owner_of
from regreen.settings.layers import Layer, brakes_in, merged
from regreen.settings.policy import Flags, Policy, parse_flags
from regreen.settings.repository import REPOSITORY_FILE, tighten
from regreen.settings.worker import Settings
from regreen.values import Frozen

DEFAULT = "the default"


class Controls(Frozen):
    """What Temporal holds about a repository."""

    owner: OwnerEntry = OwnerEntry()
    repository: RepositoryEntry = RepositoryEntry()
    fleet_flags: Flags = {}  # the brakes of the running workers, for a command that has started its own


class Mode(Frozen):
    policy: Policy
    sources: dict[str, str] = {}  # by setting; one that is not here has its default
    pause: Note | None = None
    paused_target: str = ""  # the repository or its owner

    @property
    def may_write(self) -> bool:
        return not self.policy.dry_run and self.pause is None

    def source_of(self, setting: str) -> str:
        return self.sources.get(setting, DEFAULT)

    def tightened(self, own_file: str) -> "Mode":
        policy = tighten(self.policy, own_file)
        changed = {name: REPOSITORY_FILE for name, value in policy if value != getattr(self.policy, name)}
        return self.but(policy=policy, sources=self.sources | changed)


def mode_of(repo: str, settings: Settings, controls: Controls, flags: Flags) -> Mode:
    """Flags outrank the repository's Schedule, and that the settings, but a brake from any source holds."""
    repo = repo.strip().lower()
    own, owner = controls.repository, owner_of(repo)
    configured = settings.layers_for(repo, own.former_names)
    watched = owner if own.watch and own.watch.found_by_owner else repo
    stored = Layer(source=f"`regreen watch {watched}`", values=own.watch.flags if own.watch else {})
    given = Layer(source="the command line", values=parse_flags(flags))
    brakes = [given, stored, *_owners_brakes(repo, controls), *_settled(configured)]
    brakes.append(Layer(source="the running workers", values=controls.fleet_flags))
    layers = [*configured, stored, given, *(each.but(values=brakes_in(each.values)) for each in brakes)]
    target, note = (repo, own.pause) if own.pause is not None else (owner, controls.owner.pause)
    return Mode(
        policy=Policy.model_validate(merged(layers)),
        sources={name: layer.source for layer in layers for name in layer.values},
        pause=None if note is None else read_note(note),
        paused_target="" if note is None else target,
    )


def _owners_brakes(repo: str, controls: Controls) -> list[Layer]:
    """They cover all of the owner's repositories. Only watching one by name lifts its exclusion."""
    watch = controls.owner.watch
    if watch is None:
        return []
    layers = [Layer(source=f"`regreen watch {watch.owner}`", values=watch.flags)]
    if watch.excludes(repo) and not controls.repository.is_watched_by_name:
        layers.append(Layer(source=f"`regreen watch {watch.owner} --exclude`", values={"dry_run": True}))
    return layers


def _settled(configured: list[Layer]) -> list[Layer]:
    """The settings are one source: there, a table may release by name a brake that the top of the file sets."""
    winners = {name: layer for layer in configured for name in layer.values}
    return [layer.but(values={name: layer.values[name]}) for name, layer in winners.items()]
