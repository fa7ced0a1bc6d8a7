"""What a failure points at."""

import pytest

from regreen.brief.failure import Place, names_in, packages_in, places_in, with_forward_slashes
from regreen.brief.reading import by_suspicion, reading_order
from regreen.packages.updates import Update

PATHS = ["src/app/main.py", "src/app/util.py", "tests/util.py", "web/src/a.ts", "core/src/main/java/A.java"]


@pytest.mark.parametrize(
    ("line", "place"),
    [
        ("src/app/main.py:12: in run", Place("src/app/main.py", 12)),
        ('File "/home/runner/work/x/x/tests/util.py", line 3, in load', Place("tests/util.py", 3)),
        ("/venv/lib/site-packages/app/util.py:9: in go", Place("src/app/util.py", 9)),
        ("src/a.ts(4,2): error TS2304", Place("web/src/a.ts", 4)),
        ("[ERROR] /build/core/src/main/java/A.java:[7,3] cannot find symbol", Place("core/src/main/java/A.java", 7)),
    ],
)
def test_a_place_is_found_however_its_path_is_spelt(line, place):
    assert places_in(line, PATHS) == [place]


def test_a_library_s_file_of_the_same_name_is_not_the_repository_s():
    assert places_in("site-packages/other/util.py:1: in f\nat f (node_modules/x/src/a.ts:1:1)", PATHS) == []


def test_the_frame_nearest_to_the_error_comes_first():
    failure = "tests/util.py:3: in test\nsrc/app/main.py:12: in run\nE   TypeError: no"

    assert [place.path for place in places_in(failure, PATHS)] == ["src/app/main.py", "tests/util.py"]


@pytest.mark.parametrize(
    ("error", "names"),
    [
        ("AttributeError: module 'PIL.Image' has no attribute 'ANTIALIAS'", ["ANTIALIAS"]),
        ("ImportError: cannot import name 'soft_unicode' from 'markupsafe'", ["soft_unicode"]),
        ("TypeError: yaml.safeLoad is not a function", ["safeLoad"]),
        ("./a.go:3:9: undefined: yaml.ParseAll", ["ParseAll"]),
        ("AttributeError: 'str' object has no attribute 'decode'", []),
        ("AssertionError: 'error' != 'granted'", []),
    ],
)
def test_the_names_that_an_error_blames(error, names):
    assert names_in(error) == names


def test_the_packages_that_a_traceback_passes_through():
    assert packages_in("site-packages/jinja2/utils.py:1\nat node_modules/@scope/ui/a.js") == ["jinja2", "@scope/ui"]


def test_of_a_group_the_named_update_is_examined_first_and_then_the_major_ones():
    patch, major, named = (
        Update(name=name, old="1.0", new=new) for name, new in zip("xzq", ("1.1", "2", "1.2"), strict=True)
    )

    assert by_suspicion([patch, major, named], "q failed") == [named, major, patch]


def test_files_that_the_failure_names_are_read_first_and_secrets_never():
    order = reading_order([".env", "uv.lock", "pyproject.toml", *PATHS], "tests/util.py:3 .env:1", conflicts=())

    assert order[:2] == ["tests/util.py", "pyproject.toml"]
    assert not {".env", "uv.lock"} & set(order)


def test_a_path_from_windows_is_found_and_other_backslashes_stay():
    log = with_forward_slashes('File "D:\\a\\api\\api\\src\\app.py", line 9\ntests\\test_app.py:4: in f\nE  "a\\nb"')
    assert set(places_in(log, ["src/app.py", "tests/test_app.py"])) == {("src/app.py", 9), ("tests/test_app.py", 4)}
    assert log.endswith('"a\\nb"')
