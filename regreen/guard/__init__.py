"""The static gates: what a patch may not do, and what a reviewer must be told."""
