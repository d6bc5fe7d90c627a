import contextlib
import uuid

import pytest

from labs.store.context import Context
from labs.store.home import Store


@pytest.fixture
def warm(warm_home):
    """A context on the shared store."""
    with contextlib.closing(Store(warm_home)) as store:
        yield Context(store=store)


@pytest.fixture
def unique():
    """An [env] table that keeps a test's probes apart from all others on the shared store."""
    return f"[env]\nUNIQUE = '{uuid.uuid4()}'\n"
