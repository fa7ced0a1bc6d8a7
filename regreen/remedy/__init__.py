"""Fixes that need no model: lock files, companion bumps and formatters."""
