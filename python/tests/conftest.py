import os

import pytest
from support import Server


@pytest.fixture(autouse=True, scope="session")
def _plain_machine():
    """No display, and no server or credentials from whoever runs the tests."""
    for name in ("AUV_SERVER", "AUV_TOKEN", "AUV_TOKEN_FILE", "AUV_CA", "DISPLAY", "WAYLAND_DISPLAY"):
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def address():
    with Server() as server:
        yield server.address


@pytest.fixture(params=["in_process", "served"])
def server(request):
    """The `server` argument, both ways."""
    return request.getfixturevalue("address") if request.param == "served" else None


@pytest.fixture
def own_server():
    """A server that the test may stop."""
    with Server() as server:
        yield server
