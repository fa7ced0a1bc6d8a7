"""What operators and repositories can set, and where it is read from."""
