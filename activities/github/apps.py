"""The last step of GitHub's manifest flow, which trades a code for a new App's credentials."""

from urllib.parse import quote

from pydantic import SecretStr

from activities.faults import Wait
from activities.github.transport import Unavailable, exchange
from regreen.values import Frozen, UserError


class RegisteredApp(Frozen):
    id: int
    html_url: str
    pem: SecretStr
    webhook_secret: SecretStr | None = None

    @property
    def install_url(self) -> str:
        return f"{self.html_url}/installations/new"

    def variables(self, *, with_webhook: bool) -> dict[str, str]:
        variables = {"GITHUB_APP_ID": str(self.id), "GITHUB_APP_PRIVATE_KEY": self.pem.get_secret_value()}
        if with_webhook and self.webhook_secret:
            variables["GITHUB_WEBHOOK_SECRET"] = self.webhook_secret.get_secret_value()
        return variables


def convert_manifest(api_url: str, code: str) -> RegisteredApp:
    """The code works once, and yields the private key, so no message quotes it."""
    try:
        reply = exchange(api_url, "", "POST", f"/app-manifests/{quote(code, safe='')}/conversions")
    except (Unavailable, Wait):
        raise UserError("GitHub did not answer about the new App. Reload the browser's page in a minute.") from None
    if not reply.ok:
        raise UserError(f"GitHub did not know the App's code ({reply.status}). Open the printed address again.")
    return RegisteredApp.model_validate(reply.body)
