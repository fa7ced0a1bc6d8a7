"""The key that seals history. It begins with the time of its making: what Temporal stored before then is trusted."""

import hashlib
import secrets
import time
from datetime import UTC, datetime

from pydantic import SecretStr


def new_key() -> SecretStr:
    return SecretStr(f"{time.time():.3f}-{secrets.token_hex(32)}")


class HistoryKey:
    def __init__(self, written: SecretStr) -> None:
        text = written.get_secret_value()
        self.made = datetime.fromtimestamp(float(text.partition("-")[0]), UTC)
        self.secret = hashlib.sha256(text.encode()).digest()
        self.id = hashlib.sha256(self.secret).hexdigest()[:8]
