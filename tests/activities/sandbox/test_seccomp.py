"""Each call is made with arguments that can have no effect, in the sandbox with its filter and in one without."""

import ast
import errno
import platform
import struct

import pytest

from activities.sandbox import seccomp
from activities.sandbox.job import open_job
from regreen.values import UserError

TRY_EACH = """
import ctypes
libc = ctypes.CDLL(None, use_errno=True)
print({{name: ctypes.get_errno() if libc.syscall(*call) < 0 else 0 for name, call in {calls}.items()}})
"""
NEW_USER_NAMESPACE_AND_AN_UNKNOWN_FLAG = 0x10000000 | 1
ALLOW_ALL = struct.pack("HBBI", 6, 0, 0, 0x7FFF0000)


def errors(settings, calls):
    numbered = {name: (getattr(call, platform.machine()), *rest, 0, 0, 0) for name, (call, *rest) in calls.items()}
    with open_job(settings) as job:
        return ast.literal_eval(job.run("python -", stdin=TRY_EACH.format(calls=numbered)).output)


def test_the_filter_is_what_refuses_these_calls(settings, monkeypatch):
    calls = {
        "keyctl": (seccomp.FORBIDDEN["keyctl"], -1),
        "setns": (seccomp.FORBIDDEN["setns"], -1),
        "mount": (seccomp.FORBIDDEN["mount"], 0, 0),
        "unshare": (seccomp.UNSHARE, NEW_USER_NAMESPACE_AND_AN_UNKNOWN_FLAG),
        "clone3": (seccomp.ABSENT["clone3"], 0),
        "packet socket": (seccomp.SOCKET, 17, 3),
    }
    filtered = errors(settings, calls)
    assert filtered == dict.fromkeys(calls, errno.EPERM) | {"clone3": errno.ENOSYS, "packet socket": errno.EAFNOSUPPORT}
    monkeypatch.setattr(seccomp, "compiled", lambda _: ALLOW_ALL)
    control = errors(settings, calls)
    assert [name for name in calls if control[name] == filtered[name]] == []


def test_an_unknown_machine_gets_no_sandbox_rather_than_one_without_a_filter():
    with pytest.raises(UserError, match="riscv64"):
        seccomp.compiled("riscv64")
