"""A repair's decisions."""
