"""Watches a running sandbox: collects its output, and ends it when it passes a limit."""

import errno
import os
import re
import selectors
import shutil
import subprocess
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from regreen.settings.worker import Settings

MAX_OUTPUT_BYTES = 2_000_000
MIN_FREE_MB = 100
_POLL_SECONDS = 0.1
_TMPFS = re.compile(r"^\d+ \d+ (\d+):(\d+) \S+ /(\S*) .* - tmpfs ", re.MULTILINE)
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
class Supervision:
    output: Output = field(default_factory=Output)
    messages: Output = field(default_factory=lambda: Output(4_000))  # from the sandbox itself
    timed_out: bool = False
    exceeded: str = ""  # the limit that it passed


def supervise(process: subprocess.Popen[bytes], seconds: float, settings: Settings) -> Supervision:
    """Returns when the sandbox has ended or should be ended."""
    assert process.stdout
    assert process.stderr
    supervision = Supervision()
    deadline = time.monotonic() + seconds
    next_poll = time.monotonic() + _POLL_SECONDS
    with selectors.DefaultSelector() as streams:
        streams.register(process.stdout, selectors.EVENT_READ, supervision.output)
        streams.register(process.stderr, selectors.EVENT_READ, supervision.messages)
        while streams.get_map() and not supervision.exceeded:
            for stream, _ in streams.select(_POLL_SECONDS):
                if data := os.read(stream.fd, 1 << 16):
                    stream.data.add(data)
                else:
                    streams.unregister(stream.fd)
            if time.monotonic() > deadline:
                supervision.timed_out = True
                supervision.exceeded = f"the time limit of {seconds:g} seconds"
            elif time.monotonic() > next_poll:
                require_disk_space(settings.cache_dir)
                supervision.exceeded = _limit_exceeded(process.pid, settings)
                next_poll = time.monotonic() + _POLL_SECONDS
    require_disk_space(settings.cache_dir)
    return supervision


def require_disk_space(folder: Path) -> None:
    """A command that runs out of disk fails like any red test, and an attempt would be spent on fixing it."""
    if shutil.disk_usage(folder).free < MIN_FREE_MB << 20:
        raise OSError(errno.ENOSPC, f"The worker's disk is full: cache_dir has less than {MIN_FREE_MB} MB free")


def _limit_exceeded(launcher: int, settings: Settings) -> str:
    """The kernel's own limits count memory for each process alone, and do not count root's processes at all."""
    processes = _processes(launcher)
    if len(processes) > settings.process_limit:
        return f"the limit of {settings.process_limit:,} processes (process_limit)"
    if processes and sum(map(_private_bytes, processes)) + _file_bytes(processes[-1]) > settings.memory_limit_mb << 20:
        return f"the memory limit of {settings.memory_limit_mb:,} MB (memory_limit_mb)"
    return ""


def _processes(launcher: int) -> list[Path]:
    """The launcher's own /proc lists just the sandbox's, once it has mounted it."""
    listing = Path(f"/proc/{launcher}/root/proc")
    with suppress(OSError):
        if listing.stat().st_dev != Path("/proc").stat().st_dev:
            return [entry for entry in listing.iterdir() if entry.name.isdigit()]
    return []


def _private_bytes(process: Path) -> int:
    with suppress(OSError, ValueError):  # it has ended
        _, resident, shared, *_ = (process / "statm").read_bytes().split()
        return (int(resident) - int(shared)) * _PAGE_BYTES
    return 0


def _file_bytes(process: Path) -> int:
    """What is written to /dev/shm, /tmp or a hidden folder is held in memory."""
    used = 0
    with suppress(OSError):
        mounts, ours = _memory_mounts(process), _memory_mounts(Path("/proc/self"))
        for device in mounts.keys() - ours.keys():
            place = process / "root" / mounts[device]
            with suppress(OSError):
                if place.stat().st_dev == device:  # or another mount covers it
                    used += shutil.disk_usage(place).used
    return used


def _memory_mounts(process: Path) -> dict[int, str]:
    found = _TMPFS.findall((process / "mountinfo").read_text(errors="replace"))
    return {os.makedev(int(major), int(minor)): path for major, minor, path in found}
