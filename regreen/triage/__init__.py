"""From a snapshot of a pull request and a policy to an action and its reason."""
