import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from regreen.packages.updates import Update
from regreen.records.messages import ApiName
from regreen.remedy.codemods import CODEMODS, codemods_for
from regreen.remedy.pruning import called_for, without_dead_imports

BEFORE = """\
from django.conf.urls import url
import os
from django.utils.encoding import force_text

A = url("a")

B = force_text(1)

C = request.META["HTTP_HOST"]
"""
AFTER = (
    BEFORE.replace("conf.urls import url", "urls import re_path")
    .replace("url(", "re_path(")
    .replace("force_text", "force_str")
    .replace('META["HTTP_HOST"]', 'headers["host"]')
)


def test_every_tool_is_pinned():
    assert all(re.search(r"(?:==|@)\d+\.\d+\.\d+$", tool) for codemod in CODEMODS for tool in codemod.tools)


@pytest.mark.parametrize(
    ("name", "old", "new", "installed", "chosen"),
    [
        ("numpy", "1.26.4", "2.0.2", "", ["NPY201"]),
        ("NumPy", "1.21.0", "2.2.0", "", ["NPY001", "NPY201"]),
        ("numpy", "2.0.0", "2.1.0", "", []),
        ("numpy", ">=1.25,<2", ">=1.25,<3", "2.3.1", ["NPY201"]),
        ("Django", "4.1.2", "4.2", "", ["django-upgrade"]),
        ("Django", "4.2.1", "4.2.9", "", []),
        ("@types/react", "^18.3.0", "^19.0.0", "", ["preset-19"]),
        ("numpy-stubs", "1.0", "2.0", "", []),
    ],
)
def test_a_codemod_serves_only_an_update_that_passes_its_release(name, old, new, installed, chosen):
    found = codemods_for([Update(name=name, old=old, new=new)], {name: installed})
    assert [codemod.name.split()[-1] for codemod, _ in found] == chosen


@pytest.mark.parametrize(("names", "lines"), [({"url"}, []), (set(), [5])])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_an_edit_is_kept_with_its_import_and_without_the_others(names, lines, newline):
    kept = called_for(BEFORE.replace("\n", newline), AFTER.replace("\n", newline), names, lines)
    wanted = BEFORE.replace("conf.urls import url", "urls import re_path").replace("url(", "re_path(")
    assert kept == wanted.replace("\n", newline)


@settings(derandomize=True, deadline=None)
@given(st.text("ab \n"), st.text("ab \n"))
def test_nothing_is_kept_that_nothing_points_at(before, after):
    assert called_for(before, after, (), ()) == before


def test_only_the_unused_import_of_a_removed_name_goes():
    code = "import os\nfrom numpy import NaN as N, Inf, nan\n\nA = nan, Inf\n"
    removed = [ApiName(name="numpy.NaN"), ApiName(name="numpy.Inf")]
    assert without_dead_imports(code, removed) == code.replace("NaN as N, ", "")
