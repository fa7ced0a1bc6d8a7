"""Reading, editing and safely quoting text."""
