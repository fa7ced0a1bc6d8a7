"""Which repositories are watched, and how they stand."""
