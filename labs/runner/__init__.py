"""One run, in four stages: resolve, provision, execute, record."""
