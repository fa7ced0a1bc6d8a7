"""The patch under way: the model's changes to a checkout, kept apart from what installs and tests leave there."""

from collections.abc import Iterable
from dataclasses import dataclass

from activities.git.checkout import Checkout
from activities.sandbox.files import delete_inside
from regreen.records.messages import MAX_PATCH_BYTES
from regreen.text.patches import split_by_file
from regreen.values import UserError


@dataclass(frozen=True)
class Changed:
    existing: list[str]  # in the repository or in the patch
    created: list[str]


class Draft:
    """A file's diff enters the patch only when `keep` is told so, and stays as it was then."""

    def __init__(self, checkout: Checkout, patch: str) -> None:
        self.checkout = checkout
        self._on_disk = split_by_file(checkout.patch()) if patch else {}
        self._kept = dict(self._on_disk)

    @property
    def patch(self) -> str:
        return _joined(self._kept)

    @property
    def paths(self) -> list[str]:
        return sorted(self._kept)

    def look(self) -> Changed:
        """What has changed on disk since the last look."""
        before, self._on_disk = self._on_disk, split_by_file(self.checkout.patch())
        paths = sorted(path for path in before | self._on_disk if before.get(path) != self._on_disk.get(path))
        known = {*self.checkout.files(), *self._kept} if paths else set()
        return Changed([path for path in paths if path in known], [path for path in paths if path not in known])

    def is_tainted(self, path: str) -> bool:
        """Whether something other than the model has changed a file that the model has not."""
        return path in self._on_disk and path not in self._kept

    def keep(self, paths: Iterable[str]) -> None:
        kept = self._kept | {path: self._on_disk.get(path, "") for path in paths}
        if len(_joined(kept).encode()) > MAX_PATCH_BYTES:
            raise UserError(f"That stays out of the patch, which would exceed its limit of {MAX_PATCH_BYTES:,} bytes.")
        self._kept = {path: diff for path, diff in kept.items() if diff}

    def restore(self, path: str) -> None:
        """Puts a file back on disk as the repository has it, or removes it if the repository has none."""
        if path not in self._on_disk and path not in self._kept:
            raise UserError(f"{path} is not a changed file.")
        source = f"--source={self.checkout.tree}"
        if not self.checkout.git.succeeds("restore", source, "--staged", "--worktree", "--", path):
            delete_inside(self.checkout.root, path)


def _joined(sections: dict[str, str]) -> str:
    return "".join(sections[path] for path in sorted(sections))
