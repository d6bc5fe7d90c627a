"""A reproducible container-based build lab."""
