"""Clients of the package registries and of GitHub's advisories."""
