"""Measurements, each run with `./run benchmark NAME`."""
