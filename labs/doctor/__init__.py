"""`lab doctor`: what this machine can run."""
