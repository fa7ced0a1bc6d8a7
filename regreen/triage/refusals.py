"""What GitHub's refusal of a merge means for a person."""

from regreen.triage.report import Decision, hold, wait

_RACES = ("base branch was modified", "merge already in progress")
_NO_ACCESS = "Merging needs Contents write; `regreen doctor` checks the permissions."
# The first that matches gives the advice.
_ADVICE = (
    ("create or update workflow", "That needs the Workflows permission, or the `workflow` scope."),
    ("merge queue", "Add it to the merge queue by hand."),
    ("code owner", "Ask a code owner to approve it."),
    ("last pusher", "Someone other than the last pusher must approve it."),
    ("approving review", "Approve it, or set approve."),
    ("signature", "The branch requires signed commits; merge it by hand."),
    ("are not allowed", "Set merge_method to one that the repository allows."),
    ("required status check", "Run that check, or bring the branch up to date."),
    ("not accessible", _NO_ACCESS),
    ("not found", _NO_ACCESS),
)


def is_race(message: str) -> bool:
    """Another merge got in between, so trying again can succeed."""
    return any(sign in message.lower() for sign in _RACES)


def explain_refusal(status: int, message: str) -> Decision:
    if status == 409:
        return wait("Its head moved just before the merge, so it is judged again on the next pass.")
    said = " ".join(message.split()).rstrip(".")
    if "not mergeable" in said.lower():
        return wait(f"GitHub refused the merge: {said}. The next pass looks for a conflict.")
    advice = next((advice for sign, advice in _ADVICE if sign in said.lower()), "See the pull request's merge box.")
    return hold(f"GitHub refused the merge ({status}): {said}. {advice}")
