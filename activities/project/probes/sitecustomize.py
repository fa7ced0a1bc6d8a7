"""Python imports this at start-up when its folder is on PYTHONPATH."""

__import__("regreen_probe")
