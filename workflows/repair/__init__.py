"""The repair workflows and their steps."""
