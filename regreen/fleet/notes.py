"""Who paused or resumed a Schedule, when and why. It is kept in the Schedule's note, which the Temporal UI shows."""

import re
from datetime import UTC, datetime

from regreen.values import Frozen

NO_REASON = "No reason was given."
_SIGNED = re.compile(r"(.*) \[by ([^\]]+), (\d{4}-\d\d-\d\d \d\d:\d\d:\d\d) UTC\]", re.DOTALL)


class Note(Frozen):
    reason: str
    by: str = ""  # unknown for a pause from the UI
    at: datetime | None = None

    def __str__(self) -> str:
        return f"{self.reason} [by {self.by}, {self.at:%Y-%m-%d %H:%M:%S} UTC]" if self.at else self.reason


def read_note(text: str) -> Note:
    signed = _SIGNED.fullmatch(text)
    try:
        if signed:
            return Note(reason=signed[1], by=signed[2], at=datetime.fromisoformat(signed[3]).replace(tzinfo=UTC))
    except ValueError:  # anyone can write a note in the UI
        pass
    return Note(reason=text or NO_REASON)
