"""A recipe drafted from a bug report or a build log."""
