"""Versions, manifests and lock files, and what an update changes in them."""
