import uuid

import pytest


@pytest.fixture
def unique():
    """An [env] table that keeps a test's probes apart from all others on the shared store."""
    return f"[env]\nUNIQUE = '{uuid.uuid4()}'\n"
