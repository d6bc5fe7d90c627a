"""A reproducible container-based build lab."""

__version__ = "0.1.0"
