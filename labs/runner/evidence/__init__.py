"""Finding out what happened in a run: which programs ran, and how the failed step failed."""
