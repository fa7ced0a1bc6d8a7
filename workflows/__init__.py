"""Deterministic orchestration. No I/O."""
