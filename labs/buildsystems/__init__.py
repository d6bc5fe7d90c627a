"""Build systems: one module for each, with all that lab knows of it."""
