import pytest

from tests.launcher.host import Host, require_bubblewrap


@pytest.fixture
def bare_host(tmp_path):
    """Has no sources, and needs no bubblewrap."""
    return Host(tmp_path.resolve())


@pytest.fixture
def host(bare_host, request):
    parameters = request.node.callspec.params if hasattr(request.node, "callspec") else {}
    if parameters.get("delivery") != ["--no-mounts"]:
        require_bubblewrap()
    return bare_host.with_sources()
