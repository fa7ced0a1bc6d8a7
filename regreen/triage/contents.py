"""Whose commits a pull request holds."""

from regreen.triage.accounts import DEPENDABOT, Account
from regreen.triage.snapshot import GITHUB, Commit, PullRequest

_HOSTED_DEPENDABOT_ID, _HOSTED_RENOVATE_ID = 49_699_333, 29_139_614


def our_commits(pull: PullRequest) -> list[Commit]:
    """Known by the hashes in the ledger, since anyone can commit under our name."""
    recorded = pull.ledger.commits if pull.ledger else ()
    return [commit for commit in pull.commits if commit.sha in recorded]


def bot_commits(pull: PullRequest) -> list[Commit]:
    return [commit for commit in pull.commits if is_made_by(pull.author, commit)]


def foreign_commits(pull: PullRequest) -> list[Commit]:
    ours = our_commits(pull)
    return [commit for commit in pull.commits if commit not in ours and not is_made_by(pull.author, commit)]


def is_made_by(bot: Account, commit: Commit) -> bool:
    """A person's rebase keeps the bot as author. The bots of github.com always sign; Enterprise Server's need not."""
    if commit.author != bot.login or commit.signature_valid is False:
        return False
    if commit.committer == bot.login:
        return bool(commit.signature_valid) or bot.id != _HOSTED_DEPENDABOT_ID
    is_elsewhere = bot.id not in (0, _HOSTED_DEPENDABOT_ID, _HOSTED_RENOVATE_ID)
    return commit.committer == GITHUB and (bool(commit.signature_valid) or is_elsewhere)


def may_be_overwritten(pull: PullRequest) -> bool:
    """Whether every commit that is not the bot's says that Dependabot may push over it."""
    others = [commit for commit in pull.commits if not is_made_by(pull.author, commit)]
    return pull.author.login == DEPENDABOT and all(commit.is_disposable for commit in others) and not our_commits(pull)
