"""What a worker remembers between requests to GitHub. Losing it costs only requests or time."""

import threading
from collections import OrderedDict
from typing import Generic, TypeVar

from activities.github.client import GitHub

_T = TypeVar("_T")


class Memory(Generic[_T]):
    """By server, repository and key. The entry that was used least recently makes room."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._entries: OrderedDict[tuple[str, str, str], _T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, github: GitHub, key: str) -> _T | None:
        with self._lock:
            if (place := _place(github, key)) not in self._entries:
                return None
            self._entries.move_to_end(place)
            return self._entries[place]

    def put(self, github: GitHub, key: str, value: _T) -> _T:
        with self._lock:
            self._entries[_place(github, key)] = value
            if len(self._entries) > self._size:
                self._entries.popitem(last=False)
        return value


def _place(github: GitHub, key: str) -> tuple[str, str, str]:
    return github.settings.github_api_url, github.target.lower(), key
