"""What the names in a source file stand for, through its imports, aliases and scopes."""
