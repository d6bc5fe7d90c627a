"""The edit-and-try loop: incremental runs, and shells that follow the checkout."""
