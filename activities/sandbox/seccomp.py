"""The system calls that no sandboxed command may make, as a program for the kernel's seccomp filter.

They reach parts of the kernel that namespaces do not divide, or that its exploits favour. srt's own filter forbids
Unix sockets too, without which `multiprocessing` fails.
"""

import errno
import struct
from typing import NamedTuple

from regreen.values import UserError


class Call(NamedTuple):
    """Its number on each architecture."""

    x86_64: int
    aarch64: int


FORBIDDEN = {
    "acct": Call(163, 89),
    "add_key": Call(248, 217),
    "bpf": Call(321, 280),
    "delete_module": Call(176, 106),
    "finit_module": Call(313, 273),
    "fsconfig": Call(431, 431),
    "fsmount": Call(432, 432),
    "fsopen": Call(430, 430),
    "fspick": Call(433, 433),
    "init_module": Call(175, 105),
    "kexec_file_load": Call(320, 294),
    "kexec_load": Call(246, 104),
    "keyctl": Call(250, 219),
    "mount": Call(165, 40),
    "mount_setattr": Call(442, 442),
    "move_mount": Call(429, 429),
    "open_by_handle_at": Call(304, 265),
    "open_tree": Call(428, 428),
    "perf_event_open": Call(298, 241),
    "pivot_root": Call(155, 41),
    "quotactl": Call(179, 60),
    "request_key": Call(249, 218),
    "setns": Call(308, 268),
    "syslog": Call(103, 116),
    "umount2": Call(166, 39),
    "userfaultfd": Call(323, 282),
}
# Programs take these for missing and use an older call. A filter cannot read the flags of clone3.
ABSENT = {"clone3": Call(435, 435), "io_uring_setup": Call(425, 425)}
CLONE, UNSHARE, SOCKET = Call(56, 220), Call(272, 97), Call(41, 198)

_ARCHITECTURES = {"x86_64": 0xC000003E, "aarch64": 0xC00000B7}
_NEW_NAMESPACE = 0x7E020000  # every CLONE_NEW* flag
_FAMILIES = (1, 2, 10, 16)  # Unix, IPv4, IPv6 and netlink. A vsock would lead out of any network namespace.
_X32 = 0x40000000  # the same calls under other numbers
_NUMBER, _ARCHITECTURE, _FIRST_ARGUMENT = 0, 4, 16  # places in `struct seccomp_data`
_LOAD, _EQUALS, _AT_LEAST, _HAS_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06

Code = list[bytes]


def compiled(machine: str) -> bytes:
    if machine not in _ARCHITECTURES:
        raise UserError(f"The sandbox runs on x86-64 and 64-bit ARM, and this machine is {machine}.")
    allow, forbid, absent = _return(0x7FFF0000), _fail(errno.EPERM), _fail(errno.ENOSYS)
    without_namespaces = _load(_FIRST_ARGUMENT) + _when(_HAS_BIT, _NEW_NAMESPACE, forbid) + allow
    usual_sockets = _load(_FIRST_ARGUMENT) + [step for family in _FAMILIES for step in _when(_EQUALS, family, allow)]
    rules = {
        **dict.fromkeys(FORBIDDEN.values(), forbid),
        **dict.fromkeys(ABSENT.values(), absent),
        **dict.fromkeys((CLONE, UNSHARE), without_namespaces),
        SOCKET: usual_sockets + _fail(errno.EAFNOSUPPORT),
    }
    by_call = [step for call, rule in rules.items() for step in _when(_EQUALS, getattr(call, machine), rule)]
    native = _load(_NUMBER) + _when(_AT_LEAST, _X32, absent) + by_call + allow
    return b"".join(_load(_ARCHITECTURE) + _when(_EQUALS, _ARCHITECTURES[machine], native) + absent)


def _load(place: int) -> Code:
    return [struct.pack("HBBI", _LOAD, 0, 0, place)]


def _when(test: int, value: int, then: Code) -> Code:
    return [struct.pack("HBBI", test, 0, len(then), value), *then]


def _return(verdict: int) -> Code:
    return [struct.pack("HBBI", _RETURN, 0, 0, verdict)]


def _fail(error: int) -> Code:
    return _return(0x00050000 | error)
