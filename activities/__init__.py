"""All I/O, by outside system."""
