"""Reads from GitHub, and writes to it through one gate."""
