"""A repair's types and decisions."""
