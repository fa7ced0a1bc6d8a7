"""Our search attributes. They are optional: a start or an update fails on a server that has not registered them."""

from typing import Any

from temporalio.client import Client
from temporalio.common import SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.service import RPCError, RPCStatusCode

REPO = SearchAttributeKey.for_keyword("RegreenRepo")
PULL = SearchAttributeKey.for_int("RegreenPull")
DEPENDENCY = SearchAttributeKey.for_keyword("RegreenDependency")
OUTCOME = SearchAttributeKey.for_keyword("RegreenOutcome")
ATTRIBUTES: dict[SearchAttributeKey[Any], str] = {
    REPO: "Keyword",
    PULL: "Int",
    DEPENDENCY: "Keyword",
    OUTCOME: "Keyword",
}


async def are_registered(client: Client) -> bool:
    """Asks with a query, since Temporal Cloud does not let a client list the attributes."""
    try:
        await client.count_workflows(" AND ".join(f"{key.name} IS NOT NULL" for key in ATTRIBUTES))
    except RPCError as error:
        if error.status != RPCStatusCode.INVALID_ARGUMENT:
            raise
        return False
    return True


def first_labels(repo: str, *, registered: bool) -> TypedSearchAttributes:
    """What a workflow is started with. It sets further attributes only if it has this one."""
    return TypedSearchAttributes([SearchAttributePair(REPO, repo.lower())] if registered else [])
