"""Reads the operator's settings from files and the environment."""
