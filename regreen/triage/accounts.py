"""Who is who on GitHub."""

from collections.abc import Iterable

from regreen.values import Frozen

DEPENDABOT = "dependabot[bot]"


class Account(Frozen):
    login: str = ""  # as REST spells it, in lower case: `dependabot[bot]`; empty for a deleted account
    is_app: bool = False
    id: int = 0

    def is_among(self, names: Iterable[str]) -> bool:
        """A name is `login`, `login[bot]` or `app/login`, and may end in `:ID`. No person passes for an App."""
        return any(self._is(*name.strip().lower().partition(":")[::2]) for name in names)

    def _is(self, login: str, account_id: str) -> bool:
        if login.startswith("app/"):
            login = f"{login.removeprefix('app/')}[bot]"
        same_kind = self.is_app == login.endswith("[bot]")
        return bool(login) and login == self.login and same_kind and account_id in ("", str(self.id))
