"""`init`: from nothing to a first dry run."""
