"""Gathers the evidence for the model's brief."""
