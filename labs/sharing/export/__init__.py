"""The same run for people without lab."""
