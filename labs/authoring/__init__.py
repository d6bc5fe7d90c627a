"""Writing recipes: for a project, and from a bug report."""
