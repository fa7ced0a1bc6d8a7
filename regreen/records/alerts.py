"""What `notify` has to tell about one owner, and what it has told already."""

from collections.abc import Collection, Iterable
from datetime import datetime, timedelta

from regreen.values import Frozen

MAX_ENTRIES = 500  # they are one payload
LONGEST_DELIVERY = timedelta(days=1)
PATIENCE = timedelta(minutes=30)
_LONGEST_LULL = timedelta(hours=2)


class Alert(Frozen):
    key: str  # the same for the same news
    headline: str
    reason: str  # outside text
    url: str = ""
    is_urgent: bool = False
    may_pass: bool = False  # then it is news only once it has lasted
    remembered_for: timedelta = timedelta(days=30)  # after it was last raised


class Entry(Frozen):
    last_raised: datetime
    remembered_for: timedelta
    alert: Alert | None  # None once everyone has it
    since: datetime  # when it was first raised, or else became news
    sent_to: tuple[int, ...] = ()  # places in `notify`, since the addresses are secret

    def is_forgotten(self, now: datetime) -> bool:
        return now - self.last_raised > (_LONGEST_LULL if self.alert and self.alert.may_pass else self.remembered_for)

    def raised(self, now: datetime) -> "Entry":
        """Every pass raises a lasting alert again, and few of them may cost a write."""
        if now - self.last_raised < PATIENCE:
            return self
        if self.alert and self.alert.may_pass:
            return self.but(last_raised=now, since=now, alert=self.alert.but(may_pass=False))
        return self.but(last_raised=now)


class Outbox(Frozen):
    entries: dict[str, Entry] = {}  # by key, oldest first

    def posting(self, alerts: Iterable[Alert], now: datetime) -> "Outbox":
        entries = {key: entry for key, entry in self.entries.items() if not entry.is_forgotten(now)}
        for alert in alerts:
            new = Entry(last_raised=now, remembered_for=alert.remembered_for, alert=alert, since=now)
            entries[alert.key] = entries.get(alert.key, new).raised(now)
        return Outbox(entries=dict(list(entries.items())[-MAX_ENTRIES:]))

    def due_at(self, place: int, now: datetime) -> list[Alert]:
        fresh = (entry for entry in self.entries.values() if now - entry.since < LONGEST_DELIVERY)
        return [
            entry.alert for entry in fresh if entry.alert and not entry.alert.may_pass and place not in entry.sent_to
        ]

    def sent(self, keys: Collection[str], place: int, places: int) -> "Outbox":
        def noted(entry: Entry) -> Entry:
            sent_to = tuple(sorted({*entry.sent_to, place}))
            return entry.but(sent_to=sent_to, alert=None if set(range(places)) <= set(sent_to) else entry.alert)

        return Outbox(entries={key: noted(entry) if key in keys else entry for key, entry in self.entries.items()})


class Posting(Frozen):
    owner: str
    alerts: tuple[Alert, ...]


class Sending(Frozen):
    owner: str
    gathers_for: timedelta
