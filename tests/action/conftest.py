import pytest

from tests.action.shop import add_gate


@pytest.fixture
def gated(hosted, bench, server):
    """A repository with a baseline on main, and a fresh branch."""
    add_gate(bench, server)
    assert hosted.run(hosted.push_to_main()).result["recorded"]
    hosted.start_branch()
    server.seen.clear()
    return hosted
