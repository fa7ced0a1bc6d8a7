"""How a repository is installed and checked: read from its workflow files, else from its ecosystem's conventions."""
