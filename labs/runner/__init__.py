"""From a recipe to a snapshot: resolve, fetch, plan, execute, record."""
