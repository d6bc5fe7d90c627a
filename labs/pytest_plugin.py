"""The pytest fixture `lab`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from labs.api.lab import Lab


@pytest.fixture
def lab() -> Lab:
    """A `Lab` on the user's store, so that tools are installed once. LAB_HOME and LAB_ENGINE choose otherwise."""
    from labs.api.lab import Lab

    return Lab()
