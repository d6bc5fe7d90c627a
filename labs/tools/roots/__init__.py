"""Root file systems."""
