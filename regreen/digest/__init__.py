"""Boils a CI log or a command's output down to what explains the failure."""
