"""A stand-in for GitHub on loopback: REST, GraphQL, git over HTTP, Actions and the update bots."""
