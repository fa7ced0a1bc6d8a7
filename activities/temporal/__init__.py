"""Schedules, and the state that belongs to no pull request."""
