"""Log parsers and failure signatures."""
