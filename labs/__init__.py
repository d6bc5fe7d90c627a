"""A reproducible container-based build lab for C, C++ and CUDA. `Lab` has a method for each command."""

from typing import TYPE_CHECKING

from labs.version import __version__

if TYPE_CHECKING:
    from labs.api.lab import Lab
    from labs.model.errors import Cancelled, LabError, UsageError
    from labs.store.context import Observer

__all__ = ["Cancelled", "Lab", "LabError", "Observer", "UsageError", "__version__"]

_MODULES = {"Lab": "labs.api.lab", "Observer": "labs.store.context"}


def __getattr__(name: str) -> object:
    """Import on first use, so that `lab --version` and pytest's start pay nothing."""
    import importlib

    if name not in __all__:
        raise AttributeError(f"module 'labs' has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES.get(name, "labs.model.errors")), name)
