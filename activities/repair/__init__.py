"""The activities of a repair: reproduce, find a remedy, attempt, verify and review."""
