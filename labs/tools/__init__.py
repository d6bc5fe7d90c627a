"""One module per wired tool: its packages, environment and smoke test."""
