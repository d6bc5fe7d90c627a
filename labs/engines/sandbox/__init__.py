"""The embedded engine, which needs no daemon and no root."""
