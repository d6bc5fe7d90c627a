"""A run in one file: writing it without what is private, and reading it without trusting it."""
