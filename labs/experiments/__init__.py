"""Questions that runs answer: diff, matrix, verify, bisect and why."""
