"""Resolving inputs and fetching them into the store."""
