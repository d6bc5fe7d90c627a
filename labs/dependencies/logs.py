"""Moved to labs.diagnostics.lacks."""

from labs.diagnostics.lacks import needs_in_log

__all__ = ["needs_in_log"]
