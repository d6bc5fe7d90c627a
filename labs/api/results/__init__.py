"""What the methods of `Lab` return. A result's attributes are the keys that `--json` prints."""
