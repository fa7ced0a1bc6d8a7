import os

import pytest

from activities.programs import ensure_temporal


@pytest.fixture
def embedded(regreen, settings):
    """The folder of a server that is this test's alone."""
    regreen.environ |= {
        "REGREEN_DATA_DIR": str(regreen.folder / "data"),
        "PATH": f"{ensure_temporal(settings).parent}:{os.environ['PATH']}",
    }
    return regreen.folder / "data" / "temporal"
