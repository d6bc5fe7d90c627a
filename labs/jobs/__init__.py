"""What a run is asked to do: a recipe with its lock, the user's changes and the options."""
