"""`lab init`: a search for the recipe that builds a project and runs its tests."""
