"""Runs a repository's own commands: its toolchains, installs, caches and test results."""
