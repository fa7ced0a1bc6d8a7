"""Git's smart HTTP protocol, behind a token. Git itself does the work."""

import re

from rehearsal.github.access import Credential
from rehearsal.github.simulator import GitHubSimulator, pull_from
from rehearsal.github.state import Repository
from rehearsal.http_server import HttpReply, HttpRequest, Refusal

PATH = re.compile(r"/([^/]+/[^/]+?)(?:\.git)?/(info/refs|git-upload-pack|git-receive-pack)")


def answer_git(github: GitHubSimulator, request: HttpRequest, credential: Credential) -> HttpReply:
    found = PATH.fullmatch(request.path)
    repo = found and github.find(found[1])
    if not found or not repo:
        return HttpReply(404, b"Repository not found.")
    advertising = found[2] == "info/refs"
    service = (request.query.get("service", "") if advertising else found[2]).removeprefix("git-")
    pushing = service == "receive-pack"
    if service not in ("upload-pack", "receive-pack"):
        return HttpReply(403, b"Please upgrade your git client.")
    if pushing and repo.spec.archived:
        return HttpReply(403, b"This repository was archived so it is read-only.")
    if not credential.may(repo, "contents:write" if pushing else "contents:read"):
        return HttpReply(403, f"Permission to {repo.name}.git denied to {credential.account.login}.".encode())

    protocol = request.headers.get("git-protocol", "")
    options = ["--advertise-refs"] if advertising else []
    output = repo.store.exchange(service, *options, stdin=request.body, protocol=protocol)
    if advertising and (pushing or "version=2" not in protocol):
        output = _packet(f"# service=git-{service}\n".encode()) + b"0000" + output
    if pushing and not advertising:
        output = _take_push(github, repo, credential, output)
    kind = f"application/x-git-{service}-{'advertisement' if advertising else 'result'}"
    return HttpReply(200, output, {"Content-Type": kind})


def _take_push(github: GitHubSimulator, repo: Repository, credential: Credential, report: bytes) -> bytes:
    """Git has moved the refs on disk. They count only once GitHub's own rules have let them pass."""
    on_disk = repo.store.refs_on_disk()
    moved = {
        ref: on_disk.get(ref) for ref in {*on_disk, *repo.store.refs} if on_disk.get(ref) != repo.store.refs.get(ref)
    }
    try:
        for ref, sha in moved.items():
            _check_push(repo, credential, ref, sha)
    except Refusal as refused:
        lines = ["unpack ok\n", *(f"ng {ref} {refused.message}\n" for ref in moved)]
        return _packet(b"\x01" + b"".join(_packet(line.encode()) for line in lines) + b"0000") + b"0000"
    for ref, sha in moved.items():
        branch = ref.removeprefix("refs/heads/")
        pull = pull_from(repo, branch)
        github.record("push", pull or repo, f"{branch} {sha or 'deleted'}")
        if sha:
            github.move_branch(repo, branch, sha, credential.account)
        else:
            del repo.store.refs[ref]
            if pull:
                github.close(pull)
    return report


def _check_push(repo: Repository, credential: Credential, ref: str, sha: str | None) -> None:
    if not ref.startswith("refs/heads/"):
        raise Refusal(403, "deny updating a hidden ref")
    if repo.rules(ref.removeprefix("refs/heads/")):
        raise Refusal(403, "protected branch hook declined")
    if sha:
        known = [repo.store.tree(tip) for tip in (repo.tip(), repo.store.refs.get(ref)) if tip]
        new = [path for path, entry in repo.store.tree(sha).items() if all(tree.get(path) != entry for tree in known)]
        credential.need_for_workflows(repo, new)


def _packet(data: bytes) -> bytes:
    return b"%04x%s" % (len(data) + 4, data)
