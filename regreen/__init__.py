"""The pure core: types, settings and decisions. Nothing here talks to an outside system."""
