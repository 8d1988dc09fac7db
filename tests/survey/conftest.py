import pytest
from support import write_drive

THERE_AND_BACK = [*range(0, 321, 20), 320, 320, *range(320, 160, -20)]


@pytest.fixture(scope="session")
def row(tmp_path_factory, view):
    return write_drive(tmp_path_factory.mktemp("rows") / "north", view, THERE_AND_BACK)
