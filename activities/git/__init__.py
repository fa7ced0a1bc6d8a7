"""Checkouts, patches and pushes. Git runs on the worker, and its directory stays out of the sandbox's reach."""
