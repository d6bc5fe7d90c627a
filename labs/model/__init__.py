"""Data and its validation."""
