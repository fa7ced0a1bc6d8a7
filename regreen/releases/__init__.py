"""What is known of the versions that a change brings in: their age, withdrawal and advisories."""
