"""The model: the fix attempt's tool loop and the self-review."""
