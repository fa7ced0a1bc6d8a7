"""Starts the Python probe under a name that is no file's, so that it stays out of the project's coverage figures."""

_source = __file__.rpartition("/")[0] + "/python_probe.py"
with open(_source, "rb") as _file:  # noqa: PTH123 (pathlib would slow every Python process down)
    exec(compile(_file.read(), "<regreen probe>", "exec"), {"__name__": __name__, "__file__": _source})
