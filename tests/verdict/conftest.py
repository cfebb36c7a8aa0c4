import pytest


@pytest.fixture
def isolated():
    """Replaces the fixture that starts a server for every test: nothing here calls a model."""
