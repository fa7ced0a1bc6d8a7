"""What the sandbox needs of this machine and only an administrator can give."""

import os
import shlex
import shutil
from contextlib import suppress
from pathlib import Path

SYSCTL = Path("/proc/sys")
_APPARMOR_SWITCH = "kernel.apparmor_restrict_unprivileged_userns"
_SWITCHES = {"kernel.unprivileged_userns_clone": "1", "user.max_user_namespaces": "15000"}
_CONTAINER_MARKS = ("/.dockerenv", "/run/.containerenv", "/run/secrets/kubernetes.io")
_PROFILE = 'abi <abi/4.0>,\nprofile regreen-{user} "{program}" flags=(unconfined) {{\n  userns,\n}}\n'


def is_restricted_by_apparmor() -> bool:
    return _sysctl(_APPARMOR_SWITCH) == "1"


def for_the_administrator(unshare: Path | None = None) -> str:
    """One message, with the narrowest commands; empty if nothing is known to be lacking.

    Give `unshare` only once the sandbox has failed: no ordinary user can see whether its profile is loaded.
    """
    needs = {}
    if packages := " ".join(_missing_packages()):
        installer = next(filter(shutil.which, ("dnf", "zypper")), "apt-get")
        needs[f"Install {packages}:"] = [f"sudo {installer} install {packages}"]
    if off := {name: value for name, value in _SWITCHES.items() if _sysctl(name) == "0"}:
        needs["Turn on user namespaces:"] = [
            f"echo {name}={value} | sudo tee -a /etc/sysctl.d/60-regreen.conf && sudo sysctl {name}={value}"
            for name, value in off.items()
        ]
    if unshare and is_restricted_by_apparmor():
        file, profile = f"/etc/apparmor.d/regreen-{os.getuid()}", _PROFILE.format(user=os.getuid(), program=unshare)
        needs["Have AppArmor let Regreen's own copy of unshare make user namespaces:"] = [
            f"printf '%s\\n' {shlex.join(profile.splitlines())} | sudo tee {file}",
            f"sudo apparmor_parser --replace {file}",
        ]
        needs["Or else, and for every program on this machine:"] = [f"sudo sysctl {_APPARMOR_SWITCH}=0"]
    lines = [line for why, commands in needs.items() for line in (why, *(f"  {command}" for command in commands))]
    return "\n".join(["Repairs need these steps by an administrator, once.", *lines]) if lines else ""


def likely_cause() -> str:
    """For a sandbox that does not start though no switch is off."""
    if any(map(os.path.exists, _CONTAINER_MARKS)):
        return "The sandbox needs user namespaces, for which a container needs the security options in docs/deploy.md."
    return "The sandbox needs unprivileged user namespaces. See docs/sandbox.md."


def find_setpriv() -> str | None:
    """conda-forge's util-linux leaves it out."""
    return shutil.which("setpriv") or shutil.which("setpriv", path=os.defpath)


def _missing_packages() -> list[str]:
    found = {"git": shutil.which("git"), "util-linux": find_setpriv()}
    return [package for package, program in found.items() if not program]


def _sysctl(name: str) -> str:
    with suppress(OSError):
        return (SYSCTL / name.replace(".", "/")).read_text().strip()
    return ""
