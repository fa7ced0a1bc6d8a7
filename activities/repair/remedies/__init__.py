"""Tries the fixes that need no model."""
