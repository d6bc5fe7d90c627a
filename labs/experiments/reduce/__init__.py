"""Reducing a failed compile to one small file."""
