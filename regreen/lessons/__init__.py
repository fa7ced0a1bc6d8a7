"""Rules that are derived from a proven fix, and applied to other repositories."""
