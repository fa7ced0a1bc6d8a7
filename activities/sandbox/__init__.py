"""Isolation: runs a command where it can reach no credential and only package registries."""
