"""Engines execute a plan and know nothing of recipes."""
