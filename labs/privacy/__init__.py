"""One set of rules for what is private, for every way out."""
