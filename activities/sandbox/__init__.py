"""Everything that runs a repository's code."""
