"""`lab capture`: from a command on the user's own machine to the recipe that matches it."""
