"""Reads what a pull request changes from the text of its files, before and after."""
