"""Watches a running sandbox: collects its output, and ends it when it passes a limit."""

import os
import selectors
import subprocess
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from regreen.settings.worker import Settings

MAX_OUTPUT_BYTES = 2_000_000
_LOOK_SECONDS = 0.1
_PAGE_BYTES = os.sysconf("SC_PAGE_SIZE")


class Output:
    """The start and the end of a stream of any length."""

    def __init__(self, limit: int = MAX_OUTPUT_BYTES) -> None:
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        excess = max(len(self._tail) - self._half, 0)
        del self._tail[:excess]
        self._dropped += excess

    def text(self) -> str:
        gap = f"\n[{self._dropped:,} bytes of output left out]\n" if self._dropped else ""
        return (self._head + gap.encode() + self._tail).decode(errors="replace")


@dataclass
class Watched:
    output: Output = field(default_factory=Output)
    messages: Output = field(default_factory=lambda: Output(4_000))  # from the sandbox itself
    timed_out: bool = False
    excess: str = ""  # the limit that it passed


def watch(process: subprocess.Popen[bytes], seconds: float, settings: Settings) -> Watched:
    """Returns when the sandbox has ended or should be ended."""
    assert process.stdout
    assert process.stderr
    watched = Watched()
    deadline = time.monotonic() + seconds
    next_look = time.monotonic() + _LOOK_SECONDS
    with selectors.DefaultSelector() as streams:
        streams.register(process.stdout, selectors.EVENT_READ, watched.output)
        streams.register(process.stderr, selectors.EVENT_READ, watched.messages)
        while streams.get_map() and not watched.excess:
            for stream, _ in streams.select(_LOOK_SECONDS):
                if data := os.read(stream.fd, 1 << 16):
                    stream.data.add(data)
                else:
                    streams.unregister(stream.fd)
            if time.monotonic() > deadline:
                watched.timed_out = True
                watched.excess = f"the time limit of {seconds:g} seconds"
            elif time.monotonic() > next_look:
                watched.excess = _excess(process.pid, settings)
                next_look = time.monotonic() + _LOOK_SECONDS
    return watched


def _excess(launcher: int, settings: Settings) -> str:
    """The kernel's own limits count memory for each process alone, and do not count root's processes at all."""
    pages = list(_private_pages(launcher))
    if len(pages) > settings.process_limit:
        return f"the limit of {settings.process_limit:,} processes (process_limit)"
    if sum(pages) * _PAGE_BYTES > settings.memory_limit_mb << 20:
        return f"the memory limit of {settings.memory_limit_mb:,} MB (memory_limit_mb)"
    return ""


def _private_pages(launcher: int) -> Iterator[int]:
    """For each process of the sandbox. The launcher's own /proc lists just those, once it has mounted it."""
    processes = Path(f"/proc/{launcher}/root/proc")
    with suppress(OSError):
        if processes.stat().st_dev == Path("/proc").stat().st_dev:
            return
        for process in processes.iterdir():
            with suppress(OSError, ValueError):
                if process.name.isdigit():
                    _, resident, shared, *_ = (process / "statm").read_bytes().split()
                    yield int(resident) - int(shared)
