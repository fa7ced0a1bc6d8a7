"""What test runs show about an update and a patch."""
